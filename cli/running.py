"""What the commands share: opening the database, progress bars and the `--org` option."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..db.database import Database, open_database
from ..server.memory import collect_seldom
from ..server.settings import load_settings

T = TypeVar("T")
OrgOption = Annotated[str, typer.Option("--org", metavar="NAME", help="The organization.")]


def progress_bars() -> Progress:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


def with_database(work: Callable[[Database], Awaitable[T]], *, is_bulk: bool = False) -> T:
    """Open and migrate the configured database, and run `work` on it in a new event loop.

    `is_bulk` tunes the garbage collector and the database connection for writing many rows.
    """
    settings = load_settings()
    if is_bulk:
        collect_seldom()

    async def run() -> T:
        async with open_database(settings.database_url, settings, is_bulk=is_bulk) as database:
            return await work(database)

    return asyncio.run(run())
