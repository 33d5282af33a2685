"""Whether the process is alive, and whether it can serve."""

import asyncio
import logging

from starlette.responses import JSONResponse, Response

from ...db.database import Database
from ...db.engines.base import cause_of

logger = logging.getLogger("tasktrail")

READY_SECONDS = 2


def health_response(status: str = "ok") -> Response:
    return JSONResponse({"status": status}, 200 if status == "ok" else 503, {"Cache-Control": "no-store"})


class DatabaseProbe:
    """Callers share one read, so however many ask of a stalled database, they hold one connection."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading: asyncio.Task[bool] | None = None

    async def succeeds(self) -> bool:
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        reading = self._reading
        await asyncio.wait([reading], timeout=READY_SECONDS)
        return reading.done() and reading.result()

    async def _read(self) -> bool:
        try:
            await self._database.check()
        except Exception as error:
            logger.warning("The database cannot be read: %s", cause_of(error))
            return False
        return True
