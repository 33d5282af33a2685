"""A pool of held connections. asyncpg's own costs a task and a reset query for each use, more than a read does."""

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
    """Connects on demand, replaces what has closed, and serves waiters in order for at most `patience` seconds."""

    def __init__(self, connect: Callable[[], Awaitable[C]], size: int, patience: float) -> None:
        self._connect = connect
        self._turns = TimedSemaphore(
            size, patience, lambda: unavailable(TimeoutError("No connection became free in time."))
        )
        self._closed = False
        self._idle: list[C] = []
        self._cleaning: set[asyncio.Future[None]] = set()

    async def take(self) -> C:
        await self._turns.take()
        if self._idle and not (connection := self._idle.pop()).is_closed():
            return connection
        try:
            return await self._connect()
        except BaseException:
            self._turns.give()
            raise

    async def renew(self, lost: C) -> C:
        """A new connection in the place of one that was taken. The idle ones are likely to be lost too."""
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
        self._turns.give()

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
        self._drop_idle()
