"""The results of Fotor's `get_task`. They have no times."""

from ....db.statuses import TERMINAL
from ....db.transfer.merging import Snapshot
from ..reading import Reading, Source, bad, word_in

_STATUSES = {word: word.upper() for word in ("processing", "unknown", "completed", "failed", "timed_out", "cancelled")}


def _read(task: Reading) -> list[Snapshot]:
    record = task.record
    task.require("task_id")
    word, status = word_in(record.pop("status", None), "status", _STATUSES)
    if record.pop("is_terminal", None) is not (status in TERMINAL):
        raise bad("is_terminal", f"Expected {str(status in TERMINAL).lower()}, since the status is {word}.")
    task.values["status"] = status
    task.take(id="task_id", type="task_type", error_code="error", failure_reason="failure_reason")
    task.set_link("result_url", record.pop("result_url", None), "result_url")
    # Each reading is the total so far. Null is unknown, which is no reason to forget an earlier one.
    if (credits := record.pop("credits_increment", None)) is not None:
        task.set("credits", credits, "credits_increment")
    return [task.snapshot()]


_SIGNS = [{"task_id", "is_terminal"}, {"task_id", "status"}, {"is_terminal", "credits_increment"}]
TASK = Source("Fotor", "Fotor task", _SIGNS, _read)
