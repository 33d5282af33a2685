"""The commands that create, fill, close, update, cancel, time out and delete batches."""

from collections.abc import Sequence

from .columns import preview_of
from .drafts import Draft, digest_of, new_id
from .errors import Code, Refusal
from .filters import search_body
from .ledger import Command, Ledger
from .lifecycle import DEADLINE_PASSED, already_terminal, differences, finished_batch, is_terminal, settled_batch
from .models import Batch, Row, blank_row
from .replaced import with_unread
from .statuses import METRIC_OF
from .sweeps import delete_tasks_of, end_tasks_of
from .task_commands import Outcome, add_task, ending, is_overdue, named_ids, not_found, repeated_task, taken
from .view import View


def _existing(ledger: Ledger, batch_id: str, field: str) -> Row:
    batch = ledger.batch(batch_id)
    if batch is None:
        raise not_found("batch", batch_id, field)
    return batch


def _check_ours(batch: Row, field: str) -> None:
    if batch["origin"] is not None:
        raise Refusal(Code.CONFLICT, f"The batch {batch['id']!r} was imported, and keeps what its source gave.", field)


def _check_open(batch: Row, field: str) -> None:
    _check_ours(batch, field)
    if is_terminal(batch):
        raise already_terminal("batch", batch, "it takes no more tasks", field)
    if batch["status"] != "PENDING":
        raise Refusal(Code.CONFLICT, f"The batch {batch['id']!r} is closed, and takes no more tasks.", field)


def _fill(ledger: Ledger, batch_id: str, drafts: Sequence[Draft], field: str) -> bool:
    """Add the tasks that are no repeats, and tell whether there were any."""
    changed = False
    for draft in drafts:
        batch = _existing(ledger, batch_id, field)
        try:
            is_new = repeated_task(ledger, draft, batch_id) is None
        except Refusal as refusal:
            raise refusal.within(draft.place) from None
        if is_new:
            _check_open(batch, field)
            try:
                ledger.limits.check("max_batch_tasks", batch["total"] + 1, "This would be task {} of the batch")
                add_task(ledger, draft, batch)
            except Refusal as refusal:
                raise refusal.within(draft.place) from None
            changed = True
    return changed


def _closed(batch: Row, now: int) -> Row:
    return settled_batch({**batch, "status": "JOBS_CREATED"}, now)


def _close(ledger: Ledger, batch: Row, field: str) -> Row:
    if not batch["total"]:
        raise Refusal(Code.BAD_INPUT, "A batch cannot close without tasks. Add some, keep it open or cancel it.", field)
    return ledger.put_batch(_closed(batch, ledger.now))


def create_batch(draft: Draft, tasks: Sequence[Draft], is_open: bool) -> Command[Outcome]:
    given_id: str | None = draft.values.get("id")
    digest = None if given_id is None else digest_of([draft.digest, is_open, *(task.digest for task in tasks)])

    def apply(ledger: Ledger) -> Outcome:
        if given_id is not None and (earlier := ledger.batch(given_id) or ledger.task(given_id)):
            if earlier["create_hash"] != digest:
                raise taken(given_id).within(draft.place)
            return Outcome(earlier, False)
        limit, running = ledger.org["max_running_batches"], ledger.running_batches
        if limit is not None and running >= limit:
            reason = f"{running} batches are running, and the limit is {limit}. Try again when one has finished."
            raise Refusal(Code.CONCURRENCY_LIMIT_REACHED, reason, limit=limit, running=running)
        batch_id = given_id or new_id("batch")
        own = {"id": batch_id, "created_at": ledger.now, "create_hash": digest}
        search = search_body(batch_id, draft.values.get("name"))
        ledger.put_batch({**blank_row(Batch), **draft.values_at(ledger.now), **own, "search": search})
        field = f"{draft.place}.tasks"
        _fill(ledger, batch_id, tasks, field)
        batch = _existing(ledger, batch_id, field)
        return Outcome(batch if is_open else _close(ledger, batch, field), True)

    return Command(
        apply,
        task_ids=named_ids([draft, *tasks], "id", "parent_id"),
        batch_ids=named_ids([draft, *tasks], "id"),
        counts_running_batches=True,
        rows=len(tasks) + 1,
        size=sum(each.size for each in (draft, *tasks)),
    )


