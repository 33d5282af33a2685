"""A task's attempts, and its late report."""

import orjson
import strawberry

from ..db.models import Row
from ..db.rules.timeline import attempts_of
from ..db.times import format_time
from .enums import TaskAttemptOutcome, TaskStatus
from .fields import Context, plain
from .scalars import JSON, DateTime

ATTEMPT_COLUMNS = (
    "attempt attempt_started_at ended_attempts status started_at finished_at agent_id external_id error_code"
    " failure_preview"
)
LATE_COLUMNS = "late_status late_output late_result_url late_error_code late_failure_reason late_at"


@strawberry.type(description="One run of a task by one worker.")
class TaskAttempt:
    number: int = plain("What expectedAttempt names it by.")
    agent_id: str | None = plain("The agent or worker that had the task.")
    external_id: str | None = plain("The id that the provider gave this run.")
    started_at: DateTime = plain("When it began.")
    finished_at: DateTime | None = plain("Null while it runs.")
    outcome: TaskAttemptOutcome | None = plain("Null while it runs.")
    error_code: str | None = plain("The code of its error.")
    failure_reason: str | None = plain("The first 300 characters.")


@strawberry.type(description="An outcome that came after its task had timed out or been cancelled.")
class TaskLateReport:
    status: TaskStatus = plain("COMPLETED or FAILED.")
    output: JSON | None = plain("What the work produced.")
    result_url: str | None = plain("Where the result can be fetched.")
    error_code: str | None = plain("A stable code for programs.")
    failure_reason: str | None = plain("A summary that is safe to show to the end user.")
    at: DateTime = plain("When the work ended, or else when this was reported.")


def read_attempts(task: Row, _context: Context) -> list[Row]:
    return [
        {
            "number": number,
            "agent_id": agent_id,
            "external_id": external_id,
            "started_at": format_time(start),
            "finished_at": None if finish is None else format_time(finish),
            "outcome": outcome,
            "error_code": error_code,
            "failure_reason": reason,
        }
        for number, agent_id, external_id, start, finish, outcome, error_code, reason in attempts_of(task)
    ]


def read_late_report(task: Row, _context: Context) -> Row | None:
    if task["late_status"] is None:
        return None
    report = {name.removeprefix("late_"): task[name] for name in LATE_COLUMNS.split()}
    return report | {"at": format_time(report["at"]), "output": report["output"] and orjson.Fragment(report["output"])}
