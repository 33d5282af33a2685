"""A semaphore whose waiters are served in order, or give up."""

import asyncio
import time
from collections import deque
from collections.abc import Callable


class TimedSemaphore:
    """One timer watches all who wait: a timer each would slow every read of a busy server."""

    def __init__(self, size: int, patience: float, refusal: Callable[[], Exception]) -> None:
        self._free = size
        self._patience = patience
        self._refusal = refusal
        self._waiters: deque[tuple[asyncio.Future[None], float]] = deque()
        self._is_watched = False

    async def take(self) -> None:
        if self._free:
            self._free -= 1
            return
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiters.append((waiter, time.monotonic() + self._patience))
        if not self._is_watched:
            self._watch()
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled() and waiter.exception() is None:
                self.give()
            raise

    def _watch(self) -> None:
        now = time.monotonic()
        while self._waiters and self._waiters[0][1] <= now:
            if not (waiter := self._waiters.popleft()[0]).done():
                waiter.set_exception(self._refusal())
        self._is_watched = bool(self._waiters)
        if self._is_watched:
            asyncio.get_running_loop().call_later(self._waiters[0][1] - now, self._watch)

    def give(self) -> None:
        while self._waiters:
            if not (waiter := self._waiters.popleft()[0]).done():
                waiter.set_result(None)
                return
        self._free += 1
