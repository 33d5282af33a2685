"""What a running operation knows."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import strawberry
from graphql.pyutils import Path

from ..db.database import Database
from ..db.feed.watchers import Hub
from ..db.models import Row
from ..db.reads.reader import Reader
from ..db.sql.response_budget import ResponseBudget
from ..db.sql.scope import Scope
from ..db.statuses import TERMINAL
from ..db.times import SECOND
from . import signing
from .caller import Caller
from .selections import Selected


class Services(NamedTuple):
    database: Database
    hub: Hub
    # The subgraph's SDL.
    sdl: str


class Context:
    caller: Caller
    # Raises once the caller's access has ended or the server is stopping. Whatever waits must call it.
    confirm: Callable[[], Awaitable[object]]
    # How many of a subscription's events may be loaded together, within the limits of one response.
    events_at_once = 1
    has_failed = False

    def __init__(
        self, services: Services, roots: list[Selected], arguments: dict[Selected, dict[str, Any]], base_url: str
    ) -> None:
        self.services = services
        self.database = services.database
        self.roots = roots
        self.arguments = arguments
        self.base_url = base_url
        # Set where the operation could ask for more than a response may hold.
        self.budget: ResponseBudget | None = None
        # What each root field gave or raised, by response key.
        self.outcomes: dict[str, Any] = {}
        # The values of each relation and connection, by the parents' `parent_column`.
        self.related: dict[Selected, dict[str, Any]] = {}

    @property
    def reader(self) -> Reader:
        return Reader(self.database, self.caller.scope, self.budget)

    @property
    def sees_callbacks(self) -> bool:
        return self.caller.is_whole_key

    def output_url(self, batch: Row) -> str | None:
        scope = self.caller.scope
        if scope.is_narrowed and scope != Scope(scope.org, batch_id=batch["id"]):
            return None
        if batch["origin"] is not None:
            return batch["output_url"]
        if batch["status"] not in TERMINAL:
            return None
        expires_at = self.database.clock() + signing.OUTPUT_LINK_SECONDS * SECOND
        link = signing.sign(self.caller.key, "output", expires_at, {"batch": batch["number"]})
        return f"{self.base_url}{signing.OUTPUT_PATH}/{link}"

    def loaded(self, parent: Row, path: Path) -> Any:
        field = self._selected(path)
        return self.related[field].get(parent[field.parent_column])

    def _selected(self, path: Path) -> Selected:
        outer = path.prev
        while outer and isinstance(outer.key, int):
            outer = outer.prev
        fields = self._selected(outer).beneath[str(path.typename)] if outer else self.roots
        return next(field for field in fields if field.key == path.key)


class _Call(NamedTuple):
    context: Context
    selected: Selected


# A root resolver's first parameter. Strawberry takes it for the parent value, and so for no argument.
Call = strawberry.Parent[_Call]
new_call = _Call
