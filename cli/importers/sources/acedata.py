"""Tasks from AceDataCloud's `openai_list_tasks` and `openai_get_task`."""

from typing import cast

from ....db.transfer.snapshots import Snapshot
from ..reading import Record, RecordReader, Source, bad_input, parse_object


def _first_url(response: Record) -> str | None:
    match response:
        # A `data:` URL is the image itself. It is already stored in the output, so it is not used as the result URL.
        case {"data": [{"url": str(url)}, *_]} if not url.startswith("data:"):
            return url
        case _:
            return None


def _read(task: RecordReader) -> list[Snapshot]:
    record, values = task.record, task.values
    record.pop("mcp_task_polling", None)
    request = parse_object(record.get("request"), "request")
    response = cast(Record, record["response"]) if isinstance(record.get("response"), dict) else {}
    task.require("id", "created_at")
    task.take(id="id", trace_id="trace_id", type="type", application_id="application_id", user_id="user_id")
    task.take(input="request", output="response")
    task.take_times(created_at="created_at", started_at="started_at", finished_at="finished_at")
    values["updated_at"] = max(values["created_at"], values.get("started_at", 0), values.get("finished_at", 0))
    if isinstance(request.get("prompt"), str):
        task.set("text", request["prompt"], "request.prompt")
    task.set_callback(request.get("callback_url"), "request.callback_url")

    success = response.get("success")
    if not isinstance(success, bool | None):
        raise bad_input("response.success", f"Expected true or false, not {type(success).__name__}.")
    # The record has no status field. Derive the status as AceDataCloud's own client does.
    if "finished_at" not in values:
        values["status"] = "PROCESSING"
    elif response.get("error") or success is False:
        values["status"] = "FAILED"
        task.set_error(response.get("error"), "response.error")
    else:
        values["status"] = "COMPLETED"
        task.set_link("result_url", _first_url(response), "response.data[0].url")
    return [task.snapshot()]


_KEY_SETS = [{"request", "created_at"}, {"request", "response"}, {"trace_id", "response"}, {"trace_id", "_id"}]
TASK = Source("AceDataCloud", "AceDataCloud task", _KEY_SETS, _read, newest_first=True)
