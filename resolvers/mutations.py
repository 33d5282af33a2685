"""The mutations that write tasks and batches."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

import strawberry
from strawberry import ID, UNSET

from ..db import models
from ..db.errors import Refusal
from ..db.models import Row, Table, columns_of
from ..db.writes import batches as batch_commands
from ..db.writes import tasks as task_commands
from ..db.writes.inputs import CheckedInput, checked_name
from ..db.writes.tasks import Outcome
from ..db.writes.unit_of_work import Command
from ..schema.fields import about
from ..schema.inputs import CreateBatchInput, CreateTaskInput, UpdateBatchInput, UpdateTaskInput
from ..schema.payloads import BatchPayload, TaskDeletePayload, TaskPayload, TaskUpdateResult
from .context import Call
from .loading import load_related, need_by_id, read_by_ids
from .queries import BatchId, TaskId

T = TypeVar("T")
Reason = Annotated[str | None, about("Is kept as the failureReason.")]


def _draft(call: Call, model: Table, place: str, given: object) -> CheckedInput:
    return CheckedInput.of(model, place, vars(given), call.context.database.limits)


def _check_count(call: Call, field: str, tasks: Sequence[object]) -> None:
    call.context.database.limits.check("max_call_tasks", len(tasks), "This call has {} tasks", field)


def _task_drafts(call: Call, field: str, inputs: Sequence[object]) -> list[CheckedInput]:
    _check_count(call, field, inputs)
    return [_draft(call, models.Task, f"{field}[{place}]", given) for place, given in enumerate(inputs)]


def _id(call: Call, value: str, field: str = "id") -> str:
    return checked_name(value, field, call.context.database.limits)


def _reason(call: Call, reason: str | None) -> str | None:
    try:
        return (
            columns_of(models.Task)["failure_reason"].encode(reason, call.context.database.limits) if reason else None
        )
    except Refusal as refusal:
        raise refusal.within("reason") from None


async def _write(call: Call, command: Command[T], *, cancels: bool = False) -> T:
    caller = call.context.caller
    caller.check_cancels() if cancels else caller.check_writes()
    return await call.context.database.writer.submit(caller.scope.org, command)


def _error(refusal: Refusal | None) -> Row | None:
    return refusal and {"code": refusal.code, "message": str(refusal), "field": refusal.field}


async def _payloads(call: Call, model: Table, outcomes: Sequence[Outcome]) -> list[Row]:
    context, selected = call
    name = model.__name__.lower()
    need = need_by_id(selected, model, name)
    rows = [outcome.row for outcome in outcomes]
    try:
        # The writer holds no bulky value that it has no use for, and does not weigh what it holds.
        lacking = {row["id"] for row in rows if row and (context.budget or not need.columns <= row.keys())}
        if lacking:
            found, blank = await read_by_ids(context, need, lacking), dict.fromkeys(need.columns)
            # What the write left comes last: a worker must not be handed the version of someone else's later write.
            rows = [row and {**blank, **found.get(row["id"], {}), **row} for row in rows]
        await load_related(context, need, [row for row in rows if row])
    except Refusal as refusal:
        reason = f"The write is stored, but its result could not be read. {refusal.reason}"
        raise Refusal(refusal.code, reason, refusal.field, **refusal.details, committed=True) from refusal
    return [
        {name: row, "changed": outcome.changed, "error": _error(outcome.refusal)}
        for row, outcome in zip(rows, outcomes, strict=True)
    ]


async def _payload(call: Call, model: Table, outcome: Outcome) -> Row:
    if outcome.refusal:
        raise outcome.refusal
    return (await _payloads(call, model, [outcome]))[0]


@strawberry.mutation(graphql_type=TaskPayload, description="Records a task. With an id it is safe to repeat.")
async def create_task(call: Call, input: Annotated[CreateTaskInput, about("The task.")]) -> Row:
    outcomes = await _write(call, task_commands.create_tasks([_draft(call, models.Task, "input", input)]))
    return await _payload(call, models.Task, outcomes[0])


@strawberry.mutation(
    graphql_type=list[TaskPayload], description="All or nothing. Results follow the order of the inputs."
)
async def create_tasks(call: Call, inputs: Annotated[list[CreateTaskInput], about("The tasks.")]) -> list[Row]:
    outcomes = await _write(call, task_commands.create_tasks(_task_drafts(call, "inputs", inputs)))
    return await _payloads(call, models.Task, outcomes)


@strawberry.mutation(graphql_type=TaskPayload, description="Reports a task's progress or outcome.")
async def update_task(call: Call, input: Annotated[UpdateTaskInput, about("The task and its changes.")]) -> Row:
    outcomes = await _write(call, task_commands.update_tasks([_draft(call, models.Task, "input", input)]))
    return await _payload(call, models.Task, outcomes[0])


@strawberry.mutation(
    graphql_type=list[TaskUpdateResult],
    description=(
        "Each update stands alone. Results follow the order of the inputs; a refused one shows the task as it is."
    ),
)
async def update_tasks(call: Call, inputs: Annotated[list[UpdateTaskInput], about("The updates.")]) -> list[Row]:
    _check_count(call, "inputs", inputs)
    limits = call.context.database.limits
    drafts = [task_commands.update_draft(f"inputs[{at}]", vars(given), limits) for at, given in enumerate(inputs)]
    return await _payloads(call, models.Task, await _write(call, task_commands.update_tasks(drafts)))


@strawberry.mutation(graphql_type=TaskPayload, description="Makes an unfinished task CANCELLED.")
async def cancel_task(call: Call, id: TaskId, reason: Reason = UNSET) -> Row:
    command = task_commands.cancel_task(call.context.caller.scope, _id(call, id), _reason(call, reason))
    return await _payload(call, models.Task, await _write(call, command, cancels=True))


@strawberry.mutation(graphql_type=TaskDeletePayload, description="Deletes tasks that belong to no batch.")
async def delete_tasks(call: Call, ids: Annotated[list[ID], about("An unknown id is passed over.")]) -> Row:
    _check_count(call, "ids", ids)
    checked = [_id(call, task_id, f"ids[{place}]") for place, task_id in enumerate(ids)]
    return {"deleted_ids": await _write(call, task_commands.delete_tasks(checked))}


@strawberry.mutation(
    graphql_type=BatchPayload,
    description="Records a batch and its tasks, all or nothing. With an id it is safe to repeat.",
)
async def create_batch(call: Call, input: Annotated[CreateBatchInput, about("The batch.")]) -> Row:
    draft, tasks = _draft(call, models.Batch, "input", input), _task_drafts(call, "input.tasks", input.tasks)
    return await _payload(call, models.Batch, await _write(call, batch_commands.create_batch(draft, tasks, input.open)))


@strawberry.mutation(graphql_type=BatchPayload, description="Changes a batch's name, externalId or metadata.")
async def update_batch(call: Call, input: Annotated[UpdateBatchInput, about("The batch and its changes.")]) -> Row:
    command = batch_commands.update_batch(_draft(call, models.Batch, "input", input))
    return await _payload(call, models.Batch, await _write(call, command))


@strawberry.mutation(graphql_type=BatchPayload, description="Adds tasks to an open batch, all or nothing.")
async def add_batch_tasks(
    call: Call,
    batch_id: BatchId,
    tasks: Annotated[list[CreateTaskInput], about("Those with an id or a requestId are safe to repeat.")],
) -> Row:
    command = batch_commands.add_batch_tasks(_id(call, batch_id, "batchId"), _task_drafts(call, "tasks", tasks))
    return await _payload(call, models.Batch, await _write(call, command))


@strawberry.mutation(graphql_type=BatchPayload, description="Says that an open batch has all its tasks.")
async def close_batch(call: Call, id: BatchId) -> Row:
    return await _payload(call, models.Batch, await _write(call, batch_commands.close_batch(_id(call, id))))


@strawberry.mutation(graphql_type=BatchPayload, description="Cancels the batch and each of its unfinished tasks.")
async def cancel_batch(call: Call, id: BatchId, reason: Reason = UNSET) -> Row:
    command = batch_commands.cancel_batch(call.context.caller.scope, _id(call, id), _reason(call, reason))
    return await _payload(call, models.Batch, await _write(call, command, cancels=True))


@strawberry.mutation(graphql_type=TaskDeletePayload, description="Deletes a terminal batch and its tasks.")
async def delete_batch(call: Call, id: BatchId) -> Row:
    return {"deleted_ids": await _write(call, batch_commands.delete_batch(_id(call, id)))}
