"""What `updateTask` may do: its fences, what can change after the end, and outcomes that come too late."""

from typing import NamedTuple

from ..errors import Code, Refusal, api_name
from ..lifecycle import already_terminal, changed_task, check_times, differences, is_terminal
from ..models import Row, Task
from .merging import AMOUNTS
from .timeline import NO_LEASE, ended_attempts, has_lapsed, reviving

# What may still change on a terminal task.
AMENDABLE = AMOUNTS | {"tags", "labels", "metadata", "external_id", "result_url"}
_SCHEDULES = {"deadline": "timeoutSeconds", "lease_expires_at": "leaseSeconds", "lease_length": "leaseSeconds"}
_LATE = ("status", "output", "result_url", "error_code", "failure_reason")


class Fence(NamedTuple):
    version: int | None
    attempt: int | None

    def admits(self, task: Row) -> bool:
        return self.version in (None, task["version"]) and self.attempt in (None, task["attempt"])

    def check_latest_attempt(self, task: Row) -> None:
        """Ending a task raised its version, so an outcome is refused only for a version from an earlier attempt."""
        if self.version is not None and any(self.version <= attempt[-1] for attempt in ended_attempts(task)[-1:]):
            self.check_version(task)

    def check_attempt(self, task: Row) -> None:
        if self.attempt is not None and self.attempt != task["attempt"]:
            reason = (
                f"The task is at attempt {task['attempt']}, not {self.attempt}. It may have gone to another worker."
            )
            raise Refusal(Code.CONFLICT, reason, "expectedAttempt", attempt=task["attempt"])

    def check_version(self, task: Row) -> None:
        if self.version is not None and self.version != task["version"]:
            reason = f"The task is at version {task['version']}, not {self.version}. Read it again."
            raise Refusal(Code.CONFLICT, reason, "expectedVersion", version=task["version"])


def is_late(task: Row, values: Row) -> bool:
    return task["status"] in ("TIMED_OUT", "CANCELLED") and values.get("status") in ("COMPLETED", "FAILED")


def late_report(task: Row, values: Row, at: int, digest: str) -> tuple[Row, Refusal]:
    """The changes that keep a late outcome, if it is the first; and the refusal that its sender gets all the same."""
    changes: Row = {}
    if task["erased_at"] is not None:
        changes = {name: values[name] for name in AMOUNTS if values.get(name) is not None and task[name] is None}
    elif task["late_status"] is None:
        changes = {name: values[name] for name in AMOUNTS if values.get(name) is not None}
        changes |= {f"late_{name}": values.get(name) for name in _LATE} | {"late_at": at, "late_hash": digest}
    kept = digest == changes.get("late_hash", task["late_hash"])
    refusal = already_terminal(
        "task", task, "this outcome is kept as its lateReport" if kept else "that stands", "status"
    )
    refusal.details["kept"] = kept
    return changes, refusal


def _amendments(task: Row, values: Row) -> Row:
    """The changes that an update makes to a terminal task. Refuses one that would make others."""
    # A repeat of the final report may carry a timeout, a lease or a null finish, which are ignored. But a worker that
    # only asks for more time must be refused.
    ignored = {name for name in (*_SCHEDULES, "finished_at") if values.get(name) is None}
    ignored |= _SCHEDULES.keys() if "status" in values else set()
    changes = differences(Task, task, {name: value for name, value in values.items() if name not in ignored})
    is_erased = task["erased_at"] is not None
    if fixed := sorted(
        changes.keys() - (AMOUNTS if is_erased else AMENDABLE), key=lambda name: (name != "status", name)
    ):
        consequence = "only tags, labels, metadata, credits, token counts, externalId and resultUrl can still change"
        field = _SCHEDULES.get(fixed[0]) or api_name(fixed[0])
        raise already_terminal("task", task, "it is erased, and takes no content" if is_erased else consequence, field)
    return changes


def updated_task(
    task: Row, values: Row, fence: Fence, digest: str, now: int, clock_time: int
) -> tuple[Row, Refusal | None]:
    """The task after an update, which is the same row if nothing changes; and the refusal of a late outcome.

    `digest` identifies a fenced or late update. A fence excuses only a repeat of the update that made this version.
    """
    is_fenced = fence != (None, None)
    # An update that its fence lets through is applied even if it equals the last, since it may renew a lease.
    if not fence.admits(task) and task["update_hash"] == f"{digest}:{task['version']}":
        return task, None
    fence.check_attempt(task)
    if is_late(task, values):
        fence.check_latest_attempt(task)
        check_times({**task, "started_at": None}, values, clock_time)
        changes, refusal = late_report(task, values, values.get("finished_at") or now, digest)
        return changed_task(task, changes, now) if changes else task, refusal
    if is_terminal(task):
        is_outcome = "status" in values
        changes = values = _amendments(task, values)
        if is_outcome and not changes:
            fence.check_latest_attempt(task)
            return task, None
    else:
        if has_lapsed(task):
            values = reviving(task, values if fence.attempt is None else {"status": "PROCESSING", **values}, clock_time)
        if "lease_length" in values and values.get("status", task["status"]) in ("PENDING", "UNKNOWN"):
            values = {**values, **NO_LEASE}
        changes = differences(Task, task, values)
    fence.check_version(task)
    if not changes:
        return task, None
    check_times(task, values, clock_time)
    updated = changed_task(task, values, now)
    if is_fenced:
        updated["update_hash"] = f"{digest}:{updated['version']}"
    return updated, None
