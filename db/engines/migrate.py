"""Bringing a database up to date."""

from typing import Any

from tortoise.context import TortoiseContext
from tortoise.migrations.executor import MigrationExecutor

from .. import migrations, models
from ..errors import Code, Refusal
from .base import Engine

APPS: dict[str, Any] = {
    "tasktrail": {
        "models": [models.__name__],
        "migrations": migrations.__name__,
        "default_connection": "default",
    }
}


async def migrate(engine: Engine) -> TortoiseContext:
    """Apply what is pending, one process at a time. Gives the context in which the models build statements."""
    context = TortoiseContext()
    async with engine.migration_lock():
        with context:
            await context.init({"connections": {"default": engine.tortoise_config}, "apps": APPS})
            client = context.db()
            try:
                executor = MigrationExecutor(client, APPS)
                # Tortoise would read a failure to connect as a database with no migrations.
                await client.execute_query("SELECT 1")  # pyright: ignore[reportUnknownMemberType]
                pending = await executor.plan()
                unknown = executor.loader.applied_migrations - executor.loader.disk_migrations.keys()
                if unknown:
                    name = min(key.name for key in unknown)
                    reason = f"A newer tasktrail wrote this database (migration {name}). Upgrade tasktrail to open it."
                    raise Refusal(Code.CONFLICT, reason)
                if pending:
                    await executor.migrate()
            finally:
                await client.close()
    return context
