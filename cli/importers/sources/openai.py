"""OpenAI's batch objects, and the lines of their output and error files."""

from ....db.statuses import TERMINAL
from ....db.transfer.snapshots import Snapshot
from ..reading import RecordReader, Source, batch_source, parse_count, parse_keyword, parse_object

_ORIGIN = "OpenAI"
# For each OpenAI status: tasktrail's status, and the metric for requests that OpenAI counts as neither completed nor
# failed.
_STATUSES = {
    "validating": ("PENDING", "pending"),
    "in_progress": ("PROCESSING", "processing"),
    "finalizing": ("PROCESSING", "processing"),
    "cancelling": ("PROCESSING", "processing"),
    "completed": ("COMPLETED", "failed"),
    "failed": ("FAILED", "failed"),
    "expired": ("FAILED", "failed"),
    "cancelled": ("CANCELLED", "cancelled"),
}
_STATUS_OF_ERROR = {"batch_expired": "TIMED_OUT", "request_timeout": "TIMED_OUT", "batch_cancelled": "CANCELLED"}


def _read_batch(batch: RecordReader) -> list[Snapshot]:
    record, values = batch.record, batch.values
    record.pop("object", None)
    batch.require("id", "created_at")
    batch.take(id="id")
    batch.take_times(created_at="created_at")
    keyword, (values["status"], remainder_metric) = parse_keyword(record.get("status"), "status", _STATUSES)
    # Each status has its own timestamp, such as `completed_at`. That of the current status is the batch's last update.
    values["updated_at"] = values["created_at"]
    if record.get(f"{keyword}_at") is not None:
        batch.set_time("updated_at", record[f"{keyword}_at"], f"{keyword}_at")
    if values["status"] in TERMINAL:
        values["finished_at"] = values["updated_at"]
    reported = parse_object(record.pop("request_counts", None), "request_counts")
    total, completed, failed = (
        parse_count(reported, "request_counts", key) if reported else 0 for key in ("total", "completed", "failed")
    )
    batch.set_metrics(total, remainder_metric, "request_counts", completed=completed, failed=failed)
    match record.get("errors"):
        case {"data": [{"message": str(message)}, *_]}:
            batch.set("failure_reason", message, "errors.data[0].message")
        case _ if keyword == "expired":
            values["failure_reason"] = "The batch expired before all its requests had finished."
        case _:
            pass
    return [batch.snapshot()]


def _read_result(task: RecordReader) -> list[Snapshot]:
    record, values = task.record, task.values
    task.take_request("custom_id")
    error, response = record.pop("error", None), parse_object(record.get("response"), "response")
    if error:
        task.set_error(error, "error")
        values["status"] = _STATUS_OF_ERROR.get(values.get("error_code", ""), "FAILED")
    # `error` is only for requests that got no HTTP response.
    elif 200 <= (status_code := parse_count(response, "response", "status_code")) < 300:
        values["status"] = "COMPLETED"
    else:
        values["status"] = "FAILED"
        match response:
            case {"body": {"error": object() as body_error}}:
                task.set_error(body_error, "response.body.error")
            case _:
                pass
        values["error_code"] = values.get("error_code") or f"http_{status_code}"
    task.take(external_id="id", output="response")
    return [task.snapshot()]


BATCH = batch_source(_ORIGIN, "OpenAI batch", [{"input_file_id"}, {"completion_window"}], _read_batch)
RESULT = Source(_ORIGIN, "OpenAI result line", [{"custom_id", "response"}, {"custom_id", "error"}], _read_result)
