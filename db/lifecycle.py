"""The rules by which tasks and batches change. They are pure: rows go in, and new rows come out."""

import json
from typing import Any

import orjson

from .columns import HISTORY_LENGTH, Json, canonical_json
from .errors import Code, Refusal, api_name
from .models import Row, Table, Task, blank_row, columns_of
from .statuses import METRIC_OF, TERMINAL

# What may still change on a terminal task.
AMENDABLE = frozenset({"tags", "metadata", "credits", "external_id", "result_url"})
DEADLINE_PASSED = "The deadline passed before the work finished."


def is_terminal(record: Row) -> bool:
    return record["status"] in TERMINAL


def already_terminal(kind: str, record: Row, consequence: str, field: str | None = None) -> Refusal:
    reason = f"The {kind} {record['id']!r} is already {record['status']}; {consequence}."
    return Refusal(Code.ALREADY_TERMINAL, reason, field, status=record["status"])


def differences(model: Table, row: Row, values: Row) -> Row:
    """The values that would change a row. Reordering a JSON object's keys is not a change."""
    changes = {name: value for name, value in values.items() if value != row[name]}
    for name, value in list(changes.items()):
        old = row[name]
        may_be_reordered = isinstance(columns_of(model)[name], Json) and value and old and len(value) == len(old)
        if may_be_reordered and canonical_json(json.loads(value)) == canonical_json(json.loads(old)):
            del changes[name]
    return changes


def check_times(status: str, given: Row) -> None:
    """Times are compared only where one caller gave both: a worker's clock may be behind the server's."""
    started, finished = given.get("started_at"), given.get("finished_at")
    if finished is not None and status not in TERMINAL:
        raise Refusal(Code.BAD_INPUT, f"Only a terminal task has finished, and this one is {status}.", "finishedAt")
    if finished is not None and started is not None and finished < started:
        raise Refusal(Code.BAD_INPUT, "A task cannot finish before it starts.", "finishedAt")


def _stamped(before: Row | None, task: dict[str, Any], now: int) -> dict[str, Any]:
    now = max(now, task["created_at"])
    if task["status"] == "PROCESSING" and task["started_at"] is None:
        task["started_at"] = now
    if is_terminal(task):
        if task["finished_at"] is None:
            task["finished_at"] = max(now, task["started_at"] or 0)
    elif before is None or (before["status"], before["stage"]) != (task["status"], task["stage"]):
        steps = orjson.loads(task["history"])
        at = max(now, steps[-1][2]) if steps else now
        task["history"] = orjson.dumps([*steps, (task["status"], task["stage"], at)][-HISTORY_LENGTH:]).decode()
    return task


def new_task(values: Row, now: int) -> dict[str, Any]:
    """`values` are in their stored form, here and below."""
    task = {**blank_row(Task), **values, "updated_at": now}
    if task["created_at"] is None:
        task["created_at"] = now
    return _stamped(None, task, now)


def changed_task(task: Row, changes: Row, now: int) -> Row:
    """The next version of a task. The caller has checked that it may change."""
    return _stamped(task, {**task, **changes, "updated_at": now, "version": task["version"] + 1}, now)


def _is_same_timeout(task: Row, changes: Row, now: int) -> bool:
    """Whether an update differs from the task's latest only in that its timeout counts from a later moment."""
    if list(changes) != ["deadline"] or None in (changes["deadline"], task["deadline"]):
        return False
    return changes["deadline"] - now == task["deadline"] - task["updated_at"]


def updated_task(task: Row, values: Row, expected_version: int | None, now: int) -> Row:
    """The task after an update, or the same row if the update changes nothing."""
    if is_terminal(task):
        # A repeat of the final report may carry a timeout or a null finish, which are ignored. But a worker that only
        # asks for more time must be refused.
        ignored = {name for name in ("deadline", "finished_at") if values.get(name) is None}
        ignored |= {"deadline"} if "status" in values else set()
        values = {name: value for name, value in values.items() if name not in ignored}
    changes = differences(Task, task, values)
    if not changes:
        return task
    if is_terminal(task) and (fixed := sorted(changes.keys() - AMENDABLE, key=lambda name: name != "status")):
        consequence = "only tags, metadata, credits, externalId and resultUrl can still change"
        field = "timeoutSeconds" if fixed[0] == "deadline" else api_name(fixed[0])
        raise already_terminal("task", task, consequence, field)
    if expected_version is not None and expected_version != task["version"]:
        if expected_version + 1 == task["version"] and len(values) > 1 and _is_same_timeout(task, changes, now):
            return task
        reason = f"The task is at version {task['version']}, not {expected_version}. Read it again."
        raise Refusal(Code.CONFLICT, reason, "expectedVersion", version=task["version"])
    check_times(changes.get("status", task["status"]), values)
    return changed_task(task, changes, now)


def history_of(task: Row) -> list[tuple[str, str | None, int]]:
    """Each change of status or stage, oldest first."""
    steps = orjson.loads(task["history"])
    if is_terminal(task):
        steps.append((task["status"], task["stage"], max(task["finished_at"], steps[-1][2] if steps else 0)))
    return steps[-HISTORY_LENGTH:]


def recounted_batch(batch: Row, before: Row | None, after: Row) -> Row:
    """A batch's metrics, after one of its tasks was added or changed."""
    counted = dict(batch)
    credits = int(batch["credits"] or 0)
    for task, sign in ((before, -1), (after, 1)):
        if task is not None:
            counted["total"] += sign
            counted[METRIC_OF[task["status"]]] += sign
            if task["credits"] is not None:
                counted["credited"] += sign
                credits += sign * task["credits"]
    counted["credits"] = str(credits) if counted["credited"] else None
    return counted


def settled_batch(batch: Row, now: int) -> Row:
    """A batch with the status that its metrics give it. An open batch stays PENDING, and a terminal one as it is."""
    if batch["status"] == "PENDING" or is_terminal(batch):
        return batch
    if batch["pending"] or batch["processing"]:
        return {**batch, "status": "PROCESSING"} if batch["pending"] < batch["total"] else batch
    if batch["completed"]:
        return finished_batch(batch, "COMPLETED", now)
    return finished_batch(batch, "CANCELLED" if 0 < batch["cancelled"] == batch["total"] else "FAILED", now)


def finished_batch(batch: Row, status: str, now: int) -> Row:
    return {**batch, "status": status, "finished_at": max(now, batch["created_at"])}
