"""The bulky values that updates replace. They are needed only to recognise a repeat, which has the same size."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ..engines.base import Transaction
from ..limits import MIB
from ..models import Batch, Row, Table, Task, columns_of
from ..sql.conditions import Lookup
from ..sql.projections import projection_of
from ..sql.statements import Shape, Statements
from .unit_of_work import Command, UnitOfWork

# Values that come to no more than this are loaded with their rows.
LOADED_BYTES = 8 * MIB
# Stands for a value that was not loaded. It is not null, and no value equals it.
_UNREAD = b""
_BY_NUMBER = ("number", "any")


def bulky_in(model: Table, values: Row) -> list[str]:
    return [name for name in values if columns_of(model)[name].bulky]


def with_unread(row: Row, values: Row) -> Row:
    """The row to compare an update with. An old value that was not loaded differs from the new one."""
    return row if values.keys() <= row.keys() else {**dict.fromkeys(values, _UNREAD), **row}


def without_unread(row: Row) -> Row:
    return {name: value for name, value in row.items() if value is not _UNREAD}


def measuring(
    statements: Statements, model: Table, columns: Iterable[str], measured: Collection[str], *lookups: tuple[str, str]
) -> str:
    projection, shape = projection_of(model, columns, dict.fromkeys(measured, 1)), [Lookup(*one) for one in lookups]
    return statements.rows(Shape(projection, tuple(shape), frozenset(column for column, _ in shape)))


class ReplacedValues:
    def __init__(self, transaction: Transaction, unit: UnitOfWork, commands: Sequence[Command[Any]]) -> None:
        self._transaction = transaction
        self._unit = unit
        self._updates = [update for command in commands for update in command.replacing]
        self.columns: dict[Table, frozenset[str]] = {Task: frozenset(), Batch: frozenset()}
        for model, values in self._updates:
            self.columns[model] = self.columns[model].union(bulky_in(model, values))
        rows = sum([len(one.task_ids) + len(one.batch_ids) + len(one.requests) for one in commands])
        # The size up to which a value comes with its row.
        self.value_limit = LOADED_BYTES // max(rows * sum(map(len, self.columns.values())), 1)
        self.has_gaps = False

    def known(self, measured_row: Row, columns: Collection[str]) -> Row:
        """The row, without the nulls that may stand for values over the value limit."""
        row = dict(measured_row)
        if row.pop("value_bytes") <= self.value_limit:
            return row
        self.has_gaps = True
        return {name: value for name, value in row.items() if value is not None or name not in columns}

    async def load_same_sized(self) -> None:
        """Load each value that was left out, if it is null or has the size of its replacement."""
        unit, fetch = self._unit, self._transaction.fetch
        wanted: defaultdict[tuple[Table, str], set[tuple[int, int]]] = defaultdict(set)
        for model, values in self._updates:
            record_id = values.get("id") or unit.requests.get(
                (values.get("batch_id", ""), values.get("request_id", ""))
            )
            if row := unit.records[model].get(record_id or ""):
                for name in set(bulky_in(model, values)) - row.keys():
                    wanted[model, name].add((row["number"], len((values[name] or "").encode())))
        for (model, name), sizes in wanted.items():
            sql = measuring(unit.statements, model, ["number"], [name], _BY_NUMBER)
            rows = await fetch(sql, ([number for number, _ in sizes], 0))
            if same_sized := [
                row["number"] for row in rows if not row["value_bytes"] or (row["number"], row["value_bytes"]) in sizes
            ]:
                records = unit.records[model]
                for row in await fetch(unit.statements.matching(model, ["id", name], _BY_NUMBER), (same_sized,)):
                    records[row["id"]] = {**(records[row["id"]] or {}), name: row[name]}
