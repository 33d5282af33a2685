"""The change feed's types."""

import strawberry
from strawberry import ID

from .fields import plain
from .tasks import Task


@strawberry.type(description="A task that changed. task is null where the task was deleted.")
class TaskChange:
    cursor: str = plain("Pass it as after to go on from here.")
    task_id: ID = plain("The task's id.")
    task: Task | None = plain("The task in its latest state; null if it was deleted.")


@strawberry.type(description="A stretch of the change feed.")
class TaskChangePage:
    changes: list[TaskChange] = plain("In commit order.")
    cursor: str = plain("Pass it as after to go on from the end of this page, even an empty one.")
    has_more: bool = plain("Whether more changes are already waiting.")
