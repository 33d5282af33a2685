"""A semaphore with a timeout."""

import asyncio
from collections.abc import Callable


class TimedSemaphore:
    """Serves waiters in order. One that has waited for `timeout` seconds gets the exception that `refusal` makes."""

    def __init__(self, size: int, timeout: float, refusal: Callable[[], Exception]) -> None:
        self._semaphore = asyncio.Semaphore(size)
        self._timeout = timeout
        self._refusal = refusal

    async def take(self) -> None:
        if not self._semaphore.locked():
            await self._semaphore.acquire()
            return
        try:
            async with asyncio.timeout(self._timeout):
                await self._semaphore.acquire()
        except TimeoutError:
            raise self._refusal() from None

    def give(self) -> None:
        self._semaphore.release()
