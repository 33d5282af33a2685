"""User, which another subgraph owns. It is in the schema only under TASKTRAIL_USER_ENTITY."""

from strawberry import ID

from ..db import models
from .batches import BatchConnection
from .enums import TaskOrder
from .fields import Members, entity, plain
from .filters import BatchFilter, TaskFilter
from .paging import members
from .tasks import TaskConnection


@entity("An end user.")
class User:
    id: ID = plain("The userId of the user's tasks and batches.")
    tasks: TaskConnection = members(
        "The user's tasks.", Members(models.Task, "user_id"), TaskConnection, TaskFilter, TaskOrder.CREATED_AT_DESC
    )
    batches: BatchConnection = members(
        "The user's batches.", Members(models.Batch, "user_id"), BatchConnection, BatchFilter, TaskOrder.CREATED_AT_DESC
    )
