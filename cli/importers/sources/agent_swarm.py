"""Tasks from agent-swarm's `GET /api/tasks`, as full rows or as its abridged ("slim") rows."""

from ....db.statuses import TERMINAL
from ....db.transfer.snapshots import Snapshot
from ..reading import RecordReader, Source, parse_keyword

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
# agent-swarm omits these keys once an offer is rejected or a title is removed, so a missing key clears the stored one.
# Slim rows never have offeredAt, so there its absence means nothing.
_SLIM_UNSETS = ("title", "offeredTo", "acceptedAt")
_FULL_UNSETS = (*_SLIM_UNSETS, "offeredAt")


def _read(task: RecordReader) -> list[Snapshot]:
    record, values = task.record, task.values
    # agent-swarm's MCP tool gives truncated text, as `taskPreview`.
    text_key = "taskPreview" if "taskPreview" in record and "task" not in record else "task"
    task.require("id", text_key, "createdAt", "lastUpdatedAt")
    values["stage"], values["status"] = parse_keyword(record.pop("status", None), "status", _STATUSES)
    task.set("text", record.pop(text_key), text_key)
    tags = record.get("tags")
    task.take(id="id", key="key", type="taskType", source="source", tags="tags", credits="totalCostUsd")
    task.take(agent_id="agentId", user_id="requestedByUserId", schedule_id="scheduleId", parent_id="parentTaskId")
    task.take(output="output", failure_reason="failureReason")
    task.take_times(created_at="createdAt", updated_at="lastUpdatedAt")
    if values["status"] in TERMINAL:
        task.take_times(finished_at="finishedAt")
    values["is_heartbeat"] = values.get("type") in _HEARTBEAT_TYPES or "heartbeat" in map(str.lower, tags or ())
    return [task.snapshot(_FULL_UNSETS if "wasPaused" in record else _SLIM_UNSETS)]


_KEY_SETS = [{"task", "lastUpdatedAt"}, {"taskPreview", "lastUpdatedAt"}, {"dependsOn", "agentId"}]
TASK = Source("agent-swarm", "agent-swarm task", _KEY_SETS, _read, newest_first=True)
