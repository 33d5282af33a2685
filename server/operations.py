"""Running operations. Every transport comes through here, and so shares one path for access, limits and errors."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple, cast

import orjson
from graphql import ExecutionResult, execute  # pyright: ignore[reportUnknownVariableType]

from ..db.database import Database
from ..db.errors import Code, Refusal
from ..db.hub import Hub
from ..db.projections import Allowance, too_large
from ..resolvers.context import Context, Services, new_call
from ..resolvers.root import TaskSchema
from ..resolvers.selections import Selected
from ..resolvers.watching import holder_of
from .auth import Authenticator, Credentials
from .binding import bind
from .errors import Reply, failure, field_error
from .inputs import Values
from .notes import note_fields
from .persisted import PersistedQueries
from .plans import Operation, Plan, Plans
from .rates import RequestRates


class Request(NamedTuple):
    query: str
    variables: Values
    operation_name: str | None
    credentials: Credentials
    # Links in the reply start with this.
    base_url: str


class Operations:
    def __init__(self, schema: TaskSchema, database: Database, hub: Hub) -> None:
        self.limits = database.limits
        self.authenticator = Authenticator(database)
        self.persisted = PersistedQueries(self.limits)
        # Once set, streams and waits end within a second.
        self.is_stopping = False
        # Off, graphql-core alone coerces inputs and completes values. The answers must be the same.
        self.takes_shortcuts = True
        self._services = Services(database, hub, str(schema))
        self._rates = RequestRates(self.limits.max_token_requests_per_minute, database.clock)
        self._schema = bind(schema)
        self._plans = Plans(self._schema, self.limits)

    def operation(self, request: Request) -> Operation:
        """Raises what `failure` can answer, if the request's text is not valid."""
        return self._plans.operation(request.query, request.operation_name)

    def kind(self, request: Request) -> str | None:
        """query, mutation or subscription. None where running the request would only say what is wrong with it."""
        try:
            return self.operation(request).kind
        except Exception:
            return None

    async def execute(self, request: Request) -> Reply:
        """The reply to a query or mutation."""
        try:
            operation = self.operation(request)
            if operation.kind == "subscription":
                reason = "A subscription needs a WebSocket (graphql-transport-ws) or `Accept: text/event-stream`."
                raise Refusal(Code.BAD_INPUT, reason)
            plan, context, _ = await self._prepare(request, operation)
            resolvers = plan.resolvers
            if len(resolvers) == 1:
                await _resolve(context, *resolvers[0])
            elif operation.kind == "mutation":
                # No mutation field can be null, so the first to fail ends the operation.
                for root, resolver in resolvers:
                    if not await _resolve(context, root, resolver):
                        break
            elif resolvers:
                first = sum(root.name == "taskChangeCursor" for root, _ in resolvers)
                for stage in (resolvers[:first], resolvers[first:]):
                    await asyncio.gather(*[_resolve(context, root, resolver) for root, resolver in stage])
            return self._complete(request, operation, plan, context)
        except Exception as error:
            return failure(error)

    async def stream(self, request: Request) -> AsyncGenerator[Reply]:
        """The replies to any operation. One without `data` says why the stream did not start, or why it ends early."""
        try:
            operation = self.operation(request)
            if operation.kind != "subscription":
                yield await self.execute(request)
                return
            plan, context, new_allowance = await self._prepare(request, operation)
            root, resolver = plan.resolvers[0]
            async with aclosing(resolver(new_call(context, root), **context.arguments[root])) as events:
                async for event in events:
                    await context.confirm()
                    context.outcomes[root.key] = event
                    yield self._complete(request, operation, plan, context)
                    context.allowance = new_allowance and new_allowance()
        except Exception as error:
            yield failure(error)

    async def encoded_stream(self, request: Request) -> AsyncGenerator[tuple[bytes, Reply | None]]:
        """Each reply as JSON. One that ends the stream early comes with itself, for the transport to look into."""
        async with aclosing(self.stream(request)) as replies:
            async for reply in replies:
                body = self.encode(reply)
                # A reply that is too large has become a refusal, and going on would leave a gap.
                if body.startswith(b'{"errors"'):
                    yield body, orjson.loads(body)
                    return
                yield body, None

    def encode(self, reply: Reply) -> bytes:
        body = orjson.dumps(reply)
        # Sizes were checked as they are stored, and escapes can add to them.
        return body if len(body) <= self.limits.max_response_bytes else orjson.dumps(failure(too_large(self.limits)))

    async def _prepare(
        self, request: Request, operation: Operation
    ) -> tuple[Plan, Context, Callable[[], Allowance] | None]:
        limits, quickly = self.limits, self.takes_shortcuts
        variables = (operation.variables.quickly if quickly else operation.variables.fully)(request.variables)
        plan = self._plans.plan(operation, variables)
        note_fields(plan.roots)
        arguments = {field: (one.quickly if quickly else one.fully)(variables) for field, one in plan.arguments}
        context = Context(self._services, plan.roots, arguments, request.base_url)
        if plan.needs_caller:
            caller = context.caller = await self.authenticator.caller(request.credentials)
            if caller.expires_at is not None:
                self._rates.count(holder_of(caller))
            context.confirm = partial(self._confirm, request.credentials)
        rows, outline, stored = plan.cost.check(arguments)
        if outline + stored <= limits.max_response_bytes:
            if operation.kind == "subscription":
                fitting = min(
                    limits.max_response_bytes // (outline + stored), limits.max_operation_rows // max(rows, 1)
                )
                context.events_at_once = fitting
            return plan, context, None
        new_allowance = partial(Allowance, limits, outline, rows)
        context.allowance = new_allowance()
        return plan, context, new_allowance

    async def _confirm(self, credentials: Credentials) -> None:
        if self.is_stopping:
            raise Refusal(Code.UNAVAILABLE, "This server is stopping. Connect again, and resume from your last cursor.")
        await self.authenticator.caller(credentials)

    def _complete(self, request: Request, operation: Operation, plan: Plan, context: Context) -> Reply:
        outcomes = context.outcomes
        if plan.complete and self.takes_shortcuts and not context.has_failed:
            try:
                return {"data": plan.complete(outcomes, context)}
            except Exception:
                pass
        # Every resolver has run, and is only replayed: nothing here is awaited, and nothing runs twice.
        result = cast(
            ExecutionResult,
            execute(self._schema, operation.document, None, context, request.variables, request.operation_name),
        )
        if not result.errors:
            return {"data": result.data}
        return {"data": result.data, "errors": [field_error(error) for error in result.errors]}


async def _resolve(context: Context, root: Selected, resolver: Callable[..., Any]) -> bool:
    try:
        context.outcomes[root.key] = await resolver(new_call(context, root), **context.arguments.get(root, {}))
    except Exception as error:
        context.outcomes[root.key] = error
        context.has_failed = True
    return not context.has_failed
