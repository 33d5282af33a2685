"""What a caller may see and do. Every read and write passes here, as SQL conditions or as a test of a row."""

from dataclasses import dataclass
from functools import cached_property

from ..models import Batch, Row, Table
from .conditions import NOTHING, Condition, holds, one_of, where

# The columns that `admits` may read.
TASK_SCOPE_COLUMNS = ("id", "user_id", "batch_id", "reuse_feed", "batch_reuse_feed")
BATCH_SCOPE_COLUMNS = ("id", "user_id", "reuse_feed")


@dataclass(frozen=True)
class Scope:
    """One organization, narrowed by each of the other fields that is set."""

    org: int
    user_id: str | None = None
    batch_id: str | None = None
    task_ids: tuple[str, ...] | None = None
    # The feed number when a token was made. Its ids do not name records that reuse an id which was deleted later.
    made_at: int = 0

    @cached_property
    def is_narrowed(self) -> bool:
        return (self.user_id, self.batch_id, self.task_ids) != (None, None, None)

    @cached_property
    def _task_narrowing(self) -> list[Condition]:
        fields = (("user_id", self.user_id), ("batch_id", self.batch_id))
        narrowing = [where(column, "eq", value) for column, value in fields if value is not None]
        if self.batch_id is not None:
            narrowing.append(where("batch_reuse_feed", "null_or_lte", self.made_at))
        if self.task_ids is not None:
            narrowing += [one_of("id", self.task_ids), where("reuse_feed", "null_or_lte", self.made_at)]
        return narrowing

    @cached_property
    def _batch_narrowing(self) -> list[Condition]:
        fields = (("user_id", self.user_id), ("id", self.batch_id))
        narrowing = [where(column, "eq", value) for column, value in fields if value is not None]
        if self.batch_id is not None:
            narrowing.append(where("reuse_feed", "null_or_lte", self.made_at))
        return [NOTHING] if self.is_narrowed and not narrowing else narrowing

    @cached_property
    def _in_org(self) -> Condition:
        return where("org", "eq", self.org)

    def narrowing(self, model: Table) -> list[Condition]:
        return self._batch_narrowing if model is Batch else self._task_narrowing

    def conditions(self, model: Table) -> list[Condition]:
        return [self._in_org, *self.narrowing(model)]

    def admits(self, model: Table, row: Row) -> bool:
        """Whether the caller sees a row of its own organization."""
        return holds(self.narrowing(model), row)

    def admits_all_of(self, batch: Row) -> bool:
        """Whether the caller sees a batch and every task in it. A batch's user is the user of all its tasks."""
        return self.task_ids is None and self.admits(Batch, batch)