def add_batch_tasks(batch_id: str, tasks: Sequence[Draft]) -> Command[Outcome]:
    def apply(ledger: Ledger) -> Outcome:
        changed = _fill(ledger, batch_id, tasks, "batchId")
        return Outcome(_existing(ledger, batch_id, "batchId"), changed)

    return Command(
        apply,
        task_ids=named_ids(tasks, "id", "parent_id"),
        batch_ids=[batch_id, *named_ids(tasks, "id")],
        requests=[(batch_id, request_id) for request_id in named_ids(tasks, "request_id")],
        rows=len(tasks),
        size=sum(task.size for task in tasks),
    )


def close_batch(batch_id: str) -> Command[Outcome]:
    def apply(ledger: Ledger) -> Outcome:
        batch = _existing(ledger, batch_id, "id")
        if batch["status"] != "PENDING":
            return Outcome(batch, False)
        _check_ours(batch, "id")
        return Outcome(_close(ledger, batch, "id"), True)

    return Command(apply, batch_ids=[batch_id])


def update_batch(draft: Draft) -> Command[Outcome]:
    batch_id: str = draft.values["id"]

    def apply(ledger: Ledger) -> Outcome:
        batch = _existing(ledger, batch_id, f"{draft.place}.id")
        changes = differences(Batch, with_unread(batch, draft.values), draft.values)
        if not changes:
            return Outcome(batch, False)
        batch = {**batch, **changes}
        return Outcome(ledger.put_batch({**batch, "search": search_body(batch_id, batch["name"])}), True)

    return Command(apply, batch_ids=[batch_id], replacing=[(Batch, draft.values)], size=draft.size)


def _with_tasks_ended(ledger: Ledger, batch: Row, status: str, reason: str | None) -> Row:
    # A reason may have a megabyte, and a batch a hundred thousand tasks to copy it to.
    end_tasks_of(ledger, batch, status, reason and preview_of(reason))
    metric = METRIC_OF[status]
    return {**batch, "pending": 0, "processing": 0, metric: batch[metric] + batch["pending"] + batch["processing"]}


def cancel_batch(view: View, batch_id: str, reason: str | None) -> Command[Outcome]:
    def apply(ledger: Ledger) -> Outcome:
        batch = ledger.batch(batch_id)
        if batch is None or not view.admits(Batch, batch):
            raise not_found("batch", batch_id, "id")
        if not view.admits_all_of(batch):
            raise Refusal(Code.FORBIDDEN, "This token sees only some of the batch's tasks; cancel those.", "id")
        if batch["status"] == "CANCELLED":
            return Outcome(batch, False)
        if is_terminal(batch):
            raise already_terminal("batch", batch, "it cannot be cancelled", "id")
        batch = {**_with_tasks_ended(ledger, batch, "CANCELLED", reason), **ending("CANCELLED", reason)}
        return Outcome(ledger.put_batch(finished_batch(batch, "CANCELLED", ledger.now)), True)

    return Command(apply, batch_ids=[batch_id], alone=True)


def time_out_batch(batch_id: str) -> Command[None]:
    def apply(ledger: Ledger) -> None:
        batch = ledger.batch(batch_id)
        if batch is not None and is_overdue(batch, ledger.now):
            cut_short = batch["pending"] or batch["processing"] or not batch["total"]
            batch = _closed(_with_tasks_ended(ledger, batch, "TIMED_OUT", DEADLINE_PASSED), ledger.now)
            ledger.put_batch({**batch, "failure_reason": DEADLINE_PASSED} if cut_short else batch)

    return Command(apply, batch_ids=[batch_id], alone=True)


def remove_batch(ledger: Ledger, batch: Row) -> None:
    """For a command that runs alone."""
    delete_tasks_of(ledger, batch)
    ledger.delete(Batch, batch)


def delete_batch(batch_id: str) -> Command[list[str]]:
    """An unknown id is passed over, so that the call is safe to repeat."""

    def apply(ledger: Ledger) -> list[str]:
        batch = ledger.batch(batch_id)
        if batch is None:
            return []
        if not is_terminal(batch):
            raise Refusal(Code.CONFLICT, f"The batch {batch_id!r} is {batch['status']}; cancel it first.", "id")
        remove_batch(ledger, batch)
        return [batch_id]

    return Command(apply, batch_ids=[batch_id], alone=True)
