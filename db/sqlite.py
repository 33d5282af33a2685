"""The SQLite engine: one connection that writes, and others that read beside it."""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import orjson
from filelock import AsyncFileLock, FileLock, Timeout

from .engine import Dialect, Source, Transaction, slow_read, unavailable
from .errors import Code, Refusal
from .limits import Limits
from .models import Row, Table, blank_row, columns_of, table_of
from .pool import Pool

T = TypeVar("T")

# A read runs on the event loop for this long before it starts again in a thread. Most end well within it, and a
# thread would have to win back the interpreter lock for each row.
INLINE_SECONDS = 0.004
READ_THREADS = 4
MOST_TRIGRAMS = 12
OLDEST_VERSION = (3, 35)

_WRITING = "PRAGMA synchronous = FULL; PRAGMA cache_size = -32768"
_READING = "PRAGMA query_only = ON"
_INLINE = f"{_READING}; PRAGMA busy_timeout = 0; PRAGMA cache_size = -16384"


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
    announce="",
)


def _translate(error: sqlite3.Error, limits: Limits) -> Exception:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    if code == sqlite3.SQLITE_INTERRUPT:
        return slow_read(limits)
    is_ours = code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH)
    return error if is_ours else unavailable(error)


def _bind(values: Sequence[Any]) -> list[Any]:
    return [orjson.dumps(value).decode() if type(value) is list else value for value in values]


def _slot(model: Table, name: str) -> str:
    return DIALECT.write_bulky.format("?") if columns_of(model)[name].bulky else "?"


@cache
def _insert(model: Table, on_conflict: str) -> tuple[str, Callable[[Row], Sequence[Any]]]:
    names = list(blank_row(model))
    slots = ", ".join(_slot(model, name) for name in names)
    return f"INSERT INTO {table_of(model)} ({', '.join(names)}) VALUES ({slots}) {on_conflict}", itemgetter(*names)


class _Connection:
    """A connection and the thread on which it waits."""

    def __init__(self, path: Path, limits: Limits, pragmas: str) -> None:
        self._limits = limits
        self._deadline = 0.0
        self._thread = ThreadPoolExecutor(1, "sqlite")
        try:
            self.raw = sqlite3.connect(
                path, limits.max_lock_seconds, isolation_level=None, check_same_thread=False, cached_statements=512
            )
            self.raw.executescript(f"PRAGMA journal_size_limit = {64 << 20}; {pragmas}")
        except sqlite3.Error as error:
            raise _translate(error, limits) from error
        if pragmas != _WRITING:
            self.raw.set_progress_handler(lambda: time.monotonic() > self._deadline, 1000)

    def rows(self, sql: str, values: Sequence[Any], seconds: float) -> list[Row]:
        self._deadline = time.monotonic() + seconds
        cursor = self.raw.execute(sql.replace("$", "?"), _bind(values))
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=False)) for row in cursor.fetchall()]

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except asyncio.CancelledError:
            # The thread would read on for a client that has gone, ahead of the next to take this connection.
            self._deadline = 0
            raise
        except sqlite3.Error as error:
            raise _translate(error, self._limits) from error

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        return await self.run(self.rows, sql, values, self._limits.max_read_seconds)

    async def update(self, model: Table, names: tuple[str, ...], rows: Sequence[Row]) -> None:
        assignments = ", ".join(f"{name} = {_slot(model, name)}" for name in names)
        sql = f"UPDATE {table_of(model)} SET {assignments} WHERE number = ?"
        await self.run(self.raw.executemany, sql, list(map(itemgetter(*names, "number"), rows)))

    async def insert(self, model: Table, rows: Sequence[Row], on_conflict: str = "") -> None:
        sql, values_of = _insert(model, on_conflict)
        await self.run(self.raw.executemany, sql, [values_of(row) for row in rows])

    def is_closed(self) -> bool:
        return False

    def terminate(self) -> None:
        self._deadline = 0
        self._thread.submit(self.raw.close)
        self._thread.shutdown()


class SqliteEngine:
    dialect = DIALECT

    def __init__(self, path: Path, limits: Limits) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise Refusal(Code.UNAVAILABLE, f"SQLite 3.35 or newer is needed; Python has {sqlite3.sqlite_version}.")
        if not path.parent.is_dir():
            raise Refusal(Code.UNAVAILABLE, f"There is no folder {path.parent} for the database file.")
        # It will hold signing secrets. SQLite gives its other files the same mode.
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        if not (path.is_file() and os.access(path, os.R_OK | os.W_OK)):
            raise Refusal(Code.UNAVAILABLE, f"{path} is not a file that this user can read and write.")
        self.tortoise_config = {"engine": "tortoise.backends.sqlite", "credentials": {"file_path": str(path)}}
        self.reads = 0
        self._path = path
        self._limits = limits
        self._inline: _Connection | None = None
        self._readers = Pool(lambda: self._connect(_READING), READ_THREADS, limits.max_read_seconds)
        self._writers = Pool(lambda: self._connect(_WRITING), 1, limits.max_lock_seconds)
        self._turn = FileLock(f"{path}-turn", limits.max_lock_seconds, thread_local=False)

    async def _connect(self, pragmas: str) -> _Connection:
        return _Connection(self._path, self._limits, pragmas)

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        self.reads += 1
        if self._inline is None:
            self._inline = _Connection(self._path, self._limits, _INLINE)
        try:
            return self._inline.rows(sql, values, INLINE_SECONDS)
        except sqlite3.Error:
            async with self._readers.lend() as connection:
                return await connection.fetch(sql, values)

    def _begin(self, connection: _Connection) -> None:
        # SQLite's busy handler only polls, so one process's back-to-back transactions would starve the others. Whoever
        # waits for the database holds the turn, and the process that has just written must queue for it.
        try:
            with self._turn.acquire(poll_interval=0.002):
                connection.raw.execute("BEGIN IMMEDIATE")
        except (Timeout, OSError) as error:
            raise unavailable(error) from error

    @asynccontextmanager
    async def transaction(self, *, is_long: bool = False) -> AsyncGenerator[Transaction]:
        async with self._writers.lend() as connection:
            try:
                await connection.run(self._begin, connection)
                yield connection
                try:
                    await connection.run(connection.raw.commit)
                except Refusal as refusal:
                    raise unavailable(refusal.__cause__ or refusal, uncertain=True) from refusal.__cause__
            except BaseException:
                await connection.run(connection.raw.rollback)
                raise

    @asynccontextmanager
    async def snapshot(self) -> AsyncGenerator[Source]:
        connection = await self._connect(_READING)
        try:
            await connection.fetch("BEGIN")
            yield connection
        finally:
            connection.terminate()

    @asynccontextmanager
    async def migration_lock(self) -> AsyncGenerator[None]:
        async with AsyncFileLock(f"{self._path}-migration", thread_local=False):
            yield

    async def announcements(self) -> AsyncIterator[int]:
        """SQLite has none; the feed's polling finds what other processes write."""
        yield await asyncio.Future[int]()

    async def analyze(self) -> None:
        """The migrations fix SQLite's statistics."""

    async def close(self) -> None:
        if self._inline is not None:
            self._inline.terminate()
        self._readers.close()
        self._writers.close()
