"""agent-swarm's `GET /api/tasks`, with full or slim rows."""

from ....db.statuses import TERMINAL
from ....db.transfer.merging import Snapshot
from ..reading import Reading, Source, word_in

_STATUSES = {
    **dict.fromkeys(("backlog", "unassigned", "offered", "reviewing", "pending"), "PENDING"),
    "in_progress": "PROCESSING",
    "paused": "PAUSED",
    "completed": "COMPLETED",
    "failed": "FAILED",
    "cancelled": "CANCELLED",
    "superseded": "CANCELLED",
}
_HEARTBEAT_TYPES = ("heartbeat", "heartbeat-checklist", "boot-triage")
# A rejected offer and a removed title show only as keys that are gone. Slim rows never have offeredAt.
_SLIM_UNSETS = ("title", "offeredTo", "acceptedAt")
_FULL_UNSETS = (*_SLIM_UNSETS, "offeredAt")


def _read(task: Reading) -> list[Snapshot]:
    record, values = task.record, task.values
    # Its MCP tool has another name for the cut text.
    text_key = "taskPreview" if "taskPreview" in record and "task" not in record else "task"
    task.require("id", text_key, "createdAt", "lastUpdatedAt")
    values["stage"], values["status"] = word_in(record.pop("status", None), "status", _STATUSES)
    task.set_text(record.pop(text_key), text_key)
    tags = record.get("tags")
    task.take(id="id", key="key", type="taskType", source="source", tags="tags", credits="totalCostUsd")
    task.take(agent_id="agentId", user_id="requestedByUserId", schedule_id="scheduleId", parent_id="parentTaskId")
    task.take(output="output", failure_reason="failureReason")
    task.take_times(created_at="createdAt", updated_at="lastUpdatedAt")
    if values["status"] in TERMINAL:
        task.take_times(finished_at="finishedAt")
    values["is_heartbeat"] = values.get("type") in _HEARTBEAT_TYPES or "heartbeat" in map(str.lower, tags or ())
    return [task.snapshot(_FULL_UNSETS if "wasPaused" in record else _SLIM_UNSETS)]


_SIGNS = [{"task", "lastUpdatedAt"}, {"taskPreview", "lastUpdatedAt"}, {"dependsOn", "agentId"}]
TASK = Source("agent-swarm", "agent-swarm task", _SIGNS, _read, newest_first=True)
