"""The result of taskStats."""

import strawberry

from .enums import TaskStatus
from .fields import plain
from .scalars import DateTime


@strawberry.type(description="Totals over the tasks that share some values. A field that does not group them is null.")
class TaskGroup:
    start: DateTime | None = plain("The start of the hour or day in which the tasks were created.")
    status: TaskStatus | None = plain("The group's status.")
    type: str | None = plain("The group's type.")
    source: str | None = plain("The group's source.")
    error_code: str | None = plain("The group's error code.")
    agent_id: str | None = plain("The group's agent.")
    user_id: str | None = plain("The group's end user.")
    application_id: str | None = plain("The group's application.")
    count: int = plain("How many tasks there are.")
    credits: float | None = plain("The sum of their credits; null if none has any.")
    mean_duration_seconds: float | None = plain("From startedAt to finishedAt, over the tasks that have both.")
