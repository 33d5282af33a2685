"""With and without the shortcuts around graphql-core, every operation has the same reply."""

import json
import re
from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest
from graphql import build_client_schema, get_introspection_query
from harness import Server
from random_operations import Writer
from tasktrail.server.execution import binding, inputs, plans

# Stored values that no write would leave: a null where the schema forbids one, or a value that cannot be decoded.
DAMAGE = {
    "odd0": "tags = 'null'",
    "odd1": "history = '[[null, null, 1]]'",
    "odd2": "callback_attempts = NULL",
    "odd3": "history = 'x', tags = '[null]'",
}


@pytest.fixture(scope="module")
def rig(new_database):
    """A server whose clock stands still, and a count of what runs in it."""
    calls = Counter()

    def counted(name, function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            calls[name(*arguments) if callable(name) else name] += 1
            return result

        return call

    compile_completer, resolver_of = plans.compile_completer, plans.resolver_of
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plans, "compile_completer", lambda *given: counted("generated", compile_completer(*given)))
        patch.setattr(plans, "resolver_of", lambda field: counted(lambda call: call.selected, resolver_of(field)))
        patch.setattr(binding, "_replay", counted("stock", binding._replay))
        patch.setattr(inputs, "get_variable_values", counted("stock inputs", inputs.get_variable_values))
        patch.setattr(inputs, "get_argument_values", counted("stock inputs", inputs.get_argument_values))
        server = Server(new_database(), user_entity=True)
        server.app._clock = lambda: 1_800_000_000_000_000
        with server:
            schema = build_client_schema(server.new_org().data(get_introspection_query()))
            yield SimpleNamespace(server=server, calls=calls, schema=schema)


def filled_org(server):
    api, common = server.new_org(), {"userId": "u1", "type": "video", "text": 'a "video" é', "tags": ["u1", "video"]}
    api.create(
        {"id": "root", "status": "PROCESSING", "progress": 0.5, "input": {"n": 10**30}, "key": "shared", **common}
    )
    api.create({"id": "child", "parentId": "root", "status": "FAILED", "credits": 1.25, "output": "bare", **common})
    api.create({"id": "grandchild", "parentId": "child"}, {"id": "beat", "isHeartbeat": True})
    members = [{"id": f"member{n}", "parentId": "root", "requestId": str(n), "credits": n} for n in range(2)]
    api.create_batch(id="batch", name="video", userId="u1", metadata=[1], tasks=members, open=True)
    api.create_batch(id="done", tasks=[{"id": "7", "status": "COMPLETED"}])
    return api


def compare(rig, kind, seed, count, clients, favoured=()):
    """Runs each operation for the first client with shortcuts and for the second without, and tallies the outcomes."""
    random, tally = Random(seed), Counter()
    for _ in range(count):
        writer = Writer(random, rig.schema, favoured)
        query, replies, runs = writer.operation(kind), [], []
        for api, takes_shortcuts in zip(clients, (True, False), strict=True):
            rig.server.app.operations.takes_shortcuts = takes_shortcuts
            rig.calls.clear()
            replies.append(api.reply(query, **writer.variables))
            runs.append(rig.calls.copy())
        # As text, so that the order of keys and the difference between 1 and true count too.
        quick, stock = (re.sub(r'(id"?:? "?)[0-9a-f]{16}', r"\1", json.dumps(reply)) for reply in replies)
        assert quick == stock, (query, writer.variables)
        roots = [{root.key: times for root, times in run.items() if not isinstance(root, str)} for run in runs]
        assert roots[0] == roots[1] and set(roots[0].values()) <= {1}, "Each resolver runs once."
        assert not runs[1]["generated"] and runs[1]["stock inputs"] + ("data" not in replies[1])
        codes = {error["extensions"]["code"] for error in replies[0].get("errors", ())}
        if "data" not in replies[0]:
            assert not roots[0] and "INTERNAL" not in codes, (query, writer.variables)
            tally["not run"] += 1
        elif codes:
            tally["damaged" if "INTERNAL" in codes else "refused"] += 1
        else:
            assert (runs[0]["generated"], runs[0]["stock"], runs[0]["stock inputs"]) == (1, 0, 0), query
            assert bool(runs[1]["stock"]) == bool(roots[1])
            tally["answered"] += 1
        tally["several roots"] += len(roots[0]) > 1
    return tally


