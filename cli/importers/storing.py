"""The second phase of an import: submit the staged records to the writer, in chunks that each commit alone."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial

from ...db.database import Database
from ...db.errors import Refusal
from ...db.transfer.imports import Effect, store_snapshots
from ...db.transfer.restores import begin_restore, finish_restore, restore_rows
from ...db.transfer.staging import StagingArea
from ...db.writes.unit_of_work import Command
from ...db.writes.writer import FIRST_ANALYSIS
from .exported import ExportReader

# Reports that this many more records are done.
Advance = Callable[[int], Awaitable[None]]


async def _submit(
    database: Database, org: int, commands: Iterator[Command[Counter[Effect]]], advance: Advance
) -> Counter[Effect]:
    """Submit the commands one at a time. A thread prepares the next while the current one commits."""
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
            # Wait even after an error, so that the staging area is not closed while the thread reads it.
            await asyncio.wait([preparing])
        await advance(command.rows)
        command = preparing.result()
    return effects


async def store(database: Database, org: int, staging: StagingArea, advance: Advance) -> Counter[Effect]:
    return await _submit(database, org, map(store_snapshots, staging.pieces()), advance)


async def restore(
    database: Database, org: int, staging: StagingArea, export: ExportReader, advance: Advance
) -> Counter[Effect]:
    stored = 0

    async def advance_and_analyze(rows: int) -> None:
        # The writer runs ANALYZE each time an organization's count of inserted rows doubles. A restore sets that count
        # to its final value at the start, so it has to run ANALYZE itself as the rows arrive.
        nonlocal stored
        before, stored = stored, stored + rows
        if stored >= FIRST_ANALYSIS and stored.bit_length() > before.bit_length():
            with suppress(Refusal):
                await database.engine.analyze()
        await advance(rows)

    last_restored = await begin_restore(database, org, export.fingerprint, export.counters)
    effects = await _submit(
        database,
        org,
        map(partial(restore_rows, export.version), staging.pieces(after=last_restored)),
        advance_and_analyze,
    )
    await database.writer.submit(org, finish_restore())
    effects["unchanged"] = len(staging) - effects["new"]
    return effects
