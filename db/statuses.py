"""The statuses of tasks, batches and callbacks."""

from enum import auto

from .errors import NamedEnum


class TaskStatus(NamedEnum):
    PENDING = auto()
    PROCESSING = auto()
    PAUSED = auto()
    UNKNOWN = auto()
    COMPLETED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    CANCELLED = auto()


class BatchStatus(NamedEnum):
    PENDING = auto()
    JOBS_CREATED = auto()
    PROCESSING = auto()
    COMPLETED = auto()
    FAILED = auto()
    CANCELLED = auto()


class AttemptOutcome(NamedEnum):
    COMPLETED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    CANCELLED = auto()
    RETRIED = auto()
    LOST = auto()


class CallbackStatus(NamedEnum):
    WAITING = auto()
    RETRYING = auto()
    DELIVERED = auto()
    FAILED = auto()
    SKIPPED = auto()


TERMINAL = frozenset({"COMPLETED", "FAILED", "TIMED_OUT", "CANCELLED"})
UNDELIVERED = frozenset({"WAITING", "RETRYING"})

# The batch metric that counts a task of each status.
METRIC_OF = {
    "PENDING": "pending",
    "PROCESSING": "processing",
    "PAUSED": "processing",
    "UNKNOWN": "processing",
    "COMPLETED": "completed",
    "FAILED": "failed",
    "TIMED_OUT": "failed",
    "CANCELLED": "cancelled",
}
