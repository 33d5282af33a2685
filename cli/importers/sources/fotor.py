"""The results of Fotor's `get_task`. They have no timestamps."""

from ....db.statuses import TERMINAL
from ....db.transfer.snapshots import Snapshot
from ..reading import RecordReader, Source, bad_input, parse_keyword

_STATUSES = {
    keyword: keyword.upper() for keyword in ("processing", "unknown", "completed", "failed", "timed_out", "cancelled")
}


def _read(task: RecordReader) -> list[Snapshot]:
    record = task.record
    task.require("task_id")
    keyword, status = parse_keyword(record.pop("status", None), "status", _STATUSES)
    if record.pop("is_terminal", None) is not (status in TERMINAL):
        raise bad_input("is_terminal", f"Expected {str(status in TERMINAL).lower()}, since the status is {keyword}.")
    task.values["status"] = status
    task.take(id="task_id", type="task_type", error_code="error", failure_reason="failure_reason")
    task.set_link("result_url", record.pop("result_url", None), "result_url")
    # Despite its name, `credits_increment` is the total so far. Null means unknown, and must not clear a stored total.
    if (credits := record.pop("credits_increment", None)) is not None:
        task.set("credits", credits, "credits_increment")
    return [task.snapshot()]


_KEY_SETS = [{"task_id", "is_terminal"}, {"task_id", "status"}, {"is_terminal", "credits_increment"}]
TASK = Source("Fotor", "Fotor task", _KEY_SETS, _read)
