"""What an operation selects, as a tree, and what loading each part of it needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from graphql import GraphQLField

from ..db.limits import Limits
from ..db.models import Batch, Table, Task, columns_of
from ..db.sql.projections import Projection, projection_of
from ..db.sql.scope import BATCH_SCOPE_COLUMNS, TASK_SCOPE_COLUMNS
from ..schema.fields import SOURCE, Derived, Members, Relation

MODELS: dict[str, Table] = {"Task": Task, "Batch": Batch}
# About what a field takes in a response, besides its name and any value of unfixed size.
FIELD_BYTES = 8
_ANY_LIMITS = Limits()


class Selected:
    """One field at one place in an operation, with all that the operation merges into it."""

    def __init__(self, key: str, name: str, definition: GraphQLField) -> None:
        self.key = key
        self.name = name
        self.definition = definition
        # By the name of each object type that the value can have.
        self.beneath: dict[str, list[Selected]] = {}
        declared: Any = definition.extensions.get("strawberry-definition")
        self.attribute: str = declared.python_name if declared else name
        self.source: Derived | Relation | Members | None = declared.metadata.get(SOURCE) if declared else None
        # For a relation or connection, the parent's column on which its value depends.
        self.parent_column = self.source.column if isinstance(self.source, Relation) else "id"
        self._needs: dict[tuple[Any, ...], Need] = {}

    def named(self, *path: str) -> list["Selected"]:
        """The fields at a path of names beneath this one, under whatever aliases."""
        found: list[Selected] = [self]
        for name in path:
            found = [
                field for one in found for fields in one.beneath.values() for field in fields if field.name == name
            ]
        return found

    def need(self, type_name: str, paths: tuple[tuple[str, ...], ...] = ((),), extra: tuple[str, ...] = ()) -> "Need":
        """For the records of a type that appear at these paths, with some columns that the loader itself reads."""
        key = (type_name, paths, extra)
        need = self._needs.get(key)
        if need is None:
            places = [place for path in paths for place in self.named(*path)]
            fields = [field for place in places for field in place.beneath.get(type_name, ())]
            need = self._needs[key] = Need(MODELS.get(type_name), fields, extra)
        return need

    @cached_property
    def names(self) -> frozenset[str]:
        """The names of the fields beneath this one, and of those beneath them as `outer.inner`."""
        fields = [field for fields in self.beneath.values() for field in fields]
        inner = [f"{one.name}.{field.name}" for one in fields for fields in one.beneath.values() for field in fields]
        return frozenset([field.name for field in fields] + inner)

    @cached_property
    def most_aliases(self) -> int:
        """How many times the most repeated of the fields beneath this one is selected."""
        return max(Counter(field.name for fields in self.beneath.values() for field in fields).values(), default=1)

    @cached_property
    def outline_bytes(self) -> int:
        """The size of the field in a response, with one item in each list and no values of unfixed size."""
        inner = (sum(field.outline_bytes for field in fields) for fields in self.beneath.values())
        return len(self.key) + FIELD_BYTES + max(inner, default=0)


def _columns(field: Selected) -> Sequence[str]:
    match field.source:
        case Derived(columns):
            return columns
        case Relation(_, column):
            return (column,)
        case Members():
            return ("id",)
        case None:
            return () if field.name == "__typename" else (field.attribute,)


def weights_of(model: Table, fields: Iterable[Selected]) -> Counter[str]:
    """How many times the fields repeat each column of unfixed size."""
    weights: Counter[str] = Counter()
    for field in fields:
        if not isinstance(field.source, Members):
            # A stored history of any length is completed item by item, and its field names with it.
            times = field.most_aliases + field.outline_bytes // 64 if field.beneath else 1
            weights.update({name: times for name in _columns(field) if columns_of(model)[name].most_bytes(_ANY_LIMITS)})
    return weights


class Need:
    """The columns to read for some records, and the relations and connections to load for them."""

    def __init__(self, model: Table | None, fields: list[Selected], extra: tuple[str, ...]) -> None:
        self.related = [field for field in fields if isinstance(field.source, Relation | Members)]
        self.columns = frozenset([*extra, *(column for field in fields for column in _columns(field))])
        # By whether the view's columns are read too, and whether the rows are weighed.
        self.projections: dict[tuple[bool, bool], Projection] = {}
        if model is not None:
            weights = weights_of(model, fields)
            in_scope = self.columns.union(BATCH_SCOPE_COLUMNS if model is Batch else TASK_SCOPE_COLUMNS)
            self.projections = {
                (with_scope, weighed): projection_of(
                    model, in_scope if with_scope else self.columns, weights if weighed else None
                )
                for with_scope in (False, True)
                for weighed in (False, True)
            }
