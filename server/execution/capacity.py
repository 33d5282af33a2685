"""What one process takes on at once, and each organization's quota of that. Past either, work is refused."""

import asyncio
import gc
from collections.abc import Awaitable, Sequence
from typing import Any

from ...db.database import Database
from ...db.engines.base import Source
from ...db.engines.semaphore import TimedSemaphore
from ...db.limits import KIB, MIB, overloaded
from ...db.models import Row
from ...resolvers.caller import Caller

# This much is never refused, so small requests are served whatever large ones hold.
SMALL_BYTES = 64 * KIB
COLLECTED_BYTES = 32 * MIB
LONG_AT_ONCE = 8


def _waited_too_long() -> Exception:
    return overloaded("This organization's reads waited too long", "max_read_seconds")


class _Throttled:
    """Only a few of a long operation's statements queue at once, so its last do not time out behind its first."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._queued = asyncio.Semaphore(LONG_AT_ONCE)

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        async with self._queued:
            return await self._source.fetch(sql, values)


class Quota:
    """One organization's part of a process. Its reads hold three quarters of the connections at most, or else two."""

    def __init__(self, database: Database) -> None:
        self._engine = engine = database.engine
        seconds = database.limits.max_read_seconds
        self._unqueued = engine.read_connections // 4
        self._reads = TimedSemaphore(max(engine.read_connections // 2, 1), seconds, _waited_too_long)
        # Operations that could read very many rows run one at a time, on `long_database`.
        self.long_operations = TimedSemaphore(1, seconds, _waited_too_long)
        # The root fields and the requests that are under way, and the bytes that they have reserved.
        self.fields = self.requests = self.held = 0
        self.database = database.reading_from(self)
        self.long_database = database.reading_from(_Throttled(self))

    def fetch(self, sql: str, values: Sequence[Any] = ()) -> Awaitable[Sequence[Row]]:
        return self._engine.fetch(sql, values) if self.fields <= self._unqueued else self._fetch_queued(sql, values)

    async def _fetch_queued(self, sql: str, values: Sequence[Any]) -> Sequence[Row]:
        await self._reads.take()
        try:
            if self._engine.reads_inline:
                # An inline read does not yield to the event loop, and an operation can have a thousand.
                await asyncio.sleep(0)
            return await self._engine.fetch(sql, values)
        finally:
            self._reads.give()


class Capacity:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.limits = database.limits
        self._quotas: dict[int | None, Quota] = {}
        self.requests = self.held = self._uncollected = 0
        # What is left for operations that have no response budget. Each is counted at the most that it could load.
        self.spare = self.limits.max_held_bytes // 2

    def quota(self, caller: Caller | None) -> Quota:
        """Callers without an organization have one quota between them."""
        org = caller and caller.chosen_scope and caller.chosen_scope.org
        return self._quotas.get(org) or self._quotas.setdefault(org, Quota(self._database))

    def collect_after(self, size: int) -> None:
        """An error can leave its request in a cycle, and Python's collector goes by numbers of objects, not sizes."""
        self._uncollected += size
        if self._uncollected >= COLLECTED_BYTES:
            self._uncollected = 0
            asyncio.get_running_loop().call_soon(gc.collect)


class Reservation:
    """The bytes of its body and its response that one request has in memory."""

    quota: Quota | None = None
    size = 0

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity

    def take(self, size: int) -> None:
        """Reserve more bytes, or refuse. A request that is alone always has room: it has limits of its own."""
        capacity, limits = self._capacity, self._capacity.limits
        if self.quota and size > 0 and self.size + size > SMALL_BYTES:
            if self.quota.held > self.size and self.quota.held + size > limits.max_org_held_bytes:
                raise overloaded("This organization has too many large requests under way", "max_org_held_bytes")
            if capacity.held > self.size and capacity.held + size > limits.max_held_bytes:
                raise overloaded("The server has too many large requests under way", "max_held_bytes")
        self.resize(self.size + size)

    def resize(self, size: int) -> None:
        """Set the size without a check, for bytes that are in memory already or have left it."""
        if self.quota:
            self.quota.held += size - self.size
            self._capacity.held += size - self.size
            self.size = size

    def release(self) -> None:
        if self.size > MIB:
            self._capacity.collect_after(self.size)
        if self.size:
            self.resize(0)
        # A read that outlives its cancelled request must not reserve again.
        self.quota = None
