"""The PostgreSQL engine."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from math import ceil
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast

import asyncpg
from tortoise.backends.asyncpg.client import AsyncpgDBClient

from .engine import Dialect, Source, Transaction, slow_read, unavailable
from .errors import Code, Refusal
from .limits import Limits
from .models import Row, Table, blank_row, columns_of, table_of
from .pool import Pool
from .urls import bad_url, postgres_address

if TYPE_CHECKING:
    Connection = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

CHANNEL = "tasktrail"
MIGRATION_LOCK = 0x7461736B747261
CONNECT_SECONDS = 5
WRITE_CONNECTIONS = 4
WRITE_STATEMENT_SECONDS = 300
# COPY is quicker for each row, and costs a round trip more.
COPY_FROM = 100

# Planning a page costs more than running it, so plans are made once, without values. Each statement shows the planner
# only the index that it means to use, and asks for a sort only where no index can give the order.
PLANNER = {
    "plan_cache_mode": "force_generic_plan",
    "enable_sort": "off",
    "enable_seqscan": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}

# SQLSTATE classes: connection, rollback, resources, object state (locks), operator, system; and a read-only standby.
_OUTAGES = ("08", "40", "53", "55", "57", "58", "25006", "25P03")
_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout ="
_DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)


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


def _translate(error: Exception) -> Exception:
    if isinstance(error, asyncpg.PostgresError) and not (error.sqlstate or "").startswith(_OUTAGES):
        return error
    # asyncpg's complaint about a parameter quotes it, and is no outage.
    return error if isinstance(error, ValueError) else unavailable(error)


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


class _Session:
    """The statements of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def fetch(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Row]:
        return cast(Sequence[Row], await self._connection.fetch(sql, *values))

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


class _MigrationClient(AsyncpgDBClient):
    """Tortoise's client, connected by URL: its own reading of one fails on `sslmode`."""

    async def create_pool(self, **kwargs: Any) -> "asyncpg.Pool[asyncpg.Record]":
        async def greet(connection: Connection) -> None:
            # A full pooler accepts a client and then keeps it waiting. Migrations themselves have no time limit.
            try:
                await connection.execute("SELECT 1", timeout=CONNECT_SECONDS)
            except TimeoutError:
                connection.terminate()
                raise

        arguments = kwargs["arguments"]
        return await asyncpg.create_pool(**arguments, min_size=1, max_size=1, statement_cache_size=0, init=greet)


# Tortoise looks for this name in an engine's module.
client_class = _MigrationClient


