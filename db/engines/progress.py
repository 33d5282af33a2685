"""Telling the operator how a migration is getting on."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from contextvars import ContextVar

# The longest time between two lines.
QUIET_SECONDS = 5.0

logger = logging.getLogger("tasktrail.migration")
_is_muted = ContextVar("is_muted", default=False)
logger.addFilter(lambda _: not _is_muted.get())


async def _break_silences() -> None:
    """One statement, such as the building of an index, can take minutes and cannot report on itself."""
    start = spoke_at = time.monotonic()

    def note(_record: logging.LogRecord) -> bool:
        nonlocal spoke_at
        spoke_at = time.monotonic()
        return True

    logger.addFilter(note)
    try:
        while True:
            await asyncio.sleep(QUIET_SECONDS / 5)
            if time.monotonic() - spoke_at >= QUIET_SECONDS * 4 / 5:
                logger.info("Still migrating, after %d s", time.monotonic() - start)
    finally:
        logger.removeFilter(note)


@asynccontextmanager
async def reporting(*, is_new: bool) -> AsyncGenerator[None]:
    """Wraps a run of migrations. What they log about a new database is dropped."""
    token = _is_muted.set(is_new)
    logger.info("Migrating the database. It is safe to interrupt this and start again.")
    ticker = asyncio.create_task(_break_silences())
    try:
        yield
        logger.info("Migrated the database")
    finally:
        ticker.cancel()
        _is_muted.reset(token)
