"""Operations with which a migration adds a column or an index, on both databases.

    operations = [add_column("task", "priority", "integer"), *add_ordered_indexes("task", "priority")]

Each is safe to run twice, because Tortoise records a migration only after it has committed. Tortoise's own operations
are not, and some of them lose rows and indexes when they rebuild a SQLite table.

Released migrations run this code, so what an existing call does must never change: add a function or a column type
instead. For the same reason nothing here reads the models. A test pins the statements.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal

from tortoise.migrations.operations import RunPython

ColumnType = Literal["integer", "flag", "fraction", "name", "bulky"]

# `name` is any short text, compared byte by byte. `bulky` is for the column kinds that are read only on request.
_TYPES: dict[ColumnType, dict[str, str]] = {
    "integer": {"sqlite": "BIGINT", "postgres": "BIGINT"},
    "flag": {"sqlite": "BOOLEAN", "postgres": "BOOLEAN"},
    "fraction": {"sqlite": "DOUBLE PRECISION", "postgres": "DOUBLE PRECISION"},
    "name": {"sqlite": "TEXT", "postgres": 'TEXT COLLATE "C"'},
    "bulky": {"sqlite": "BLOB", "postgres": "TEXT"},
}

_Query = Callable[[str], Awaitable[Sequence[object]]]


def _operation(run: Callable[[_Query, str], Awaitable[None]]) -> RunPython:
    async def forwards(_apps: object, editor: Any) -> None:
        await run(editor.client.execute_query_dict, editor.client.capabilities.dialect)

    return RunPython(forwards)


def add_column(table: str, column: str, kind: ColumnType, *, default: str | None = None) -> RunPython:
    """A nullable column, or with `default`, an SQL constant, one that is not null. Neither database rewrites a row.

    SQLite puts the column after the bulky ones, so reading it in a row with large values follows their overflow pages.
    """

    async def run(query: _Query, dialect: str) -> None:
        definition = f"{column} {_TYPES[kind][dialect]}" + ("" if default is None else f" NOT NULL DEFAULT {default}")
        if dialect == "postgres":
            await query(f"ALTER TABLE {table} ADD COLUMN IF NOT EXISTS {definition}")
        elif not await query(f"SELECT name FROM pragma_table_xinfo('{table}') WHERE name = '{column}'"):
            await query(f"ALTER TABLE {table} ADD COLUMN {definition}")

    return _operation(run)


def add_index(table: str, suffix: str, columns: Sequence[str], *, where: str = "", unique: bool = False) -> RunPython:
    """The index `<table>__<suffix>`. Writes to the table wait while it is built."""
    name = f"{table}__{suffix}"

    async def run(query: _Query, dialect: str) -> None:
        create = f"CREATE {'UNIQUE ' * unique}INDEX IF NOT EXISTS {name} ON {table} ({', '.join(columns)})"
        await query(f"{create} WHERE {where}" if where else create)
        if dialect == "sqlite":
            # SQLite plans from fixed statistics, those of one large organization, so that plans are the same at every
            # size. It would take an index without any to match ten rows for `org = ?`, and prefer it to all others.
            rows = " ".join("1000000" if column == "org" else "10" for column in columns)
            await query(f"DELETE FROM sqlite_stat1 WHERE idx = '{name}'")
            await query(f"INSERT INTO sqlite_stat1 VALUES ('{table}', '{name}', '1000000 {rows}')")

    return _operation(run)


def add_ordered_indexes(table: str, column: str) -> list[RunPython]:
    """The indexes of a column that is declared `ordered`. They leave out nulls, which then cost a write nothing."""
    return [
        add_index(table, f"{column}_{time}", ("org", column, f"{time}_at", "number"), where=f"{column} IS NOT NULL")
        for time in ("created", "updated")
    ]
