"""What Strawberry's and Tortoise's own guides teach works in this schema, on every transport."""

import asyncio
from collections.abc import AsyncGenerator
from datetime import UTC, datetime

import pytest
import strawberry
from capped import WITH_BODIES, ask
from harness import Server
from statement_log import statement_log
from strawberry.extensions import MaxTokensLimiter, QueryDepthLimiter, SchemaExtension
from strawberry.permission import BasePermission, PermissionExtension
from strawberry.types import get_object_definition
from streams import TRANSPORTS, subscribe
from tasktrail.db import models
from tasktrail.resolvers.context import Context, Info
from tasktrail.resolvers.root import TaskSchema
from tasktrail.schema.scalars import DateTime
from tasktrail.schema.tasks import Task
from tasktrail.server.auth import Credentials


class IsKey(BasePermission):
    message = "Only a key may see this."

    def has_permission(self, source, info, **arguments):
        return info.context.caller.is_whole_key


class IsNotSecret(BasePermission):
    error_extensions = {"code": "SECRET"}  # noqa: RUF012

    def has_permission(self, source, info, **arguments):
        return source.type != "secret"


@strawberry.input
class Window:
    stage: str
    most: strawberry.Maybe[int]


@strawberry.field(permission_classes=[IsKey])
async def tasks_at(info: Info, window: Window) -> list[Task] | None:
    tasks = models.Task.filter(org=info.context.caller.scope.org, stage=window.stage).order_by("number")
    return await (tasks.limit(window.most.value) if window.most else tasks)


@strawberry.field
def new_year() -> DateTime:
    return datetime(2027, 1, 1, tzinfo=UTC)


@strawberry.field
def broken() -> int | None:
    raise ValueError("a detail of the server")


@strawberry.subscription(permission_classes=[IsKey])
async def task_counts(info: Info) -> AsyncGenerator[int, None]:
    for status in ("PENDING", "FAILED"):
        yield await models.Task.filter(org=info.context.caller.scope.org, status=status).count()


@strawberry.type
class MoreOfTask:
    @strawberry.field
    def shout(self) -> str:
        return f"{self.text.upper()} ({self.status})"


def extended_schema(**options):
    """Task has the further method only while this schema is being built."""
    definition = get_object_definition(Task)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(definition, "fields", [*definition.fields, *get_object_definition(MoreOfTask).fields])
        return TaskSchema(queries=[tasks_at, new_year, broken], subscriptions=[task_counts], **options)


class FieldCounter(SchemaExtension):
    def on_operation(self):
        self.fields = 0
        yield

    def resolve(self, resolve, root, info, *arguments, **options):
        self.fields += 1
        return resolve(root, info, *arguments, **options)

    def get_results(self):
        return {"fields": self.fields}


@pytest.fixture(scope="module")
def extended(server):
    with Server(server.database_url, schema=extended_schema()) as running:
        yield running


@pytest.fixture(scope="module")
def filled(extended):
    api = extended.new_org()
    tasks = [
        {"id": f"t{n}", "stage": "s", "text": "né", "credits": n, "input": {"n": n}, "tags": "x"} for n in range(3)
    ]
    api.create_batch(id="b", userId="u1", tasks=tasks)
    api.create({"id": "child", "parentId": "t0", "type": "secret", "createdAt": "2026-01-01T00:00:00Z"})
    extended.new_org().create({"stage": "s"})
    return api


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_a_resolver_awaits_a_queryset_and_its_models_are_whole_tasks(filled, transport):
    fields = "id isTerminal isHeartbeat text credits input tags batch { id } children { nodes { createdAt } }"
    reply = ask(transport, filled, f'{{ tasksAt(window: {{stage: "s", most: 2}}) {{ {fields} }} }}')
    assert reply == {"data": {"tasksAt": [filled.task(name, fields) for name in ("t0", "t1")]}}
    assert reply["data"]["tasksAt"][0]["children"]["nodes"] == [{"createdAt": "2026-01-01T00:00:00.000000Z"}]


def test_the_relations_of_such_tasks_take_one_statement_each(extended, filled):
    with statement_log(extended) as log:
        tasks = filled.one('{ tasksAt(window: {stage: "s"}) { batch { id } children { totalCount } } }')
    assert [task["children"]["totalCount"] for task in tasks] == [1, 0, 0]
    assert len(log) == 3


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_a_method_on_task_gets_a_model_instance(filled, transport):
    reply = ask(transport, filled, '{ batch(id: "b") { tasks(first: 1) { nodes { shout } } } newYear }')
    batch = {"tasks": {"nodes": [{"shout": "NÉ (PENDING)"}]}}
    assert reply == {"data": {"batch": batch, "newYear": "2027-01-01T00:00:00.000000Z"}}


