"""An open database: its engine, statements, shared reads and writer."""

from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, asynccontextmanager
from copy import copy
from pathlib import Path

from .engines.base import Engine, Source, cause_of
from .engines.migrate import migrate
from .engines.postgres import PostgresEngine
from .engines.sqlite import SqliteEngine
from .engines.urls import POSTGRES_SCHEMES, bad_url, without_secrets
from .errors import Code, Refusal
from .limits import Limits
from .sql.coalescing import SharedReads
from .sql.statements import Statements
from .times import Clock, system_clock
from .writes.writer import Writer


class Database:
    def __init__(self, engine: Engine, statements: Statements, limits: Limits, clock: Clock) -> None:
        self.engine = engine
        self.statements = statements
        self.limits = limits
        self.clock = clock
        self.writer = Writer(engine, statements, limits, clock)
        # Where callers' reads go.
        self.source: Source = engine
        self.shared = SharedReads(engine, statements)

    def reading_from(self, source: Source) -> "Database":
        """The same database, with callers' reads passed through `source`."""
        other = copy(self)
        other.source, other.shared = source, SharedReads(source, self.statements)
        return other

    def querysets(self) -> AbstractContextManager[object]:
        """Within the block, Tortoise's querysets use this database."""
        # A context remembers what it replaced, so each task enters a copy of its own.
        return copy(self.statements.orm)

    async def check(self) -> None:
        """Raises unless a table can be read."""
        await self.engine.fetch("SELECT max(number) FROM organization")

    async def pending_callbacks(self) -> int:
        return (await self.engine.fetch("SELECT count(*) AS pending FROM outbox"))[0]["pending"]


def _engine(url: str, limits: Limits, read_connections: int, is_bulk: bool) -> Engine:
    if url.startswith(POSTGRES_SCHEMES):
        return PostgresEngine(url, limits, read_connections)
    path = url.removeprefix("sqlite:///")
    if path in (url, "", ":memory:"):
        raise bad_url("Expected sqlite:///relative/file.db, sqlite:////absolute/file.db or a postgresql:// URL.")
    if "?" in path:
        raise bad_url("A SQLite URL is a file's path, and takes no options.")
    return SqliteEngine(Path(path).expanduser().resolve(), limits, is_bulk)


@asynccontextmanager
async def open_database(
    url: str, limits: Limits, clock: Clock = system_clock, read_connections: int = 16, *, is_bulk: bool = False
) -> AsyncGenerator[Database]:
    """Connect and migrate. Leaving the block finishes the writes that were submitted.

    `is_bulk` spends memory and disk on the rate of writes.
    """
    engine: Engine | None = None
    try:
        try:
            engine = _engine(url, limits, read_connections, is_bulk)
            context = await migrate(engine)
        except Exception as error:
            if isinstance(error, Refusal) and error.__cause__ is None:
                raise
            reason = f"Cannot open the database {without_secrets(url)}: {cause_of(error)}"
            raise Refusal(Code.UNAVAILABLE, reason) from None
        database = Database(engine, Statements(context, engine.dialect), limits, clock)
        try:
            yield database
        finally:
            await database.writer.drain()
    finally:
        if engine is not None:
            await engine.close()