def test_random_queries_have_the_same_replies(rig):
    api = filled_org(rig.server)
    tally = compare(rig, "query", 1, 110, (api, api))
    assert tally["answered"] > 50 and min(tally["not run"], tally["refused"], tally["several roots"]) > 5, tally
    assert not tally["damaged"]


def test_random_queries_of_a_token_have_the_same_replies(rig):
    token = filled_org(rig.server).token(userId="u1")
    tally = compare(rig, "query", 2, 30, (token, token))
    assert tally["answered"] > 10 and not tally["damaged"], tally


def test_random_mutations_have_the_same_replies(rig):
    tally = compare(rig, "mutation", 3, 70, (filled_org(rig.server), filled_org(rig.server)))
    assert min(tally["answered"], tally["refused"]) > 10 and min(tally["not run"], tally["several roots"]) > 3, tally
    assert not tally["damaged"]


async def damage(database):
    async with database.engine.transaction() as transaction:
        for task_id, change in DAMAGE.items():
            await transaction.fetch(f"UPDATE task SET {change} WHERE id = $1", (task_id,))


@pytest.fixture(scope="module")
def damaged(rig):
    api = filled_org(rig.server)
    api.create(*({"id": name, "parentId": "root", "callbackUrl": "http://127.0.0.1:9/never-sent"} for name in DAMAGE))
    rig.server.run(damage(rig.server.app.database))
    return api


def test_random_queries_of_damaged_rows_have_the_same_replies(rig, damaged):
    tally = compare(rig, "query", 4, 40, (damaged, damaged), ["tasks", "task", "nodes", "tags", "history", "callback"])
    assert tally["damaged"] > 4, tally


def test_a_forbidden_null_spreads_only_to_the_nearest_field_that_can_be_null(rig, damaged):
    rig.server.app.operations.takes_shortcuts = True
    rig.calls.clear()
    reply = damaged.reply("""{ a: task(id: "odd0") { tags } b: task(id: "odd1") { history { status } }
        c: task(id: "odd2") { id callback { attempts } parent { id } } d: task(id: "odd3") { history { at } } }""")
    assert reply["data"] == {
        "a": None,
        "b": None,
        "c": {"id": "odd2", "callback": None, "parent": {"id": "root"}},
        "d": None,
    }
    paths = [["a", "tags"], ["b", "history", 0, "status"], ["c", "callback", "attempts"], ["d", "history"]]
    assert [(error["path"], error["extensions"]["code"]) for error in reply["errors"]] == [
        (one, "INTERNAL") for one in paths
    ]
    assert [times for root, times in rig.calls.items() if not isinstance(root, str)] == [1] * 4


def test_aliases_are_only_keys_in_generated_code(api):
    api.create({"id": "a"})
    names = ["row", "context", "value", "null", "None", "f1", "lambda", "weight", "__class__"]
    assert api.task("a", " ".join(f"{name}: id" for name in names)) == dict.fromkeys(names, "a")


def test_a_plan_is_not_reused_for_other_values_of_a_switch(api):
    api.create({"id": "a"})
    query = 'query($on: Boolean = true) { task(id: "a") { id @skip(if: $on) ... @include(if: $on) { version } } }'
    assert [api.one(query), api.one(query, on=False), api.one(query, on=True)] == [
        {"version": 1},
        {"id": "a"},
        {"version": 1},
    ]
    assert api.error(query, on=None)["code"] == "BAD_INPUT"


def test_introspection_goes_with_data_and_an_empty_selection_is_no_fault(api):
    api.create({"id": "a"}, {"id": "b", "parentId": "a"})
    answer = api.data('{ __type(name: "Task") { name } task(id: "b") { parent { children { totalCount } } } }')
    assert answer == {"__type": {"name": "Task"}, "task": {"parent": {"children": {"totalCount": 1}}}}
    for query in ["{ tasks { nodes {} } }", '{ node(id: "a") {} }', "{ tasks {} }", "{ taskStats {} }"]:
        assert {error["extensions"]["code"] for error in api.reply(query).get("errors", ())} <= {"BAD_INPUT"}
