"""The SQL that is SQLite's own."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from .engine import Dialect, Insert, Update, Write
from .models import Table, columns_of, table_of

MOST_TRIGRAMS = 12
# The writing thread must win back the interpreter lock after each statement, so one inserts several rows.
ROWS_AT_ONCE = 32

# A statement, and its values for each time that it runs.
Runs = tuple[str, Sequence[Sequence[Any]]]


def _pattern(term: str) -> str | None:
    trigrams = list(dict.fromkeys(term[start : start + 3] for start in range(min(len(term), 200) - 2)))
    spread = trigrams[:: len(trigrams) // MOST_TRIGRAMS + 1]
    return " ".join('"' + trigram.replace('"', '""') + '"' for trigram in spread) or None


DIALECT = Dialect(
    any_of="{column} IN (SELECT value FROM json_each({values}))",
    among="{column} IN ({query})",
    for_each="SELECT one.number FROM json_each({values}) AS each CROSS JOIN {table} one WHERE one.number IN ({query})",
    has_lateral=False,
    as_list="json_group_array({})",
    contains="instr({text}, {part}) > 0",
    size="length({})",
    read_bulky="CAST({} AS TEXT)",
    write_bulky="CAST({} AS BLOB)",
    proposed=(
        "SELECT number FROM task_trigram CROSS JOIN task_search ON number = task_trigram.rowid"
        " WHERE task_trigram MATCH {pattern} AND task_trigram.rowid BETWEEN {low} AND {high}"
        " AND instr(task_search.body, {term}) > 0"
    ),
    pattern=_pattern,
    index_search=(
        "INSERT INTO task_trigram (rowid, body) SELECT number, body FROM task_search"
        " WHERE number IN (SELECT value FROM json_each($1)) AND NOT is_long"
    ),
    lock_row="",
)


def _slot(model: Table, name: str) -> str:
    return DIALECT.write_bulky.format("?") if columns_of(model)[name].bulky else "?"


def _inserts(insert: Insert) -> Iterator[Runs]:
    columns, count = insert.columns(), len(insert.rows)
    slots = f"({', '.join(_slot(insert.model, name) for name in columns)})"
    values = list(chain.from_iterable(zip(*columns.values(), strict=True)))
    cut = (count - count % ROWS_AT_ONCE) * len(columns)
    for rows, part in ((ROWS_AT_ONCE, values[:cut]), (1, values[cut:])):
        if part:
            # OR FAIL spares a journal of the statement. The whole transaction is rolled back anyway.
            start = f"INSERT OR FAIL INTO {table_of(insert.model)} ({', '.join(columns)}) VALUES"
            step = rows * len(columns)
            runs = [part[at : at + step] for at in range(0, len(part), step)]
            yield f"{start} {', '.join([slots] * rows)} {insert.on_conflict}", runs


def _update(update: Update) -> Runs:
    model, rows, names = update
    assignments = ", ".join(f"{name} = {_slot(model, name)}" for name in names)
    sql = f"UPDATE OR FAIL {table_of(model)} SET {assignments} WHERE number = ?"
    return sql, list(map(itemgetter(*names, "number"), rows))


def runs_of(writes: Sequence[Write]) -> Iterator[Runs]:
    for write in writes:
        if write.rows:
            yield from [_update(write)] if isinstance(write, Update) else _inserts(write)
