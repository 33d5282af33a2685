"""The ASGI application."""

import asyncio
import gc
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ..db.database import Database, open_database
from ..db.hub import Hub
from ..db.times import Clock, system_clock
from ..resolvers.root import TaskSchema
from .http import HttpEndpoint
from .operations import Operations
from .settings import Settings, load_settings

GRAPHQL_PATH = "/graphql"


class Application:
    """The attributes declared here exist from start-up to shutdown."""

    database: Database
    hub: Hub
    operations: Operations
    _http: HttpEndpoint

    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        self.settings = settings
        self._clock = clock
        self._starlette = Starlette(routes=self._routes(), lifespan=self._lifespan)

    def _routes(self) -> list[Route]:
        return []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Nearly every request is this one, and it needs nothing of the router or its middleware.
        if scope["type"] == "http" and scope["path"] == GRAPHQL_PATH and scope["method"] == "POST":
            await self._http(scope, receive, send)
        else:
            await self._starlette(scope, receive, send)

    @asynccontextmanager
    async def _lifespan(self, _app: Starlette) -> AsyncGenerator[None]:
        settings = self.settings
        schema = TaskSchema(relay_node=settings.relay_node, user_entity=settings.user_entity)
        async with open_database(settings.database_url, settings, self._clock, settings.read_connections) as database:
            self.database = database
            self.hub = Hub(database)
            self.operations = Operations(schema, database, self.hub)
            self._http = HttpEndpoint(self.operations, settings.public_url)
            background = [asyncio.create_task(self.hub.run())]
            try:
                yield
            finally:
                for task in background:
                    task.cancel()
                await asyncio.wait(background)


def create_app() -> Application:
    """The application of one server process, set up from the environment."""
    # Rows and replies are many short-lived containers without cycles, which the default thresholds keep scanning.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    return Application(load_settings())
