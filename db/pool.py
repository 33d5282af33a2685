"""A pool of held connections. asyncpg's own costs a task and a reset query for each use, more than a read does."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Generic, Protocol, TypeVar

from .engine import unavailable


class Connection(Protocol):
    def is_closed(self) -> bool: ...

    def terminate(self) -> None: ...


C = TypeVar("C", bound=Connection)


class Pool(Generic[C]):
    """Connects on demand, replaces what has closed, and serves waiters in order for at most `patience` seconds."""

    def __init__(self, connect: Callable[[], Awaitable[C]], size: int, patience: float) -> None:
        self._connect = connect
        self._patience = patience
        self._closed = False
        # None is a place whose connection is not open yet.
        self._idle: list[C | None] = [None] * size
        self._waiters: deque[asyncio.Future[C | None]] = deque()
        self._cleaning: set[asyncio.Future[None]] = set()

    async def take(self) -> C:
        connection = self._idle.pop() if self._idle else await self._wait()
        if connection is not None and not connection.is_closed():
            return connection
        try:
            return await self._connect()
        except BaseException:
            self.give(None)
            raise

    async def renew(self, lost: C) -> C:
        """A new connection in the place of one that was taken. The idle ones are likely to be lost too."""
        for connection in (lost, *self._idle):
            if connection is not None:
                connection.terminate()
        return await self._connect()

    async def _wait(self) -> C | None:
        waiter: asyncio.Future[C | None] = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        try:
            async with asyncio.timeout(self._patience):
                return await waiter
        except BaseException as error:
            if waiter.done() and not waiter.cancelled():
                self.give(waiter.result())
            if isinstance(error, TimeoutError):
                raise unavailable(TimeoutError("No connection became free in time.")) from error
            raise

    def give(self, connection: C | None) -> None:
        while self._waiters:
            waiter = self._waiters.popleft()
            if not waiter.done():
                waiter.set_result(connection)
                return
        if self._closed and connection is not None:
            connection.terminate()
            connection = None
        self._idle.append(connection)

    def give_after(self, connection: C, clean: Callable[[C], Awaitable[None]]) -> None:
        """For a holder that cannot wait. A connection that fails to be cleaned is closed."""

        def give(cleaning: asyncio.Future[None]) -> None:
            self._cleaning.remove(cleaning)
            if cleaning.cancelled() or cleaning.exception():
                connection.terminate()
            self.give(connection)

        self._cleaning.add(cleaning := asyncio.ensure_future(clean(connection)))
        cleaning.add_done_callback(give)

    @asynccontextmanager
    async def lend(self) -> AsyncGenerator[C]:
        connection = await self.take()
        try:
            yield connection
        finally:
            self.give(connection)

    def close(self) -> None:
        self._closed = True
        idle, self._idle = self._idle, []
        for connection in idle:
            self.give(connection)
