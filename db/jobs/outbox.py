"""The callbacks that are still to be sent: finding them, claiming them, and recording how an attempt went.

A claim only moves `due_at` to the end of a lease. If its process dies, the callback simply falls due again.
"""

from collections.abc import Sequence

from ..database import Database
from ..models import Batch, Outbox, Row, Table, Task, columns_of
from ..statuses import UNDELIVERED
from ..writes.unit_of_work import Command, UnitOfWork

RECEIVERS_AT_ONCE = 500

# A skip scan, which no queryset can express: it seeks from one receiver to the next, whatever their backlogs.
_NEXT = "(SELECT callback_receiver FROM outbox WHERE callback_receiver > {} ORDER BY callback_receiver LIMIT 1)"
_RECEIVERS = f"""
    WITH RECURSIVE receiver (name, ordinal) AS (
        SELECT {_NEXT.format("$1")}, 1
        UNION ALL
        SELECT {_NEXT.format("name")}, ordinal + 1 FROM receiver
        WHERE name IS NOT NULL AND ordinal < {RECEIVERS_AT_ONCE}
    )
    SELECT name, (SELECT due_at FROM outbox WHERE callback_receiver = name ORDER BY due_at LIMIT 1) AS due_at
    FROM receiver WHERE name IS NOT NULL"""
# The rest run for every delivery, the last two under the organization's lock. A claim also needs RETURNING.
_DUE = "SELECT number FROM outbox WHERE callback_receiver = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3"
_SECRET = "(SELECT webhook_secret FROM organization WHERE organization.number = outbox.org) AS webhook_secret"
_REMOVE = "DELETE FROM outbox WHERE number = $1"
_POSTPONE = (
    "UPDATE outbox SET callback_attempts = callback_attempts + 1, due_at = $3"
    " WHERE number = $1 AND callback_attempts = $2"
)


def model_of(callback: Row) -> Table:
    return Batch if callback["is_batch"] else Task


async def due_receivers(database: Database, after: str) -> tuple[list[str], str]:
    """Of the receivers named next after `after`, those with a callback due; and the next `after`, "" at the end."""
    rows = sorted(await database.engine.fetch(_RECEIVERS, (after,)), key=lambda row: row["name"])
    now = database.clock()
    reached = rows[-1]["name"] if len(rows) == RECEIVERS_AT_ONCE else ""
    return [row["name"] for row in rows if row["due_at"] <= now], reached


async def claim(database: Database, receiver: str, most: int, lease: int) -> Sequence[Row]:
    """A receiver's longest-due callbacks, each with its `webhook_secret`. No other process takes them for a while."""
    engine, dialect = database.engine, database.engine.dialect
    if not await engine.fetch(_DUE, (receiver, database.clock(), 1)):
        return ()
    unlocked = _DUE + (dialect.lock_row and f"{dialect.lock_row} SKIP LOCKED")
    sql = (
        f"UPDATE outbox SET due_at = $4 WHERE {dialect.among.format(column='number', query=unlocked)}"
        f" RETURNING {', '.join(columns_of(Outbox))}, {_SECRET}"
    )
    async with engine.transaction() as transaction:
        now = database.clock()
        return await transaction.fetch(sql, (receiver, now, most, now + lease))


def record_attempt(callback: Row, error: str | None, retry_at: int | None) -> Command[None]:
    """Record a delivery, or an `error`. A failed callback is tried again at `retry_at`, or never if that is None.

    An attempt may outlast its lease, and another be recorded first. Its failure is then ignored; its success counts.
    """
    model, number, earlier = model_of(callback), callback["number"], callback["callback_attempts"]
    status = "DELIVERED" if error is None else "FAILED" if retry_at is None else "RETRYING"
    sql, values = (_POSTPONE, (number, earlier, retry_at)) if status == "RETRYING" else (_REMOVE, (number,))

    def apply(unit: UnitOfWork) -> None:
        unit.steps.append(lambda transaction: transaction.fetch(sql, values))
        record = unit.records[model].get(callback["id"])
        # The record may have been erased, or deleted and its id given to another.
        if record is None or record["number"] != number or record["callback_status"] in (None, "DELIVERED"):
            return
        if error is None or (record["callback_status"] in UNDELIVERED and record["callback_attempts"] == earlier):
            state = {
                "callback_status": status,
                "callback_attempts": record["callback_attempts"] + 1,
                "callback_error": error,
                "callback_delivered_at": unit.now if error is None else None,
            }
            unit.put(model, {**record, **state})

    # The command need not run alone, because its step touches no row that the unit of work holds.
    ids = [callback["id"]]
    return Command(apply, batch_ids=ids) if model is Batch else Command(apply, task_ids=ids)
