"""Sharing the read connections, so that no organization can hold them all or stand in front of the others."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Sequence
from copy import copy
from typing import Any, cast

from .database import Database
from .engine import Engine
from .limits import overloaded
from .models import Row
from .shared import SharedReads
from .sqlite import READ_THREADS, SqliteEngine


class Turns:
    """A semaphore whose waiters give up. It needs no timers: each turn ends in bounded time, and then looks at them."""

    def __init__(self, size: int, patience: float) -> None:
        self._free = size
        self._patience = patience
        self._waiters: deque[tuple[asyncio.Future[None], float]] = deque()

    async def take(self) -> None:
        if self._free:
            self._free -= 1
            return
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiters.append((waiter, time.monotonic() + self._patience))
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled() and waiter.exception() is None:
                self.give()
            raise

    def give(self) -> None:
        while self._waiters:
            waiter, deadline = self._waiters.popleft()
            if waiter.done():
                continue
            if time.monotonic() < deadline:
                waiter.set_result(None)
                return
            waiter.set_exception(overloaded("This organization's reads waited too long", "max_read_seconds"))
        self._free += 1


class Reads:
    """One organization's way to the engine. It holds three quarters of the connections at most, or else two."""

    def __init__(self, database: Database) -> None:
        self._engine = engine = database.engine
        self.dialect = engine.dialect
        self._is_inline = isinstance(engine, SqliteEngine)
        connections = READ_THREADS if self._is_inline else database.limits.read_connections
        self._few = connections // 4
        self._turns = Turns(max(connections // 2, 1), database.limits.max_read_seconds)
        # The root fields that are under way. Each runs one statement at a time.
        self.fields = 0
        # The database as the organization's operations see it. They use no more of an engine than this class has.
        self.database = copy(database)
        self.database.engine = cast(Engine, self)
        self.database.shared = SharedReads(self.database.engine, database.statements)

    def fetch(self, sql: str, values: Sequence[Any] = ()) -> Awaitable[Sequence[Row]]:
        return self._engine.fetch(sql, values) if self.fields <= self._few else self._fetch_in_turn(sql, values)

    async def _fetch_in_turn(self, sql: str, values: Sequence[Any]) -> Sequence[Row]:
        await self._turns.take()
        try:
            if self._is_inline:
                # A quick SQLite read gives no one else a turn, and an operation can have a thousand.
                await asyncio.sleep(0)
            return await self._engine.fetch(sql, values)
        finally:
            self._turns.give()
