"""How the types declare their fields.

Objects travel as mappings. A plain field reads the key of its own name, which for a task or batch is a column. The
other kinds say where their value comes from, so that a whole selection can be loaded before any of it is completed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import strawberry

from ..db.models import Row, Table

SOURCE = "source"


class Context(Protocol):
    """What fields ask of the operation that is running."""

    @property
    def sees_callbacks(self) -> bool: ...

    def output_url(self, batch: Row) -> str | None: ...

    def loaded(self, parent: Row, path: Any) -> Any:
        """The relation or connection that was loaded for the field at a response path."""
        ...


class Derived(NamedTuple):
    columns: tuple[str, ...]
    read: Callable[[Row, Context], Any]


class Relation(NamedTuple):
    """The record whose id is in `column`. Without a model it is an entity of which only the id is known."""

    model: Table | None
    column: str


class Members(NamedTuple):
    """A connection of the records that have the parent's id in `column`."""

    model: Table
    column: str


def plain(description: str) -> Any:
    return strawberry.field(description=description)


def derived(description: str, columns: str, read: Callable[[Row, Context], Any]) -> Any:
    return strawberry.field(description=description, metadata={SOURCE: Derived(tuple(columns.split()), read)})


def relation(description: str, model: Table | None, column: str) -> Any:
    return strawberry.field(description=description, metadata={SOURCE: Relation(model, column)})


def optional(description: str, default: object = strawberry.UNSET) -> Any:
    """An input field that may be left out. `vars` of an input has only the fields that were given or have a default."""
    return strawberry.field(description=description, default=default)


def about(description: str) -> Any:
    """An argument's description, for `Annotated`."""
    return strawberry.argument(description=description)
