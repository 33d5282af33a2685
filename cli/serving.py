"""The `serve`, `schema` and `migrate` commands."""

from typing import Annotated

import typer
import uvicorn

from ..db.database import Database, without_secrets
from ..server.settings import load_settings
from .running import with_database

commands = typer.Typer()


async def _nothing(_database: Database) -> None:
    """Opening a database migrates it."""


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(ge=0, le=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(ge=1, help="How many processes serve.")] = 1,
) -> None:
    """Serve the API at /graphql."""
    with_database(_nothing)
    uvicorn.run(
        "tasktrail.server.app:create_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        server_header=False,
        proxy_headers=False,
    )


@commands.command()
def schema() -> None:
    """Print the subgraph's schema."""
    # The other commands need no Strawberry, and start sooner without it.
    from ..resolvers.root import TaskSchema

    settings = load_settings()
    print(TaskSchema(relay_node=settings.relay_node, user_entity=settings.user_entity))


@commands.command()
def migrate() -> None:
    """Bring the database up to date. Every command that uses it does so too."""
    with_database(_nothing)
    print(f"{without_secrets(load_settings().database_url)} is up to date.")
