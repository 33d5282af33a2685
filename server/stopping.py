"""Telling the application at once of a signal to stop."""

import asyncio
import signal
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def on_stop(notify: Callable[[], None]) -> Generator[None]:
    """uvicorn tells an application only once every connection has ended, and a stream never would."""
    loop = asyncio.get_running_loop()

    def handle(earlier: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(notify)
        earlier(number, frame)

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if callable(earlier := signal.getsignal(number)):
                    signal.signal(number, partial(handle, earlier))
                    stack.callback(signal.signal, number, earlier)
        yield
