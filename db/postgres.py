"""The PostgreSQL engine."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncpg
from tortoise.backends.asyncpg.client import AsyncpgDBClient

from .engine import Dialect, Source, Transaction, slow_read, unavailable
from .limits import Limits
from .models import Row, Table, blank_row, columns_of, table_of
from .pool import Pool

if TYPE_CHECKING:
    Connection = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

CHANNEL = "tasktrail"
MIGRATION_LOCK = 0x7461736B747261
CONNECT_SECONDS = 5
WRITE_CONNECTIONS = 4
WRITE_STATEMENT_SECONDS = 300
# Options in providers' URLs that asyncpg does not know, and would send to the server as settings.
FOREIGN_OPTIONS = ("channel_binding", "connect_timeout", "pgbouncer", "supa")

# Planning a page costs more than running it, so plans are made once, without values. Each statement shows the planner
# only the index that it means to use, and asks for a sort only where no index can give the order.
PLANNER = (
    "SET plan_cache_mode = force_generic_plan; SET enable_sort = off; SET enable_seqscan = off; SET jit = off;"
    " SET max_parallel_workers_per_gather = 0; SET default_transaction_isolation = 'read committed'"
)

# SQLSTATE classes: connection, rollback, resources, object state (locks), operator, system; and a read-only standby.
_OUTAGES = ("08", "40", "53", "55", "57", "58", "25006", "25P03")
_DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)


def _pattern(term: str) -> str | None:
    # pg_trgm takes trigrams from words only; without one it would read its whole index.
    return "%" + re.sub(r"[%_\\]", r"\\\g<0>", term) + "%" if re.search(r"[^\W_]{3}", term) else None


DIALECT = Dialect(
    any_of="{column} = ANY({values})",
    among="{column} = ANY(ARRAY({query}))",
    for_each="SELECT one.number FROM unnest({values}::text[]) AS each (value), LATERAL ({query}) one",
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


def _translate(error: Exception) -> Exception:
    if isinstance(error, asyncpg.PostgresError) and not (error.sqlstate or "").startswith(_OUTAGES):
        return error
    return unavailable(error)


@cache
def _insert(model: Table, on_conflict: str) -> tuple[str, Callable[[Row], Sequence[Any]]]:
    names, columns = list(blank_row(model)), columns_of(model)
    arrays = ", ".join(f"${slot}::{columns[name].SQL_TYPE}[]" for slot, name in enumerate(names, 1))
    sql = f"INSERT INTO {table_of(model)} ({', '.join(names)}) SELECT * FROM unnest({arrays}) {on_conflict}"
    return sql, itemgetter(*names)


class _Session:
    """The statements of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        return cast(Sequence[Row], await self._connection.fetch(sql, *values))

    async def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        await self._connection.executemany(sql, rows)

    async def insert(self, model: Table, rows: Sequence[Row], on_conflict: str = "") -> None:
        sql, values_of = _insert(model, on_conflict)
        await self.fetch(sql, list(zip(*map(values_of, rows), strict=True)))


class _MigrationClient(AsyncpgDBClient):
    """Tortoise's client, connected by URL: its own reading of one fails on `sslmode`."""

    async def create_pool(self, **kwargs: Any) -> "asyncpg.Pool[asyncpg.Record]":
        return await asyncpg.create_pool(kwargs["dsn"], min_size=1, max_size=1, timeout=CONNECT_SECONDS)


# Tortoise looks for this name in an engine's module.
client_class = _MigrationClient


class PostgresEngine:
    dialect = DIALECT

    def __init__(self, url: str, limits: Limits, read_connections: int) -> None:
        options = [pair for pair in parse_qsl(urlsplit(url).query) if pair[0] not in FOREIGN_OPTIONS]
        self._url = f"{url.partition('?')[0]}?{urlencode(options)}"
        self.tortoise_config = {"engine": __name__, "credentials": {"dsn": self._url}}
        self.reads = 0
        self._limits = limits
        seconds = limits.max_read_seconds
        self._readers = Pool(lambda: self._connect(seconds), read_connections, seconds)
        self._writers = Pool(lambda: self._connect(WRITE_STATEMENT_SECONDS), WRITE_CONNECTIONS, limits.max_lock_seconds)

    async def _connect(self, statement_seconds: float) -> Connection:
        try:
            connection = await asyncpg.connect(
                self._url,
                timeout=CONNECT_SECONDS,
                # The server's own timeout cannot help when it is the network that has gone.
                command_timeout=statement_seconds + CONNECT_SECONDS,
                statement_cache_size=512,
                max_cached_statement_lifetime=0,
                server_settings={"application_name": CHANNEL},
            )
        except (*_DRIVER_ERRORS, ValueError) as error:
            raise unavailable(error) from error
        try:
            await connection.execute(
                f"{PLANNER}; SET statement_timeout = {statement_seconds * 1000:.0f};"
                f" SET lock_timeout = {self._limits.max_lock_seconds * 1000:.0f}"
            )
        except BaseException as error:
            connection.terminate()
            raise _translate(error) if isinstance(error, _DRIVER_ERRORS) else error from None
        return connection

    @asynccontextmanager
    async def _private(self, statement_seconds: float) -> AsyncGenerator[Connection]:
        connection = await self._connect(statement_seconds)
        try:
            yield connection
        except _DRIVER_ERRORS as error:
            raise _translate(error) from error
        finally:
            connection.terminate()

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        self.reads += 1
        connection = await self._readers.take()
        try:
            return cast(Sequence[Row], await connection.fetch(sql, *values))
        except asyncpg.QueryCanceledError:
            raise slow_read(self._limits) from None
        except _DRIVER_ERRORS as error:
            connection.terminate()
            raise _translate(error) from error
        finally:
            self._readers.give(connection)

    @asynccontextmanager
    async def transaction(self) -> AsyncGenerator[Transaction]:
        async with self._writers.lend() as connection:
            committing = False
            try:
                # The timeout frees the organization's lock if this process vanishes without closing its socket.
                await connection.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'")
                yield _Session(connection)
                committing = True
                await connection.execute("COMMIT")
            except _DRIVER_ERRORS as error:
                connection.terminate()
                raise (unavailable(error, uncertain=True) if committing else _translate(error)) from error
            except BaseException:
                # Closing rolls back, and needs no answer from a server that may be gone.
                connection.terminate()
                raise

    @asynccontextmanager
    async def snapshot(self) -> AsyncGenerator[Source]:
        async with self._private(WRITE_STATEMENT_SECONDS) as connection:
            await connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield _Session(connection)

    @asynccontextmanager
    async def migration_lock(self) -> AsyncGenerator[None]:
        async with self._private(CONNECT_SECONDS) as connection:
            while not await connection.fetchval("SELECT pg_try_advisory_lock($1)", MIGRATION_LOCK):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            yield

    async def announcements(self) -> AsyncIterator[int]:
        heard: asyncio.Queue[str | None] = asyncio.Queue()
        async with self._private(CONNECT_SECONDS) as connection:
            connection.add_termination_listener(lambda _: heard.put_nowait(None))
            await connection.add_listener(CHANNEL, lambda _c, _pid, _channel, payload: heard.put_nowait(str(payload)))
            while (payload := await heard.get()) is not None:
                with suppress(ValueError):
                    yield int(payload)

    async def analyze(self) -> None:
        async with self._private(WRITE_STATEMENT_SECONDS) as connection:
            await connection.execute("ANALYZE (SKIP_LOCKED) task, batch, task_search, task_tag, rollup")

    async def close(self) -> None:
        self._readers.close()
        self._writers.close()
