"""What one process takes on at once, and each organization's share of that. Past either, work is refused."""

import asyncio
import gc
from collections.abc import Awaitable, Sequence
from typing import Any

from .database import Database
from .limits import KIB, MIB, overloaded
from .models import Row
from .turns import Turns

# This much is never refused, so small requests are served whatever large ones hold.
SMALL_BYTES = 64 * KIB
COLLECTED_BYTES = 32 * MIB


def collect_seldom() -> None:
    """Rows and replies are many short-lived containers without cycles, which the default thresholds keep scanning."""
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


def _waited_too_long() -> Exception:
    return overloaded("This organization's reads waited too long", "max_read_seconds")


class Share:
    """One organization's part. Its reads hold three quarters of the connections at most, or else two."""

    def __init__(self, database: Database) -> None:
        self._engine = engine = database.engine
        seconds = database.limits.max_read_seconds
        self._unqueued = engine.read_connections // 4
        self._reads = Turns(max(engine.read_connections // 2, 1), seconds, _waited_too_long)
        # For operations of so many rows that they are large before any value is weighed.
        self.long_reads = Turns(1, seconds, _waited_too_long)
        # Each root field that is under way runs one statement at a time.
        self.fields = self.requests = self.held = 0
        self.database = database.reading_from(self)

    def fetch(self, sql: str, values: Sequence[Any] = ()) -> Awaitable[Sequence[Row]]:
        return self._engine.fetch(sql, values) if self.fields <= self._unqueued else self._fetch_in_turn(sql, values)

    async def _fetch_in_turn(self, sql: str, values: Sequence[Any]) -> Sequence[Row]:
        await self._reads.take()
        try:
            if self._engine.reads_inline:
                # Such a read gives no one else a turn, and an operation can have a thousand.
                await asyncio.sleep(0)
            return await self._engine.fetch(sql, values)
        finally:
            self._reads.give()


class Capacity:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.limits = database.limits
        self._shares: dict[int | None, Share] = {}
        self.requests = self.held = self._uncollected = 0
        # What is left for operations that read without weighing. Each is counted at the most that it could load.
        self.spare = self.limits.max_held_bytes // 2

    def share(self, org: int | None) -> Share:
        """Callers without an organization have one share between them."""
        return self._shares.get(org) or self._shares.setdefault(org, Share(self._database))

    def collect_after(self, size: int) -> None:
        """An error can leave its request in a cycle, and Python's collector goes by numbers of objects, not sizes."""
        self._uncollected += size
        if self._uncollected >= COLLECTED_BYTES:
            self._uncollected = 0
            asyncio.get_running_loop().call_soon(gc.collect)


class Hold:
    """The bytes of its body and its response that one request has in memory."""

    share: Share | None = None
    size = 0

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity

    def take(self, size: int) -> None:
        """Hold more, if there is room. A request that is alone always has room: it has limits of its own."""
        capacity, limits = self._capacity, self._capacity.limits
        if self.share and size > 0 and self.size + size > SMALL_BYTES:
            if self.share.held > self.size and self.share.held + size > limits.max_org_held_bytes:
                raise overloaded("This organization has too many large requests under way", "max_org_held_bytes")
            if capacity.held > self.size and capacity.held + size > limits.max_held_bytes:
                raise overloaded("The server has too many large requests under way", "max_held_bytes")
        self.resize(self.size + size)

    def resize(self, size: int) -> None:
        """For what is in memory already, or has left it."""
        if self.share:
            self.share.held += size - self.size
            self._capacity.held += size - self.size
            self.size = size

    def release(self) -> None:
        if self.size > MIB:
            self._capacity.collect_after(self.size)
        self.resize(0)
