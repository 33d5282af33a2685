"""Reads by id. Those of one turn of the event loop share a statement, whichever requests they come from."""

import asyncio
from collections.abc import Iterable

from .conditions import Lookup
from .engine import Source
from .models import Row
from .projections import Projection
from .statements import Shape, Statements

_LOOKUPS = (Lookup("org", "eq"), Lookup("id", "any"))
_INDEXED = frozenset({"org", "id"})


class _Read:
    __slots__ = ("ids", "waiters")

    def __init__(self) -> None:
        self.ids: set[str] = set()
        # A future each, because cancelling one waiter would cancel a future that all awaited.
        self.waiters: list[asyncio.Future[dict[str, Row]]] = []


class SharedReads:
    """A statement starts only after all who share it have asked, so each sees every write answered before then."""

    def __init__(self, source: Source, statements: Statements) -> None:
        self._source = source
        self._statements = statements
        self._gathering: dict[tuple[int, Projection], _Read] = {}
        self._running: set[asyncio.Task[None]] = set()

    def read(self, org: int, projection: Projection, ids: Iterable[str]) -> asyncio.Future[dict[str, Row]]:
        """Rows by id, among them other callers'. No view has been applied."""
        loop = asyncio.get_running_loop()
        read = self._gathering.get((org, projection))
        if read is None or len(read.ids) >= projection.most_shared:
            read = self._gathering[org, projection] = _Read()
            task = loop.create_task(self._run(org, projection, read))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        read.ids.update(ids)
        waiter: asyncio.Future[dict[str, Row]] = loop.create_future()
        read.waiters.append(waiter)
        return waiter

    async def _run(self, org: int, projection: Projection, read: _Read) -> None:
        if self._gathering.get((org, projection)) is read:
            del self._gathering[org, projection]
        try:
            sql = self._statements.rows(Shape(projection, _LOOKUPS, _INDEXED))
            rows = await self._source.fetch(sql, (org, list(read.ids)))
        except Exception as error:
            for waiter in read.waiters:
                if not waiter.done():
                    waiter.set_exception(error)
        else:
            found = {row["id"]: row for row in rows}
            for waiter in read.waiters:
                if not waiter.done():
                    waiter.set_result(found)
