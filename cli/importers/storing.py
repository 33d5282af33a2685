"""The second half of an import: hand the spool to the writer, piece by piece."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from ...db.database import Database
from ...db.errors import Refusal
from ...db.transfer.imports import Effect, store_snapshots
from ...db.transfer.restores import begin_restore, finish_restore, restore_rows
from ...db.transfer.staging import StagingArea
from ...db.writes.unit_of_work import Command
from ...db.writes.writer import FIRST_ANALYSIS
from .exported import Export

Advance = Callable[[int], Awaitable[None]]


async def _submit(
    database: Database, org: int, commands: Iterator[Command[Counter[Effect]]], advance: Advance
) -> Counter[Effect]:
    """Each command is prepared while the one before commits, and submitted only once that has."""
    effects = Counter[Effect]()
    command = next(commands, None)
    while command:
        preparing = asyncio.create_task(asyncio.to_thread(next, commands, None))
        try:
            effects += await database.writer.submit(org, command)
        except Refusal as refusal:
            refusal.reason += f" The import stopped after {effects.total():,} records; running it again continues it."
            raise
        finally:
            # The spool must outlast the thread that reads it.
            await asyncio.wait([preparing])
        await advance(command.rows)
        command = preparing.result()
    return effects


async def store(database: Database, org: int, spool: StagingArea, advance: Advance) -> Counter[Effect]:
    return await _submit(database, org, map(store_snapshots, spool.pieces()), advance)


async def restore(
    database: Database, org: int, spool: StagingArea, export: Export, advance: Advance
) -> Counter[Effect]:
    stored = 0

    async def advance_and_analyze(rows: int) -> None:
        # The writer renews the plans as an organization's numbers double, but a restore takes them all at its start.
        nonlocal stored
        before, stored = stored, stored + rows
        if stored >= FIRST_ANALYSIS and stored.bit_length() > before.bit_length():
            with suppress(Refusal):
                await database.engine.analyze()
        await advance(rows)

    reached = await begin_restore(database, org, export.fingerprint, export.counters)
    effects = await _submit(database, org, map(restore_rows, spool.pieces(after=reached)), advance_and_analyze)
    await database.writer.submit(org, finish_restore())
    effects["unchanged"] = len(spool) - effects["new"]
    return effects
