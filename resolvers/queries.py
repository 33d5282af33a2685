"""The Query fields that read tasks and batches."""

from typing import Annotated

import strawberry
from strawberry import ID, UNSET

from ..db import models
from ..db.models import Row, Table
from ..db.sql.projections import TYPENAME
from ..db.times import format_time
from ..db.writes.inputs import checked_name
from ..schema.batches import Batch, BatchConnection
from ..schema.enums import TaskOrder
from ..schema.fields import about
from ..schema.filters import BatchFilter, TaskFilter
from ..schema.paging import ABOUT_FILTER, After, Before, First, Last, Offset, OrderBy
from ..schema.records import Node
from ..schema.tasks import Task, TaskConnection
from ..schema.viewer import TaskViewer
from .context import Call
from .loading import connections, need_by_id, records

TaskId = Annotated[ID, about("The task's id.")]
BatchId = Annotated[ID, about("The batch's id.")]


async def _one(call: Call, model: Table, record_id: str, extra: tuple[str, ...] = ()) -> Row | None:
    context, selected = call
    record_id = checked_name(record_id, "id", context.database.limits)
    return (await records(context, need_by_id(selected, model, extra=extra), (record_id,))).get(record_id)


@strawberry.field(
    graphql_type=Task | None,
    description="One look at one task. Null if there is none. Changes nothing and costs nothing.",
)
async def task(call: Call, id: TaskId) -> Row | None:
    return await _one(call, models.Task, id)


@strawberry.field(graphql_type=Batch | None, description="One batch. Null if there is none.")
async def batch(call: Call, id: BatchId) -> Row | None:
    return await _one(call, models.Batch, id)


@strawberry.field(graphql_type=Node | None, description="The task or batch with an id. Null if there is none.")
async def node(call: Call, id: Annotated[ID, about("The id of a task or a batch.")]) -> Row | None:
    for model in (models.Task, models.Batch):
        if row := await _one(call, model, id, (TYPENAME,)):
            return row
    return None


@strawberry.field(
    graphql_type=TaskConnection,
    description="12 a page unless first or last is given. offset skips rows and goes with first alone.",
)
async def tasks(
    call: Call,
    filter: Annotated[TaskFilter | None, ABOUT_FILTER] = UNSET,
    order_by: OrderBy = TaskOrder.CREATED_AT_DESC,
    first: First = UNSET,
    after: After = UNSET,
    last: Last = UNSET,
    before: Before = UNSET,
    offset: Offset = UNSET,
) -> Row:
    return (await connections(*call, models.Task))[""]


@strawberry.field(graphql_type=BatchConnection, description="Batches, paged as tasks are.")
async def batches(
    call: Call,
    filter: Annotated[BatchFilter | None, ABOUT_FILTER] = UNSET,
    order_by: OrderBy = TaskOrder.CREATED_AT_DESC,
    first: First = UNSET,
    after: After = UNSET,
    last: Last = UNSET,
    before: Before = UNSET,
    offset: Offset = UNSET,
) -> Row:
    return (await connections(*call, models.Batch))[""]


@strawberry.field(graphql_type=TaskViewer, description="The key or token that makes this request.")
async def task_viewer(call: Call) -> Row:
    caller = call.context.caller
    return {
        "organization": caller.org,
        "organizations": caller.organizations,
        "can_write": caller.can_write,
        "expires_at": None if caller.expires_at is None else format_time(caller.expires_at),
    }
