"""An open database: its engine, statements, shared reads and writer."""

import re
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path

from .engine import Engine
from .errors import Code, Refusal
from .limits import Limits
from .migrate import migrate
from .postgres import PostgresEngine
from .shared import SharedReads
from .sqlite import SqliteEngine
from .statements import Statements
from .times import Clock, system_clock
from .writer import Writer


class Database:
    def __init__(self, engine: Engine, statements: Statements, limits: Limits, clock: Clock) -> None:
        self.engine = engine
        self.statements = statements
        self.limits = limits
        self.clock = clock
        self.shared = SharedReads(engine, statements)
        self.writer = Writer(engine, statements, limits, clock)


def _engine(url: str, limits: Limits, read_connections: int) -> Engine:
    if url.startswith(("postgres://", "postgresql://")):
        return PostgresEngine(url, limits, read_connections)
    path = url.removeprefix("sqlite:///")
    if path in (url, "", ":memory:"):
        reason = "Expected sqlite:///relative/file.db, sqlite:////absolute/file.db or a postgresql:// URL."
        raise Refusal(Code.BAD_INPUT, reason, "TASKTRAIL_DATABASE_URL")
    return SqliteEngine(Path(path).expanduser().resolve(), limits)


def without_secrets(url: str) -> str:
    return re.sub(r"(?<=://).*@", "", url).partition("?")[0]


@asynccontextmanager
async def open_database(
    url: str, limits: Limits, clock: Clock = system_clock, read_connections: int = 16
) -> AsyncGenerator[Database]:
    """Connect and migrate. Leaving the block finishes the writes that were submitted."""
    engine: Engine | None = None
    try:
        try:
            engine = _engine(url, limits, read_connections)
            context = await migrate(engine)
        except Exception as error:
            if isinstance(error, Refusal) and error.__cause__ is None:
                raise
            cause = error.__cause__ if isinstance(error, Refusal) else error
            reason = f"Cannot open the database {without_secrets(url)}: {str(cause) or type(cause).__name__}"
            raise Refusal(Code.UNAVAILABLE, reason) from None
        database = Database(engine, Statements(context, engine.dialect), limits, clock)
        try:
            yield database
        finally:
            await database.writer.drain()
    finally:
        if engine is not None:
            await engine.close()
