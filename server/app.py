"""The ASGI application."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..db.database import Database, open_database
from ..db.errors import Refusal
from ..db.feed.watchers import Hub
from ..db.times import Clock, system_clock
from ..resolvers.root import TaskSchema
from ..resolvers.signing import OUTPUT_PATH
from .execution.operations import Operations
from .jobs import run_jobs
from .memory import collect_seldom
from .pages.batch_results import batch_output
from .pages.graphiql.page import graphiql_routes
from .pages.health import DatabaseProbe, health_response
from .settings import Settings, load_settings
from .stopping import on_stop
from .telemetry.access_log import Observer
from .telemetry.logs import configure_logs
from .telemetry.metrics import Metrics
from .telemetry.request_ids import identify
from .transports.cors import with_cors
from .transports.http import HttpEndpoint
from .transports.websocket import SocketEndpoint

logger = logging.getLogger("tasktrail")

GRAPHQL_PATH = "/graphql"


class Application:
    """The attributes declared here exist from start-up to shutdown."""

    database: Database
    hub: Hub
    operations: Operations
    _http: HttpEndpoint
    _sockets: SocketEndpoint
    _probe: DatabaseProbe

    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        self.settings = settings
        self._clock = clock
        self._metrics: Metrics | None = None
        self._observer: ASGIApp | None = None
        self._starlette = with_cors(Starlette(routes=self._routes()), settings)

    def _routes(self) -> list[BaseRoute]:
        return [
            Route("/healthz", self._health),
            Route("/readyz", self._readiness),
            Route("/metrics", self._scrape),
            Route(f"{OUTPUT_PATH}/{{link}}", self._output),
            *graphiql_routes(self.settings),
        ]

    async def _health(self, _request: Request) -> Response:
        return health_response()

    async def _readiness(self, _request: Request) -> Response:
        if self.operations.is_stopping:
            return health_response("stopping")
        return health_response("ok" if await self._probe.succeeds() else "database unavailable")

    async def _scrape(self, _request: Request) -> Response:
        if self._metrics is None:
            return PlainTextResponse("Metrics are off. Set TASKTRAIL_METRICS=true.", 404)
        return await self._metrics.response(await self._probe.succeeds())

    async def _output(self, request: Request) -> Response:
        return await batch_output(request, self.database, self.operations.authenticator)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
        else:
            await (self._observer or self._dispatch)(scope, receive, identify(scope, send))

    def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        # Nearly every request is this one, and it needs nothing of the router or its middleware.
        if scope["path"] == GRAPHQL_PATH:
            return (self._http if scope["type"] == "http" else self._sockets)(scope, receive, send)
        return self._starlette(scope, receive, send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        """Starlette's own would log a failure to start as a traceback, with its messages."""
        await receive()
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(self._running())
            except Exception as error:
                is_refusal = isinstance(error, Refusal)
                logger.error("Cannot start. %s", error if is_refusal else "", exc_info=not is_refusal)
                await send({"type": "lifespan.startup.failed"})
                return
            logger.info("Ready")
            await send({"type": "lifespan.startup.complete"})
            await receive()
        logger.info("Stopped")
        await send({"type": "lifespan.shutdown.complete"})

    def stop(self) -> None:
        """End streams and waits, so that their connections can close."""
        if not self.operations.is_stopping:
            logger.info("Stopping")
            self.operations.is_stopping = True

    @asynccontextmanager
    async def _running(self) -> AsyncGenerator[None]:
        settings = self.settings
        schema = TaskSchema(relay_node=settings.relay_node, user_entity=settings.user_entity)
        async with open_database(settings.database_url, settings, self._clock, settings.read_connections) as database:
            self.database = database
            self.hub = Hub(database)
            self.operations = Operations(schema, database, self.hub)
            self._http = HttpEndpoint(self.operations, settings)
            self._sockets = SocketEndpoint(self.operations, settings)
            self._probe = DatabaseProbe(database)
            work = [self.hub.run(), run_jobs(database, settings)]
            if settings.metrics:
                self._metrics = Metrics(database, self.hub)
                work.append(self._metrics.run())
            if settings.metrics or settings.access_log:
                self._observer = Observer(self._dispatch, self._metrics, logs=settings.access_log)
            background = [asyncio.create_task(one) for one in work]
            try:
                with on_stop(self.stop):
                    yield
            finally:
                for task in background:
                    task.cancel()
                await asyncio.wait(background)


def create_app() -> Application:
    """The application of one server process, set up from the environment."""
    collect_seldom()
    settings = load_settings()
    configure_logs(settings)
    return Application(settings)
