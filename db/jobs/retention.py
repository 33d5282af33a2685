"""Deleting what an organization no longer keeps: old records, old tombstones and empty rollups.

Each chore is a generator that yields after every transaction, so that organizations can take turns. What a chore
has read is only a proposal: its command decides again, under the organization's lock.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from ..database import Database
from ..engines.base import Source, Transaction
from ..models import Row, Task
from ..statuses import UNDELIVERED
from ..times import DAY
from ..writes.batches import remove_batch
from ..writes.unit_of_work import Command, UnitOfWork

PIECE = 1000
TOMBSTONE_DAYS = 7

_PENDING = f"(callback_status IN ({', '.join(map(repr, sorted(UNDELIVERED)))}))"


class _CallbackPending(Exception):
    """Rolls back the deletion of a batch."""


def _cutoff(org: Row, now: int) -> int:
    """Records that finished before this time are no longer kept."""
    return 0 if org["keep_days"] is None else max(now - org["keep_days"] * DAY, 0)


def _is_expired(unit: UnitOfWork, record: Row) -> bool:
    is_old = record["finished_at"] is not None and record["finished_at"] < _cutoff(unit.org, unit.now)
    return is_old and record["callback_status"] not in UNDELIVERED


def expire_tasks(task_ids: Sequence[str]) -> Command[int]:
    """Gives how many were deleted."""

    def apply(unit: UnitOfWork) -> int:
        tasks = [task for task in map(unit.task, task_ids) if task and task["batch_id"] is None]
        expired = [task for task in tasks if _is_expired(unit, task)]
        for task in expired:
            unit.delete(Task, task)
        return len(expired)

    return Command(apply, task_ids=task_ids, rows=len(task_ids))


async def _has_pending_task(source: Source, org: int, batch_id: str) -> bool:
    sql = f"SELECT number FROM task WHERE org = $1 AND batch_id = $2 AND {_PENDING} IS TRUE LIMIT 1"
    return bool(await source.fetch(sql, (org, batch_id)))


async def expire_batch(database: Database, org: int, batch_id: str) -> None:
    async def confirm(transaction: Transaction) -> None:
        if await _has_pending_task(transaction, org, batch_id):
            raise _CallbackPending

    def apply(unit: UnitOfWork) -> None:
        batch = unit.batch(batch_id)
        if batch is not None and _is_expired(unit, batch):
            unit.steps.append(confirm)
            remove_batch(unit, batch)

    with suppress(_CallbackPending):
        await database.writer.submit(org, Command(apply, batch_ids=[batch_id], alone=True))


async def delete_old_batches(database: Database, org: Row) -> AsyncIterator[None]:
    sql = (
        "SELECT id, finished_at, number FROM batch WHERE org = $1 AND finished_at < $2 AND finished_at >= $3"
        f" AND (finished_at > $3 OR number > $4) IS TRUE AND {_PENDING} IS NOT TRUE"
        f" ORDER BY finished_at, number LIMIT {PIECE}"
    )
    cutoff, place = _cutoff(org, database.clock()), (0, 0)
    while cutoff and (batches := await database.engine.fetch(sql, (org["number"], cutoff, *place))):
        for batch in batches:
            if not await _has_pending_task(database.engine, org["number"], batch["id"]):
                await expire_batch(database, org["number"], batch["id"])
            yield
        place = (batches[-1]["finished_at"], batches[-1]["number"])


async def delete_old_tasks(database: Database, org: Row) -> AsyncIterator[None]:
    sql = (
        "SELECT id, finished_at FROM task WHERE org = $1 AND finished_at < $2 AND finished_at >= $3"
        f" AND (batch_id IS NULL) IS TRUE AND {_PENDING} IS NOT TRUE ORDER BY finished_at LIMIT {PIECE}"
    )
    cutoff, reached = _cutoff(org, database.clock()), 0
    while cutoff and (tasks := await database.engine.fetch(sql, (org["number"], cutoff, reached))):
        if not await database.writer.submit(org["number"], expire_tasks([task["id"] for task in tasks])):
            # Another process is ahead, or the organization now keeps them longer.
            return
        reached = tasks[-1]["finished_at"]
        yield


def _prune(numbers: list[int]) -> Command[None]:
    def apply(unit: UnitOfWork) -> None:
        async def step(transaction: Transaction) -> None:
            named = unit.statements.dialect.any_of.format(column="number", values="$1")
            pruned = await transaction.fetch(f"DELETE FROM tombstone WHERE {named} RETURNING feed", (numbers,))
            unit.org["feed_pruned"] = max([unit.org["feed_pruned"], *(row["feed"] for row in pruned)])

        unit.steps.append(step)

    return Command(apply, rows=len(numbers), alone=True)


async def prune_tombstones(database: Database, org: Row) -> AsyncIterator[None]:
    sql = f"SELECT number FROM tombstone WHERE org = $1 AND deleted_at < $2 ORDER BY deleted_at LIMIT {PIECE}"
    cutoff = database.clock() - TOMBSTONE_DAYS * DAY
    while tombstones := await database.engine.fetch(sql, (org["number"], cutoff)):
        await database.writer.submit(org["number"], _prune([row["number"] for row in tombstones]))
        yield


def _drop(rollup_ids: list[str]) -> Command[None]:
    def apply(unit: UnitOfWork) -> None:
        named = unit.statements.dialect.any_of.format(column="id", values="$1")
        sql = f"DELETE FROM rollup WHERE {named} AND tasks = 0"
        unit.steps.append(lambda transaction: transaction.fetch(sql, (rollup_ids,)))

    return Command(apply, rows=len(rollup_ids), alone=True)


async def drop_empty_rollups(database: Database, org: Row) -> AsyncIterator[None]:
    # Without the order of an index, SQLite would scan the rollups of every organization.
    sql = f"SELECT id FROM rollup WHERE org = $1 AND tasks = 0 ORDER BY is_detailed, span, created_at LIMIT {PIECE}"
    while rollups := await database.engine.fetch(sql, (org["number"],)):
        await database.writer.submit(org["number"], _drop([row["id"] for row in rollups]))
        # A busy organization empties new ones all the time.
        if len(rollups) < PIECE:
            return
        yield
