"""Finding the deadlines and leases that have run out, and applying them."""

from ..database import Database
from ..writes.batches import time_out_batch
from ..writes.tasks import lapse_leases, time_out_tasks
from .uptime import Due

TASKS_AT_ONCE = 1000
BATCHES_AT_ONCE = 100

# For each kind of expiry: its table, its column, and the condition of its partial index, spelled as the index has it.
_KINDS = {
    "task": ("task", "deadline", "finished_at IS NULL"),
    "lease": ("task", "lease_expires_at", "status <> 'UNKNOWN'"),
    "batch": ("batch", "deadline", "finished_at IS NULL"),
}


def _expired(kind: str) -> str:
    """Its parameters are a `Due`."""
    table, column, indexed = _KINDS[kind]
    outside_grace = f"{column} <= $2 OR ({column} > $3 AND updated_at > $3)"
    return f"FROM {table} WHERE {column} <= $1 AND {indexed} AND ({outside_grace}) IS TRUE"


# Every process polls with this. `org + 0` keeps both planners on the indexes of expiries.
_OWNERS = " UNION ALL ".join(f"SELECT DISTINCT org + 0 AS org, '{kind}' AS kind {_expired(kind)}" for kind in _KINDS)


async def overdue_owners(database: Database, due: Due) -> list[tuple[int, str]]:
    """The organizations that have something overdue, once for each kind."""
    return [(row["org"], row["kind"]) for row in await database.engine.fetch(_OWNERS, due)]


async def expire(database: Database, due: Due, org: int, kind: str) -> None:
    """Apply an organization's expiries of one kind, oldest first. Its other writes go on between the pieces."""
    sql = f"SELECT id {_expired(kind)} AND (org = $4) IS TRUE ORDER BY {_KINDS[kind][1]} LIMIT $5"
    most = BATCHES_AT_ONCE if kind == "batch" else TASKS_AT_ONCE
    # A clock that was set back would have the commands refuse what the query finds, for ever.
    while database.clock() >= due.now and (
        ids := [row["id"] for row in await database.engine.fetch(sql, (*due, org, most))]
    ):
        of_tasks = time_out_tasks if kind == "task" else lapse_leases
        for command in map(time_out_batch, ids) if kind == "batch" else [of_tasks(ids)]:
            await database.writer.submit(org, command)
