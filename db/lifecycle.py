"""The rules by which tasks and batches change. They are pure: rows go in, and new rows come out."""

import json
from typing import Any

import orjson

from .columns import HISTORY_LENGTH, Json, canonical_json
from .errors import Code, Refusal, api_name
from .models import Row, Table, Task, blank_row, columns_of
from .rules.merging import AMOUNTS
from .rules.report_log import ReportLog
from .rules.timeline import NO_ERROR, TIMELINE, advance, with_preview
from .statuses import METRIC_OF, TERMINAL
from .times import DAY, format_time

DEADLINE_PASSED = "The deadline passed before the work finished."
# The most that a caller's clock is believed to be wrong by.
CLOCK_TOLERANCE = DAY
# Reports replace these in the order of their times. The rest are in the timeline, or never change.
REPLACEABLE = AMOUNTS | {"output", "result_url", "trace_id", "tags", "metadata"}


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


def check_not_ahead(time: int | None, field: str, clock_time: int) -> None:
    if time is not None and time > clock_time + CLOCK_TOLERANCE:
        reason = f"{format_time(time)} is over a day ahead of the server's clock, which says {format_time(clock_time)}."
        raise Refusal(Code.BAD_INPUT, reason, field)


def check_finish(finished_at: int, started_at: int | None, field: str) -> None:
    if started_at is not None and finished_at < started_at - CLOCK_TOLERANCE:
        reason = f"{format_time(finished_at)} is over a day before the task's start, {format_time(started_at)}."
        raise Refusal(Code.BAD_INPUT, reason, field)


def check_times(task: Row, given: Row, clock_time: int) -> None:
    """A finish may precede a start that another call gave, since two clocks may differ."""
    for name in ("created_at", "started_at", "finished_at"):
        if given.get(name) is not None:
            check_not_ahead(given[name], api_name(name), clock_time)
    if (finished := given.get("finished_at")) is None:
        return
    if (status := given.get("status", task["status"])) not in TERMINAL:
        raise Refusal(Code.BAD_INPUT, f"Only a terminal task has finished, and this one is {status}.", "finishedAt")
    if given.get("started_at") is not None and finished < given["started_at"]:
        raise Refusal(Code.BAD_INPUT, "A task cannot finish before it starts.", "finishedAt")
    check_finish(finished, given.get("started_at", task["started_at"]), "finishedAt")


def with_end_stored(task: dict[str, Any], now: int) -> dict[str, Any]:
    """For a task that was live. Retention must not count from a finish that its caller has dated back."""
    if task["finished_at"] is not None and task["finished_at"] < now and task["origin"] is None:
        task["end_stored_at"] = now
    return task


def _advanced(task: dict[str, Any], values: Row, now: int) -> dict[str, Any]:
    at = max(now, task["created_at"])
    if values.get("status") in TERMINAL:
        at = max(at, values.get("started_at", task["started_at"]) or 0)
    # A start that an import stamped would put an invented duration in the statistics.
    advance(task, values, at, stamps_start=task["origin"] is None)
    return task


def new_task(values: Row, now: int) -> dict[str, Any]:
    """`values` are in their stored form, here and below."""
    task: dict[str, Any] = {**blank_row(Task), **values, "status": "PENDING", "started_at": None, "updated_at": now}
    if task["created_at"] is None:
        task["created_at"] = now
    timeline = with_preview({name: values[name] for name in TIMELINE.intersection(values)})
    is_waiting = values.get("status", "PENDING") == "PENDING" and task["origin"] is None
    _advanced(task, timeline, task["created_at"] if is_waiting else now)
    return with_end_stored(task, now)


def changed_task(task: Row, values: Row, now: int, **marks: bool) -> dict[str, Any]:
    """The next version of a task. The caller has checked that it may change. `marks` are for a report log."""
    values, changed = with_preview(values), dict(task)
    if task["report_log"]:
        log = ReportLog.of(task)
        at = max(now, log.latest + 1)
        log.add(at, values, **marks)
        log.times |= dict.fromkeys(REPLACEABLE.intersection(values), at)
        if "labels" in values:
            labels = orjson.loads(task["labels"]).items() ^ orjson.loads(values["labels"]).items()
            log.times |= {f"labels.{key}": at for key, _ in labels}
        changed |= {**values, **log.replay(task, at, values)}
    elif is_terminal(task):
        changed |= values
    else:
        _advanced(changed, values, now)
    changed["updated_at"], changed["version"] = now, task["version"] + 1
    return changed if is_terminal(task) else with_end_stored(changed, now)


def ending(status: str, reason: str | None) -> Row:
    """The values with which the server cancels a task or times it out."""
    code = "DEADLINE_EXCEEDED" if status == "TIMED_OUT" else None
    return with_preview({**NO_ERROR, "status": status, "error_code": code, "failure_reason": reason})


def history_of(task: Row) -> list[tuple[str, str | None, int]]:
    """Each change of status or stage, oldest first."""
    steps = orjson.loads(task["history"])
    if is_terminal(task):
        steps.append((task["status"], task["stage"], task["finished_at"]))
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
