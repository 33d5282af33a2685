"""Answering a caller whose work was done together with others'."""

import asyncio
from typing import Any


def answer(waiter: asyncio.Future[Any], outcome: object) -> None:
    """Set a result, or an exception to raise. A waiter that was cancelled is skipped."""
    if waiter.done():
        return
    if isinstance(outcome, Exception):
        waiter.set_exception(outcome)
    else:
        waiter.set_result(outcome)
