"""Bringing a database up to date."""

from typing import Any

from tortoise.migrations.executor import MigrationExecutor

from ..errors import Code, Refusal
from .base import Engine
from .progress import reporting
from .querysets import APP, CONNECTION, Using, context_of

_APPS: dict[str, Any] = {APP: {"migrations": "tasktrail.db.migrations", "default_connection": CONNECTION}}


async def migrate(engine: Engine) -> None:
    """Apply the pending migrations, one process at a time."""
    async with engine.migration_lock():
        client = engine.migration_client()
        with Using(context_of(client)):
            try:
                executor = MigrationExecutor(client, _APPS)
                # Tortoise would read a failure to connect as a database with no migrations.
                await client.execute_query("SELECT 1")  # pyright: ignore[reportUnknownMemberType]
                pending = await executor.plan()
                unknown = executor.loader.applied_migrations - executor.loader.disk_migrations.keys()
                if unknown:
                    name = min(key.name for key in unknown)
                    reason = f"A newer tasktrail wrote this database (migration {name}). Upgrade tasktrail to open it."
                    raise Refusal(Code.CONFLICT, reason)
                if pending:
                    async with reporting(is_new=not executor.loader.applied_migrations):
                        await executor.migrate()
            finally:
                await client.close()
