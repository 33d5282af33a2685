"""Making a database several times larger by repeating its tasks in SQL, over the same year and the same users."""

from tasktrail.db.engines.sqlite_large_values import VALUE
from tasktrail.db.models import SIDE_TABLES, Task, blank_row, bulky_columns, table_of
from tasktrail.db.sql.rollups import MEASURES

SHIFT = 10_000_000
_NUMBERS = ("number", "feed")
_UNIQUE = ("id", "trace_id", "external_id", "batch_id", "parent_id")
_MODELS = (Task, *SIDE_TABLES)
_TABLES = repr(tuple(map(table_of, _MODELS)))
_POSTGRES_INDEXES = (
    f"SELECT indexname, indexdef FROM pg_indexes WHERE tablename IN {_TABLES} AND indexname NOT LIKE '%pkey'"
)
_SQLITE_INDEXES = f"SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name IN {_TABLES} AND sql NOT NULL"


def _repeat(copy, turn, last):
    """The copies' batches are not made: no benchmark at this size follows a task to its batch."""
    shift = turn * SHIFT
    special = {name: f"{name} + {shift}" for name in _NUMBERS} | {name: f"{name} || '-{turn}'" for name in _UNIQUE}
    if not copy.name:
        special |= {name: VALUE.format(name) for name in bulky_columns(Task)}
    for model in _MODELS:
        table, names = table_of(model), list(blank_row(model))
        values = ", ".join(special.get(name, name) for name in names)
        originals = f"{table} WHERE number <= {last} ORDER BY number"
        copy.rows(f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {originals}")


def multiply(copy, times):
    ((last,),) = copy.rows("SELECT MAX(number) FROM task")
    indexes = copy.rows(_POSTGRES_INDEXES if copy.name else _SQLITE_INDEXES)
    if not copy.name:
        # Dropping an index drops its fixed statistics. A write-ahead log would double the space that this takes.
        copy.rows("CREATE TABLE kept AS SELECT * FROM sqlite_stat1")
        copy.rows("PRAGMA journal_mode = DELETE")
    for name, _ in indexes:
        copy.rows(f"DROP INDEX {name}")
    for turn in range(1, times):
        _repeat(copy, turn, last)
    for _, definition in indexes:
        copy.rows(definition)
    if not copy.name:
        copy.rows(f"INSERT INTO task_trigram (rowid, body) SELECT number, body FROM task_search WHERE number > {last}")
        for sql in ("DELETE FROM sqlite_stat1", "INSERT INTO sqlite_stat1 SELECT * FROM kept", "DROP TABLE kept"):
            copy.rows(sql)
    copy.rows(f"UPDATE rollup SET {', '.join(f'{name} = {name} * {times}' for name in MEASURES)}")
    copy.rows(f"UPDATE organization SET inserted = {times * SHIFT}, feed = {times * SHIFT}")
