"""How a report, which is what one party knew at one moment, merges into a task."""

from typing import Any, NamedTuple

import orjson

from ..errors import Refusal
from ..lifecycle import REPLACEABLE, already_terminal, check_finish, differences, is_terminal, with_end_stored
from ..models import Row, Task
from ..statuses import TERMINAL
from .merging import merged_labels, merged_values
from .report_log import ReportLog
from .timeline import TIMELINE, with_preview
from .updates import is_late, late_report

# The key of a log's times that is set while the task's creation time is only that of its first report.
_GUESSED = "created_at"


class Report(NamedTuple):
    at: int
    # In their stored form, and none of them null.
    values: dict[str, Any]
    will_retry: bool
    digest: str


def _other_values(task: Row, log: ReportLog, report: Report, values: Row) -> dict[str, Any]:
    """The values to take that are not in the timeline."""
    at, ends_it = report.at, values.get("status") in TERMINAL and not is_terminal(task)

    def is_newer(name: str) -> bool:
        # An outcome's output is final, whatever a worker that was replaced goes on to say.
        if name == "output" and (ends_it or (is_terminal(task) and at > task["finished_at"])):
            return ends_it
        return name in REPLACEABLE and log.is_newer(name, at)

    given = {name: value for name, value in values.items() if name not in TIMELINE and name != "labels"}
    taken = merged_values(task, given, is_newer)
    log.times |= dict.fromkeys(REPLACEABLE.intersection(taken), at)
    if "created_at" in values and log.times.pop(_GUESSED, None) is not None:
        taken["created_at"] = values["created_at"]
    return taken


def _labels(task: Row, log: ReportLog, report: Report) -> str:
    stored, given = orjson.loads(task["labels"]), orjson.loads(report.values["labels"])
    newer = {
        key: value
        for key, value in given.items()
        if log.is_newer(f"labels.{key}", report.at) or (key not in stored and f"labels.{key}" not in log.times)
    }
    labels = merged_labels(task["labels"], newer)
    log.times |= {f"labels.{key}": report.at for key in newer}
    return labels


def _merged(task: Row, report: Report) -> tuple[dict[str, Any], Refusal | None]:
    values, status, changes, refusal = with_preview(report.values), report.values.get("status"), {}, None
    if is_terminal(task) and status in TERMINAL and status != task["status"]:
        refusal = already_terminal("task", task, "that stands", "status")
        if is_late(task, values):
            changes, refusal = late_report(task, values, report.at, report.digest)
        values = {name: value for name, value in values.items() if name not in TIMELINE | REPLACEABLE}
    elif status in TERMINAL and not is_terminal(task):
        check_finish(report.at, task["started_at"], "at")
    if task["erased_at"] is not None:
        return {**changes, **merged_values(task, values, lambda _: False)}, refusal
    log = ReportLog.of(task)
    if task["number"] is None:
        log.times[_GUESSED] = 0
    changes = {**changes, **_other_values(task, log, report, values)}
    if "labels" in values:
        try:
            changes["labels"] = _labels(task, log, report)
        except Refusal as too_many:
            refusal = refusal or too_many
    is_first = values.get("status") == "PENDING" and not report.will_retry
    log.add(report.at, values, **({"is_first": True} if is_first else {}))
    return changes | log.replay(task, report.at, values), refusal


def reported_task(task: Row, known: Row, report: Report, now: int) -> tuple[Row, Refusal | None]:
    """The task after a report, which is the same row if nothing changes; and why part of the report was left out.

    `known` is the task with a stand-in for each bulky value that was not loaded. A new task has no number yet.
    """
    changes, refusal = _merged(known, report)
    unloaded = {name: value for name, value in changes.items() if name not in known}
    changes = {**differences(Task, known, {name: changes[name] for name in changes.keys() - unloaded}), **unloaded}
    if task["number"] is None:
        return with_end_stored({**task, **changes}, now), refusal
    if not changes:
        return task, refusal
    reported = {**task, **changes, "updated_at": now, "version": task["version"] + 1}
    return reported if is_terminal(task) else with_end_stored(reported, now), refusal
