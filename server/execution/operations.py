"""Running operations. Every transport comes through here, and so shares one path for access, limits and errors."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple, cast

import orjson
from graphql import ExecutionResult, execute  # pyright: ignore[reportUnknownVariableType]

from ...db.database import Database
from ...db.errors import Code, Refusal
from ...db.feed.watchers import Hub
from ...db.limits import MIB
from ...db.sql.response_budget import too_large
from ...resolvers.caller import Caller
from ...resolvers.context import Context, Services, new_call
from ...resolvers.root import TaskSchema
from ...resolvers.selections import Selected
from ...resolvers.subscriptions import holder_of
from ..auth import Authenticator, Credentials
from ..telemetry.notes import note_fields
from .admission import Admission
from .binding import bind
from .capacity import SMALL_BYTES, Capacity, Quota, Reservation
from .errors import Reply, failure, field_error
from .inputs import Values
from .persisted import PersistedQueries
from .plans import Operation, Plan, Plans
from .rates import RequestRates

# Introspection that aliases make larger than this, far more than tools ask for, needs a credential.
ANONYMOUS_OUTLINE = 4 * MIB
LONG_AT_ONCE = 8


class Request(NamedTuple):
    query: str
    variables: Values
    operation_name: str | None
    credentials: Credentials
    # Links in the reply start with this.
    base_url: str
    reservation: Reservation


class Operations:
    def __init__(self, schema: TaskSchema, database: Database, hub: Hub) -> None:
        self.limits = database.limits
        self.authenticator = Authenticator(database)
        self.capacity = Capacity(database)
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

    async def admit(self, credentials: Credentials, reservation: Reservation, size: int) -> None:
        """Before a request that is larger than just anyone may send is read or parsed."""
        if reservation.quota is None:
            reservation.quota = self._quota_of(await self.authenticator.caller(credentials))
        reservation.take(size - reservation.size)

    def _quota_of(self, caller: Caller) -> Quota:
        return self.capacity.quota(caller.chosen_scope and caller.chosen_scope.org)

    async def execute(self, request: Request) -> Reply:
        """The reply to a query or mutation. What it holds is the transport's to give back."""
        admission = None
        try:
            operation = self.operation(request)
            if operation.kind == "subscription":
                reason = "A subscription needs a WebSocket (graphql-transport-ws) or `Accept: text/event-stream`."
                raise Refusal(Code.BAD_INPUT, reason)
            plan, context, admission = await self._prepare(request, operation)
            if admission.is_long:
                await admission.wait()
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
                # A long operation's last reads must not use up their patience behind its own first ones.
                step = LONG_AT_ONCE if admission.is_long else len(resolvers)
                rest = [resolvers[at : at + step] for at in range(first, len(resolvers), step)]
                for stage in (resolvers[:first], *rest):
                    await asyncio.gather(*[_resolve(context, root, resolver) for root, resolver in stage])
            reply = self._complete(request, operation, plan, context)
            if context.has_failed:
                # An error's traceback leads back to the context, and would keep its rows until a collection.
                context.outcomes.clear()
                context.related.clear()
            return reply
        except Exception as error:
            return failure(error)
        finally:
            if admission:
                admission.end()

    async def _events(self, request: Request) -> AsyncGenerator[bytes]:
        operation, reservation = self.operation(request), request.reservation
        plan, context, admission = await self._prepare(request, operation)
        root, resolver = plan.resolvers[0]
        own = reservation.size
        try:
            async with aclosing(resolver(new_call(context, root), **context.arguments[root])) as events:
                async for event in events:
                    await context.confirm()
                    context.outcomes[root.key] = event
                    body = self.encode(self._complete(request, operation, plan, context))
                    if len(body) > SMALL_BYTES:
                        reservation.take(own + len(body) - reservation.size)
                    yield body
                    if reservation.size != own:
                        reservation.resize(own)
                    context.budget = context.budget and admission.budget()
        finally:
            admission.end()

    async def encoded_stream(self, request: Request) -> AsyncGenerator[tuple[bytes, Reply | None]]:
        """Any operation's replies as JSON. One without `data` ends the stream, and comes with itself to look into."""
        try:
            if self.operation(request).kind != "subscription":
                yield _with_refusal(self.encode(await self.execute(request), request.reservation))
                return
            async with aclosing(self._events(request)) as events:
                async for body in events:
                    yield (reply := _with_refusal(body))
                    # A reply that is too large has become a refusal, and going on would leave a gap.
                    if reply[1]:
                        return
        except Exception as error:
            yield _with_refusal(self.encode(failure(error)))

    def encode(self, reply: Reply, reservation: Reservation | None = None) -> bytes:
        body = orjson.dumps(reply)
        # Sizes were checked as they are stored, and the escapes of some text were not counted.
        if len(body) > self.limits.max_response_bytes:
            return orjson.dumps(failure(too_large(self.limits)))
        if len(body) > SMALL_BYTES and reservation:
            reservation.resize(max(reservation.size, len(body)))
        return body

    async def _prepare(self, request: Request, operation: Operation) -> tuple[Plan, Context, Admission]:
        quickly, reservation = self.takes_shortcuts, request.reservation
        variables = (operation.variables.quickly if quickly else operation.variables.fully)(request.variables)
        plan = self._plans.plan(operation, variables)
        note_fields(plan.roots)
        repeated = plan.repeated_bytes(request.variables) if plan.repeated else 0
        arguments = {field: (one.quickly if quickly else one.fully)(variables) for field, one in plan.arguments}
        context = Context(self._services, plan.roots, arguments, request.base_url)
        if plan.needs_caller:
            caller = context.caller = await self.authenticator.caller(request.credentials)
            if caller.expires_at is not None:
                self._rates.count(holder_of(caller))
            context.confirm = partial(self._confirm, request.credentials)
            quota = reservation.quota = reservation.quota or self._quota_of(caller)
        else:
            quota = reservation.quota = reservation.quota or self.capacity.quota(None)
        estimate = plan.cost.check(arguments)
        if not plan.needs_caller:
            if estimate.outline > ANONYMOUS_OUTLINE:
                await self.authenticator.caller(request.credentials)
            reservation.take(estimate.outline)
        if repeated:
            reservation.take(repeated)
        return plan, context, Admission(self.capacity, quota, reservation, plan, estimate, context)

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


def _with_refusal(body: bytes) -> tuple[bytes, Reply | None]:
    return body, orjson.loads(body) if body.startswith(b'{"errors"') else None


async def _resolve(context: Context, root: Selected, resolver: Callable[..., Any]) -> bool:
    try:
        context.outcomes[root.key] = await resolver(new_call(context, root), **context.arguments.get(root, {}))
    except Exception as error:
        context.outcomes[root.key] = error
        context.has_failed = True
        # A refusal's frames may hold the very rows that were too large.
        for one in (error, error.__cause__):
            if isinstance(one, Refusal):
                one.__traceback__ = None
    return not context.has_failed
