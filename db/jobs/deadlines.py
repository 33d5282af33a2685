"""Finding the tasks and batches whose deadline has passed, and timing them out."""

from ..database import Database
from ..models import Batch, Table, Task
from ..sql.statements import Unindexed
from ..writes.batches import time_out_batch
from ..writes.tasks import time_out_tasks

TASKS_AT_ONCE = 1000
BATCHES_AT_ONCE = 100

# Every process polls with this statement. It is SQL because `org + 0` must keep both planners on the index of
# deadlines, which has no overdue entry in an idle system.
_OWNERS = " UNION ALL ".join(
    f"SELECT DISTINCT org + 0 AS org, {is_batch} AS is_batch FROM {table} WHERE deadline <= $1 AND finished_at IS NULL"
    for table, is_batch in (("task", "FALSE"), ("batch", "TRUE"))
)


async def overdue_owners(database: Database) -> list[tuple[int, bool]]:
    """The organizations with something overdue: once if that is tasks (False), and once if it is batches (True)."""
    return [(row["org"], bool(row["is_batch"])) for row in await database.engine.fetch(_OWNERS, (database.clock(),))]


async def _overdue(database: Database, model: Table, org: int, most: int) -> list[str]:
    with database.querysets():
        overdue = model.filter(Unindexed(org=org), deadline__lte=database.clock(), finished_at=None)
        return [row["id"] for row in await overdue.order_by("deadline").limit(most).values("id")]


async def time_out(database: Database, org: int, of_batches: bool) -> None:
    """Time out an organization's overdue tasks, or its batches. Its other writes go on between the pieces."""
    if of_batches:
        while batch_ids := await _overdue(database, Batch, org, BATCHES_AT_ONCE):
            for batch_id in batch_ids:
                await database.writer.submit(org, time_out_batch(batch_id))
    else:
        while task_ids := await _overdue(database, Task, org, TASKS_AT_ONCE):
            await database.writer.submit(org, time_out_tasks(task_ids))