def test_a_method_on_task_works_in_a_payload_and_an_event(filled):
    created = filled.one('mutation { createTask(input: {id: "new", text: "a"}) { task { shout } } }')
    with subscribe("socket", filled, 'subscription { task(id: "new") { shout } }') as stream:
        assert created["task"] == stream.one() == {"shout": "A (PENDING)"}


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_a_permission_class_denies_a_root_field(filled, transport):
    reply = ask(transport, filled.token(userId="u1"), '{ tasksAt(window: {stage: "s"}) { id } }')
    (error,) = reply["errors"]
    assert reply["data"] == {"tasksAt": None}
    assert (error["message"], error["path"], error["extensions"]) == (IsKey.message, ["tasksAt"], {"code": "FORBIDDEN"})


@pytest.mark.parametrize("transport", WITH_BODIES)
@pytest.mark.parametrize("name", ["stage", "input", "parent"])
def test_a_permission_class_denies_a_stored_field_by_its_row(server, filled, transport, name, monkeypatch):
    (field,) = [field for field in get_object_definition(Task).fields if field.python_name == name]
    monkeypatch.setattr(field, "extensions", [PermissionExtension([IsNotSecret()], use_directives=False)])
    selection = "parent { id }" if name == "parent" else name
    with Server(server.database_url) as guarded:
        query = f'{{ tasks(filter: {{ids: ["t1", "child"]}}) {{ nodes {{ {selection} }} }} }}'
        reply = ask(transport, filled.like(server=guarded), query)
    assert reply["data"]["tasks"]["nodes"] == [filled.like(server=server).task("t1", selection), {name: None}]
    errors = [(error["path"], error["extensions"]["code"]) for error in reply["errors"]]
    assert errors == [(["tasks", "nodes", 1, name], "SECRET")]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_subscription_awaits_querysets_behind_a_permission_class(extended, transport):
    api = extended.new_org()
    api.create({}, {}, {"status": "FAILED"})
    with subscribe(transport, api, "subscription { taskCounts }") as stream:
        assert stream.rest() == [{"data": {"taskCounts": 2}}, {"data": {"taskCounts": 1}}]
    with subscribe(transport, api.token(userId="u1"), "subscription { taskCounts }") as stream:
        assert stream.error() == {"code": "FORBIDDEN", "message": IsKey.message}


def test_an_ordinary_field_needs_a_credential_and_its_exception_is_masked(filled):
    assert filled.like(key="wrong").error("{ newYear }")["code"] == "UNAUTHENTICATED"
    error = filled.error("{ broken }")
    assert error["code"] == "INTERNAL" and "detail" not in error["message"]


@pytest.fixture(scope="module")
def observed(server, filled):
    extensions = [FieldCounter, lambda: QueryDepthLimiter(max_depth=2), lambda: MaxTokensLimiter(max_token_count=40)]
    with Server(server.database_url, schema=TaskSchema(extensions=extensions)) as running:
        yield filled.like(server=running)


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_a_schema_extension_sees_every_field_of_a_repeated_request(observed, transport):
    for _ in range(2):
        reply = ask(transport, observed, '{ task(id: "t0") { id batch { id } } }')
        assert reply == {"data": {"task": {"id": "t0", "batch": {"id": "b"}}}, "extensions": {"fields": 4}}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_schema_extension_sees_a_subscription(observed, transport):
    with subscribe(transport, observed, 'subscription { task(id: "t0") { id } }') as stream:
        assert stream.reply() == {"data": {"task": {"id": "t0"}}, "extensions": {"fields": 2}}


@pytest.mark.parametrize("transport", WITH_BODIES)
@pytest.mark.parametrize(
    ("query", "words"),
    [('{ task(id: "t0") { parent { parent { id } } } }', "depth"), ("{ " + "__typename " * 50 + "}", "40 tokens")],
    ids=["validation", "parsing"],
)
def test_strawberrys_own_limiters_refuse(observed, transport, query, words):
    reply = ask(transport, observed, query)
    (error,) = reply["errors"]
    assert "data" not in reply and error["extensions"]["code"] == "BAD_INPUT" and words in error["message"]


def test_the_schema_executes_without_a_transport(extended, filled):
    app = extended.app
    query = """query($stage: String!) {
        taskChangeCursor tasksAt(window: {stage: $stage, most: 1}) { shout }
        task(id: "child") { parent { credits batch { tasks { totalCount } } } } node(id: "b") { __typename } }"""

    async def execute(query, **variables):
        caller = await app.operations.authenticator.caller(Credentials(f"Bearer {filled.key}"))
        result = await app.schema.execute(query, variables, Context(app.database, app.hub, caller))
        assert result.errors is None
        return result.data

    data = extended.run(execute(query, stage="s"))
    assert data == filled.data(query, stage="s")
    assert data["task"] == {"parent": {"credits": 0, "batch": {"tasks": {"totalCount": 3}}}}
    written = extended.run(asyncio.wait_for(execute('mutation { createTask(input: {id: "x"}) { changed } }'), 15))
    assert written == {"createTask": {"changed": True}} and filled.task("x", "version") == {"version": 1}