class PostgresEngine:
    """Behind a pooler, each transaction may get another server connection. So there nothing is kept in a session:
    settings are local to a transaction, statements are unnamed, and nothing listens.
    """

    dialect = DIALECT

    def __init__(self, url: str, limits: Limits, read_connections: int) -> None:
        address = postgres_address(url)
        self._arguments: dict[str, Any] = {**address.arguments, "timeout": CONNECT_SECONDS}
        self.tortoise_config = {"engine": __name__, "credentials": {"arguments": self._arguments}}
        self.reads = 0
        self._limits = limits
        self._is_promised_sessions = address.keeps_sessions
        # Taken to be so until `migration_lock`, which comes first, has looked.
        self._is_pooled = True
        seconds = limits.max_read_seconds
        self._readers = Pool(lambda: self._connect(seconds), read_connections, seconds)
        self._writers = Pool(lambda: self._connect(WRITE_STATEMENT_SECONDS), WRITE_CONNECTIONS, limits.max_lock_seconds)

    def _settings(self, scope: str, statement_seconds: float) -> str:
        timeouts = {"statement_timeout": statement_seconds, "lock_timeout": self._limits.max_lock_seconds}
        # Rounded up, since 0 would mean no limit.
        settings = PLANNER | {name: str(ceil(seconds * 1000)) for name, seconds in timeouts.items()}
        return "".join(f"SET {scope} {name} = {value};" for name, value in settings.items())

    def _begin(self, statement_seconds: float, isolation: str = "READ COMMITTED") -> str:
        local = self._settings("LOCAL", statement_seconds) if self._is_pooled else ""
        return f"BEGIN ISOLATION LEVEL {isolation};{local}"

    async def _connect(self, statement_seconds: float) -> Connection:
        try:
            connection = await asyncpg.connect(
                **self._arguments,
                # The server's own timeout cannot help when it is the network that has gone.
                command_timeout=statement_seconds + CONNECT_SECONDS,
                statement_cache_size=0 if self._is_pooled else 512,
                max_cached_statement_lifetime=0,
                server_settings={"application_name": CHANNEL},
            )
        except (*_DRIVER_ERRORS, ValueError) as error:
            raise unavailable(error) from error
        try:
            if not self._is_pooled:
                isolation = "SET default_transaction_isolation = 'read committed'"
                await connection.execute(
                    self._settings("SESSION", statement_seconds) + isolation, timeout=CONNECT_SECONDS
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
            if self._is_pooled:
                return await self._fetch_in_transaction(connection, sql, values)
            return cast(Sequence[Row], await connection.fetch(sql, *values))
        except asyncpg.QueryCanceledError:
            raise slow_read(self._limits) from None
        except _DRIVER_ERRORS as error:
            connection.terminate()
            raise _translate(error) from error
        finally:
            self._readers.give(connection)

    async def _fetch_in_transaction(self, connection: Connection, sql: str, values: Sequence[Any]) -> Sequence[Row]:
        try:
            await connection.execute(self._begin(self._limits.max_read_seconds))
            rows = await _Session(connection).fetch(sql, values)
            await connection.execute("COMMIT")
        except BaseException:
            connection.terminate()
            raise
        return rows

    @asynccontextmanager
    async def transaction(self) -> AsyncGenerator[Transaction]:
        async with self._writers.lend() as connection:
            committing, seconds = False, self._limits.max_lock_seconds
            try:
                # The timeout frees the organization's lock if this process vanishes without closing its socket.
                await connection.execute(f"{self._begin(WRITE_STATEMENT_SECONDS)}{_IDLE_LIMIT} '60s'", timeout=seconds)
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
            await connection.execute(self._begin(WRITE_STATEMENT_SECONDS, "REPEATABLE READ READ ONLY"))
            yield _Session(connection)

    @asynccontextmanager
    async def migration_lock(self) -> AsyncGenerator[None]:
        async with self._private(CONNECT_SECONDS) as connection:
            await self._inspect(connection)
            # The lock is a transaction's, which a pooler cannot part from its holder. Those who wait hold nothing.
            while True:
                await connection.execute(f"{self._begin(CONNECT_SECONDS)}{_IDLE_LIMIT} 0")
                if await connection.fetchval(f"SELECT pg_try_advisory_xact_lock({MIGRATION_LOCK})"):
                    break
                await connection.execute("ROLLBACK")
                await asyncio.sleep(0.05)
            yield
            await connection.execute("ROLLBACK")

    async def _inspect(self, connection: Connection) -> None:
        ((pid, encoding),) = await connection.fetch("SELECT pg_backend_pid(), current_setting('server_encoding')")
        if encoding != "UTF8":
            raise Refusal(Code.UNAVAILABLE, f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")
        # A pooler greets its clients with a process id of its own making.
        has_pooler = pid != connection.get_server_pid()
        if has_pooler and self._is_promised_sessions:
            async with self._private(CONNECT_SECONDS) as other:
                theirs, ours = [await one.fetchval("SELECT pg_backend_pid()") for one in (other, connection)]
            if theirs == pid or ours != pid:
                raise bad_url("It says pool_mode=session, but the pooler shares its sessions. Remove that option.")
        self._is_pooled = has_pooler and not self._is_promised_sessions

    async def announcements(self) -> AsyncIterator[int]:
        if self._is_pooled:
            await asyncio.Future[None]()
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
