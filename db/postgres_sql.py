"""The SQL that is PostgreSQL's own."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast

import asyncpg

from .engine import Dialect
from .models import Row, Table, blank_row, columns_of, table_of

if TYPE_CHECKING:
    Connection = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

CHANNEL = "tasktrail"
# COPY is quicker for each row, and costs a round trip more.
COPY_FROM = 100


def _pattern(term: str) -> str | None:
    # pg_trgm takes trigrams from words only; without one it would read its whole index.
    return "%" + re.sub(r"[%_\\]", r"\\\g<0>", term) + "%" if re.search(r"[^\W_]{3}", term) else None


DIALECT = Dialect(
    any_of="{column} = ANY({values})",
    among="{column} = ANY(ARRAY({query}))",
    for_each="SELECT one.* FROM unnest({values}::text[]) AS each (value), LATERAL ({query}) one",
    has_lateral=True,
    as_list="array_agg({})",
    contains="strpos({text}, {part}) > 0",
    size="octet_length({})",
    read_bulky="{}",
    write_bulky="{}",
    proposed=(
        "SELECT number FROM task_search WHERE NOT is_long AND body LIKE {pattern}"
        " AND (number BETWEEN {low} AND {high}) IS TRUE"
    ),
    pattern=_pattern,
    index_search=None,
    lock_row=" FOR NO KEY UPDATE",
    announce=f" RETURNING pg_notify('{CHANNEL}', number::text)",
)


def _given(model: Table, names: Sequence[str]) -> str:
    """Rows from an array for each column. One statement for all opens each of the table's indexes once."""
    arrays = ", ".join(f"${slot}::{columns_of(model)[name].SQL_TYPE}[]" for slot, name in enumerate(names, 1))
    return f"unnest({arrays}) AS given ({', '.join(names)})"


@lru_cache(maxsize=512)
def _insert(model: Table, names: tuple[str, ...], on_conflict: str) -> str:
    return f"INSERT INTO {table_of(model)} ({', '.join(names)}) SELECT * FROM {_given(model, names)} {on_conflict}"


@lru_cache(maxsize=512)
def _update(model: Table, names: tuple[str, ...]) -> str:
    table, assignments = table_of(model), ", ".join(f"{name} = given.{name}" for name in names)
    return (
        f"UPDATE {table} SET {assignments} FROM {_given(model, (*names, 'number'))} WHERE {table}.number = given.number"
    )


class Session:
    """The statements of one transaction. Without `seconds`, each has the connection's own time to answer."""

    def __init__(self, connection: Connection, seconds: float | None = None) -> None:
        self._connection = connection
        self._seconds = seconds

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        return cast(Sequence[Row], await self._connection.fetch(sql, *values, timeout=self._seconds))

    async def insert(self, model: Table, rows: Sequence[Row], on_conflict: str = "") -> None:
        names = tuple(blank_row(model))
        records = map(cast(Callable[[Row], tuple[Any, ...]], itemgetter(*names)), rows)
        if len(rows) >= COPY_FROM and not on_conflict:
            await self._connection.copy_records_to_table(table_of(model), records=records, columns=names)
        else:
            # asyncpg inspects each element of an array, and most of a task's columns are null.
            columns = zip(names, zip(*records, strict=True), strict=True)
            arrays = {name: values for name, values in columns if values.count(None) < len(rows)}
            await self.fetch(_insert(model, tuple(arrays), on_conflict), list(arrays.values()))

    async def update(self, model: Table, names: tuple[str, ...], rows: Sequence[Row]) -> None:
        await self.fetch(_update(model, names), list(zip(*map(itemgetter(*names, "number"), rows), strict=True)))
