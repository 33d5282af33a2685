"""Answering a caller whose work was done together with others'."""

import asyncio
from typing import Any


def answer(waiter: asyncio.Future[Any], outcome: object) -> None:
    """An exception is raised in the caller. One who has given up is passed over."""
    if waiter.done():
        return
    if isinstance(outcome, Exception):
        waiter.set_exception(outcome)
    else:
        waiter.set_result(outcome)
