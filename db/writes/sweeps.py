"""Set-based changes to all the tasks of a batch, which load no rows however many there are."""

from ..engines.base import Transaction
from ..models import SIDE_TABLES, Outbox, Row, Tombstone, blank_row, table_of
from ..sql.rollups import MEASURES, totals_of_sums
from ..sql.tag_table import touching
from ..times import HOUR
from .unit_of_work import UnitOfWork

_IN_BATCH = "org = $1 AND batch_id = $2"
_LIVE_IN_BATCH = f"{_IN_BATCH} AND (finished_at IS NULL) IS TRUE"


async def _feed_shift(transaction: Transaction, unit: UnitOfWork, batch_key: tuple[int, str]) -> int:
    """What to add to each task's number to give it a feed number of its own.

    Only the batch's own span of numbers is taken, since followers page through gaps in the feed too.
    """
    # For a bare column, either planner may find the extremes by scanning the primary key of the whole table.
    sql = f"SELECT MIN(number + 0) AS low, MAX(number + 0) AS high FROM task WHERE {_IN_BATCH}"
    (span,) = await transaction.fetch(sql, batch_key)
    return 0 if span["low"] is None else unit.take_feed(span["high"] - span["low"] + 1) - span["low"]


async def _count(transaction: Transaction, unit: UnitOfWork, where: str, values: tuple[object, ...], sign: int) -> None:
    measures = ", ".join(f"{sql} AS {name}" for name, sql in MEASURES.items())
    cell = f"created_at - created_at % {HOUR} AS created_at, status, is_heartbeat, type, source"
    sql = f"SELECT {cell}, {measures} FROM task WHERE {where} GROUP BY 1, 2, 3, 4, 5"
    for sums in await transaction.fetch(sql, values):
        unit.rollups.add(sums, totals_of_sums(sums), sign)


def _copy(table: str, names: list[str], special: dict[str, str]) -> str:
    return f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(special.get(n, n) for n in names)} FROM task"


def _of_tasks(unit: UnitOfWork, where: str) -> str:
    return unit.statements.dialect.among.format(column="number", query=f"SELECT number FROM task WHERE {where}")


def end_tasks_of(unit: UnitOfWork, batch: Row, status: str, reason: str | None) -> None:
    """Give each live task a terminal status, as `lifecycle.changed_task` would."""
    batch_key, now = (batch["org"], batch["id"]), unit.now
    given_reason = unit.statements.dialect.write_bulky.format("$6")
    start = "CASE WHEN started_at > created_at THEN started_at ELSE created_at END"
    update = (
        f"UPDATE task SET feed = number + $3, status = $4, version = version + 1, updated_at = $5,"
        f" finished_at = CASE WHEN {start} > $5 THEN {start} ELSE $5 END,"
        f" failure_reason = COALESCE({given_reason}, failure_reason) WHERE {_LIVE_IN_BATCH}"
    )
    touch_tags = touching(_of_tasks(unit, _LIVE_IN_BATCH), "$3")
    ended = f"{_IN_BATCH} AND (feed = number + $3) IS TRUE"
    queue = _copy("outbox", list(blank_row(Outbox)), {"is_batch": "FALSE", "due_at": "updated_at"})

    async def step(transaction: Transaction) -> None:
        shift = await _feed_shift(transaction, unit, batch_key)
        await _count(transaction, unit, _LIVE_IN_BATCH, batch_key, -1)
        await transaction.fetch(touch_tags, (*batch_key, now))
        await transaction.fetch(update, (*batch_key, shift, status, now, reason))
        await _count(transaction, unit, ended, (*batch_key, shift), 1)
        await transaction.fetch(f"{queue} WHERE {ended} AND callback_status = 'WAITING'", (*batch_key, shift))

    unit.steps.append(step)


def delete_tasks_of(unit: UnitOfWork, batch: Row) -> None:
    batch_key, now = (batch["org"], batch["id"]), unit.now
    special = {"feed": "number + $3", "deleted_at": "CAST($4 AS BIGINT)", "is_batch": "FALSE"}
    add_tombstones = _copy("tombstone", list(blank_row(Tombstone)), special)

    async def step(transaction: Transaction) -> None:
        shift = await _feed_shift(transaction, unit, batch_key)
        await _count(transaction, unit, _IN_BATCH, batch_key, -1)
        await transaction.fetch(f"{add_tombstones} WHERE {_IN_BATCH}", (*batch_key, shift, now))
        for table in map(table_of, SIDE_TABLES):
            await transaction.fetch(f"DELETE FROM {table} WHERE {_of_tasks(unit, _IN_BATCH)}", batch_key)
        await transaction.fetch(f"DELETE FROM task WHERE {_IN_BATCH}", batch_key)

    unit.steps.append(step)
