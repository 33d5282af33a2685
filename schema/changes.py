"""The change feed's types."""

import strawberry
from strawberry import ID

from .fields import plain
from .paging import CURSOR_BYTES
from .tasks import Task


@strawberry.type(description="A task that changed. task is null where the task was deleted.")
class TaskChange:
    cursor: str = plain("Pass it as after to go on from here.", CURSOR_BYTES)
    task_id: ID = plain("The task's id.", most_bytes=1_000)
    task: Task | None = plain("The task in its latest state; null if it was deleted.")


@strawberry.type(description="A stretch of the change feed.")
class TaskChangePage:
    changes: list[TaskChange] = plain("In commit order.")
    cursor: str = plain("Pass it as after to go on from the end of this page, even an empty one.", CURSOR_BYTES)
    has_more: bool = plain("Whether more changes are already waiting.")
