"""A connection pool. asyncpg's own runs a task and a reset query for each use, which cost more than a read."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Generic, Protocol, TypeVar

from .base import unavailable
from .semaphore import TimedSemaphore


class Connection(Protocol):
    def is_closed(self) -> bool: ...

    def terminate(self) -> None: ...


C = TypeVar("C", bound=Connection)


class Pool(Generic[C]):
    """Connects on demand, replaces what has closed, and serves waiters in order for at most `timeout` seconds."""

    def __init__(self, connect: Callable[[], Awaitable[C]], size: int, timeout: float) -> None:
        self._connect = connect
        self._semaphore = TimedSemaphore(
            size, timeout, lambda: unavailable(TimeoutError("No connection became free in time."))
        )
        self._closed = False
        self._idle: list[C] = []
        self._cleaning: set[asyncio.Future[None]] = set()

    async def take(self) -> C:
        await self._semaphore.take()
        if self._idle and not (connection := self._idle.pop()).is_closed():
            return connection
        try:
            return await self._connect()
        except BaseException:
            self._semaphore.give()
            raise

    async def renew(self, lost: C) -> C:
        """Replace a taken connection that was lost. The idle ones are closed, since they are likely to be lost too."""
        lost.terminate()
        self._drop_idle()
        return await self._connect()

    def _drop_idle(self) -> None:
        while self._idle:
            self._idle.pop().terminate()

    def give(self, connection: C) -> None:
        self._idle.append(connection)
        if self._closed:
            self._drop_idle()
        self._semaphore.give()

    def give_after(self, connection: C, clean: Callable[[C], Awaitable[None]]) -> None:
        """For a cancelled holder: run `clean` in the background, then return the connection, closed if that failed."""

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
        self._drop_idle()
