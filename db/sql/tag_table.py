"""The side table `task_tag`, whose indexes list the tasks that have a tag in each order.

It has a row for each tag in each of a task's `Tags` columns, with the task's number and times. To share the table, a
new column needs only a subclass of `Tags` whose `tags_in` and `tag_of` give strings that no other column gives.
"""

from collections.abc import Iterable
from operator import itemgetter

from ..columns import Tags
from ..engines.base import Insert, Update, Write
from ..models import Row, Task, TaskTag, blank_row, columns_of, table_of
from .conditions import Condition, Lookup

TAG_COLUMNS = {name: column for name, column in columns_of(Task).items() if isinstance(column, Tags)}
BY_TAG = Lookup("tag", "eq")

_TABLE = table_of(TaskTag)
_COPIED = ("org", "number", "created_at", "updated_at")
_tag_values = itemgetter(*TAG_COLUMNS)
_UNTAGGED = _tag_values(blank_row(Task))


def tag_of(condition: Condition) -> str:
    """The tag in this table that a `contains` condition on one of `TAG_COLUMNS` asks for."""
    return TAG_COLUMNS[condition.lookup.column].tag_of(condition.values[0])


def tagged_numbers(org: str, tag: str) -> str:
    """A query for the numbers of the tasks that have a tag. The arguments are SQL."""
    return f"SELECT number FROM {_TABLE} WHERE org = {org} AND tag = {tag}"


def touching(tasks: str, updated_at: str) -> str:
    """The statement that must go with a set-based update of some tasks. `tasks` is a condition on `number`."""
    return f"UPDATE {_TABLE} SET updated_at = {updated_at} WHERE {tasks}"


def tag_changes(tasks: Iterable[tuple[Row | None, Row | None]]) -> tuple[list[int], list[Write]]:
    """From tasks before and after a change: the numbers whose rows must be deleted first, and the writes."""
    stale: list[int] = []
    added: list[Row] = []
    touched: list[Row] = []
    for old, new in tasks:
        if old and (before := _tag_values(old)) != _UNTAGGED:
            if new and _tag_values(new) == before and new["created_at"] == old["created_at"]:
                touched += [new] if new["updated_at"] != old["updated_at"] else []
                continue
            stale.append(old["number"])
        if new and _tag_values(new) != _UNTAGGED:
            task = {name: new[name] for name in _COPIED}
            added += [{**task, "tag": tag} for name, kind in TAG_COLUMNS.items() for tag in kind.tags_in(new[name])]
    return stale, [Insert(TaskTag, added), Update(TaskTag, touched, ("updated_at",))]
