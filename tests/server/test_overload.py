"""Too much at once: it is refused with a hint, everything is given back, and other organizations are served."""

import asyncio
import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
from capped import KIB, MIB, TRANSPORTS, aliases, ask, limit_named, message
from graphql import get_introspection_query
from harness import Server, eventually
from streams import open_socket, subscribe

# Too large to share a statement with another.
PAGE = "tasks(first: 40) { nodes { agentId } }"
CREATE = "mutation($text: String) { createTask(input: {text: $text}) { changed } }"
LARGE = f"{{ tasks {{ nodes {{ {aliases('text', 24)} }} }} }}"


@pytest.fixture(scope="module")
def small(server):
    limits = {"max_org_requests": 40, "max_requests": 50, "max_org_held_bytes": 16 * MIB, "max_held_bytes": 32 * MIB}
    with Server(server.database_url, **limits) as running:
        yield running


@pytest.fixture(scope="module")
def impatient(server):
    with Server(server.database_url, max_upload_seconds=0.2, max_stall_seconds=0.2, max_read_seconds=1) as running:
        yield running


def is_idle(server):
    capacity = server.app.operations.capacity
    return (capacity.requests, capacity.held, capacity.spare) == (0, 0, capacity.limits.max_held_bytes // 2)


@contextmanager
def stuck_reads(server):
    """Within the block, a read of agentId keeps one of the engine's connections. Gives the list of those that have."""
    engine, released, stuck = server.app.database.engine, asyncio.Event(), []
    fetch, pool = engine.fetch, engine._readers

    async def fetch_slowly(sql, values=()):
        if "agent_id" in sql.partition("FROM")[0] and "trace_id" not in sql:
            async with pool.lend():
                stuck.append(sql)
                await released.wait()
        elif "schedule_id" in sql:
            # A read that needs a connection too, as a longer one does on SQLite.
            async with pool.lend():
                pass
        return await fetch(sql, values)

    async def release():
        released.set()

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(4) as threads:
        patch.setattr(engine, "fetch", fetch_slowly)
        try:
            yield stuck, threads
        finally:
            server.run(release())


@contextmanager
def posting(api, length, body=b"", **headers):
    """A POST that has sent `body` so far, and has read nothing."""
    with closing(http.client.HTTPConnection(api.url.removeprefix("http://"), timeout=15)) as connection:
        connection.connect()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
        headers = {"Content-Type": "application/json", "Content-Length": str(length), **api.headers, **headers}
        connection.request("POST", "/graphql", body, headers)
        yield connection


def unread(api, query, **headers):
    body = message("post", query, {})
    return posting(api, len(body), body, **headers)


def test_a_flood_of_slow_reads_is_refused_and_leaves_another_organization_served(small):
    flooding, second, other = small.new_org(), small.new_org(), small.new_org()
    other.create({"scheduleId": "s"})
    with stuck_reads(small) as (stuck, threads):
        flood = threads.submit(flooding.data, f"{{ {aliases(PAGE, 40)} }}")
        eventually(lambda: stuck)
        for transport in TRANSPORTS:
            assert limit_named(ask(transport, flooding, f"{{ {PAGE} }}")) == ("UNAVAILABLE", "MAX_ORG_REQUESTS")
            assert ask(transport, other, "{ tasks { nodes { scheduleId } } }")["data"]["tasks"]["nodes"]
        assert limit_named(second.reply(f"{{ {aliases(PAGE, 11)} }}")) == ("UNAVAILABLE", "MAX_REQUESTS")
        with unread(flooding, f"{{ {PAGE} }}", Accept="application/graphql-response+json") as connection:
            response = connection.getresponse()
            assert (response.status, response.getheader("Retry-After")) == (503, "1")
        assert not flood.done()
    assert len(flood.result()) == 40
    eventually(lambda: is_idle(small))


def test_reads_that_have_waited_too_long_for_a_turn_are_refused(impatient):
    api = impatient.new_org()
    with stuck_reads(impatient) as (stuck, threads):
        flood = threads.submit(api.reply, f"{{ {aliases(PAGE, 20)} }}")
        eventually(lambda: stuck)
        impatient.run(asyncio.sleep(impatient.app.settings.max_read_seconds))
    assert limit_named(flood.result()) == ("UNAVAILABLE", "MAX_READ_SECONDS")
    assert len(api.data(f"{{ {aliases(PAGE, 20)} }}")) == 20


def test_hundreds_of_connections_of_one_organization_are_served(server, api):
    api.create({"id": "a", "text": "t"})
    query = '{ task(id: "a") { text input } tasks(first: 100) { nodes { agentId text output } } }'
    with ExitStack() as stack:
        with stuck_reads(server):
            connections = [stack.enter_context(unread(api, query)) for _ in range(400)]
            eventually(lambda: server.app.operations.capacity.requests == 800)
        replies = [json.load(connection.getresponse()) for connection in connections]
    task = {"agentId": None, "text": "t", "output": None}
    assert replies == [{"data": {"task": {"text": "t", "input": None}, "tasks": {"nodes": [task]}}}] * 400


@pytest.mark.parametrize("transport", ["post", "socket", "sse"])
def test_unfinished_uploads_take_only_their_organizations_room(small, transport):
    api, second, third, text = small.new_org(), small.new_org(), small.new_org(), "x" * 100 * KIB
    capacity = small.app.operations.capacity
    with posting(api, 16 * MIB):
        eventually(lambda: capacity.held == 16 * MIB)
        assert limit_named(ask(transport, api, CREATE, text=text)) == ("UNAVAILABLE", "MAX_ORG_HELD_BYTES")
        assert "errors" not in ask(transport, third, CREATE, text=text)
        eventually(lambda: capacity.held == 16 * MIB)
        with posting(second, 16 * MIB):
            eventually(lambda: capacity.held == 32 * MIB)
            assert limit_named(ask(transport, third, CREATE, text=text)) == ("UNAVAILABLE", "MAX_HELD_BYTES")
            assert limit_named(ask(transport, third, "{ tasks { nodes { text } } }"))[1] == "MAX_HELD_BYTES"
            assert "errors" not in ask(transport, api, CREATE, text="small")
            assert ask(transport, api, "{ tasks { nodes { text } } }")["data"]["tasks"]["nodes"] == [{"text": "small"}]
    eventually(lambda: is_idle(small))


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_response_is_held_until_it_is_taken_or_its_client_stalls(small, impatient, accept):
    api = small.new_org()
    api.create({"text": "x" * MIB})
    with unread(api, LARGE, Accept=accept) as connection:
        response = connection.getresponse()
        eventually(lambda: small.app.operations.capacity.held > 24 * MIB)
        assert limit_named(api.reply(LARGE)) == ("UNAVAILABLE", "MAX_ORG_HELD_BYTES")
        assert len(response.read()) > 24 * MIB
    eventually(lambda: is_idle(small))
    with unread(api.like(server=impatient), LARGE, Accept=accept) as connection:
        response = connection.getresponse()
        eventually(lambda: impatient.app.operations.capacity.held)
        eventually(lambda: is_idle(impatient))
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_large_event_is_held_only_until_it_is_taken(small):
    api = small.new_org()
    api.create({"id": "a", "text": "x" * MIB})
    query = 'subscription { task(id: "a") { text } }'
    with open_socket(api) as client, subscribe("sse", api, query) as stream:
        client.start("1", query)
        assert client.receive()["payload"]["data"]["task"] == stream.one() == {"text": "x" * MIB}
        assert client.receive() == {"type": "pong"}
        eventually(lambda: is_idle(small))


@pytest.mark.parametrize("sent", [b"", b'{"query": '])
def test_a_slow_upload_is_refused(impatient, sent):
    with posting(impatient.new_org(), 100, sent) as connection:
        response = connection.getresponse()
        assert (response.status, limit_named(json.load(response))) == (408, ("LIMIT_EXCEEDED", "MAX_UPLOAD_SECONDS"))


def test_of_too_many_uploads_the_oldest_is_dropped(small):
    api = small.new_org()
    with ExitStack() as stack:
        oldest = stack.enter_context(posting(api, 100))
        api.data("{ __typename }")
        for _ in range(50):
            stack.enter_context(posting(api, 100))
        assert oldest.getresponse().status == 408
        assert api.ids() == []


def test_a_large_body_is_not_read_without_a_credential(api):
    with posting(api.like(key="wrong"), 16 * MIB, Accept="application/graphql-response+json") as connection:
        assert connection.getresponse().status == 401
    chunks = iter([b'{"query": "{ __typename }"', b" " * 8 * KIB, b"}"])
    reply = api.http.post(f"{api.url}/graphql", content=chunks, headers={"Content-Type": "application/json"}).json()
    assert limit_named(reply)[0] == "UNAUTHENTICATED"


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_without_a_credential_only_small_requests_are_answered(api, transport):
    stranger, long = api.like(key="wrong"), "{ __typename } #" + "x" * 8 * KIB
    assert ask(transport, stranger, get_introspection_query(specified_by_url=True))["data"]["__schema"]
    assert ask(transport, api, long) == {"data": {"__typename": "Query"}}
    code, reason = limit_named(ask(transport, stranger, long))
    assert "4403" in reason if transport == "socket" else code == "UNAUTHENTICATED"
    multiplied = "{ %s } fragment f on __Type { fields { %s } }"
    multiplied %= aliases("__schema { types { ...f } }", 30), aliases("name", 100)
    assert limit_named(ask(transport, stranger, multiplied))[0] == "UNAUTHENTICATED"


def test_a_wait_ends_when_its_client_leaves(small):
    api = small.new_org()
    api.create({"id": "a"})
    with unread(api, '{ waitForTask(id: "a", timeoutSeconds: 60) { id } }'):
        eventually(lambda: small.app.hub.watcher_count == 1)
    eventually(lambda: small.app.hub.watcher_count == 0 and is_idle(small))


def test_large_values_that_were_not_loaded_are_still_compared_and_replaced(api):
    large = {"a": "x" * 100 * KIB, "b": 1}
    api.create_batch(id="b", metadata=large, tasks=[{"requestId": str(at), "output": large} for at in range(100)])
    changes = [{"output": {"b": 1, "a": large["a"]}}, {"output": None}, {"metadata": None}, {"metadata": 1}]
    changes += [{"output": at} for at in range(96)]
    inputs = [{"batchId": "b", "requestId": str(at), **change} for at, change in enumerate(changes)]
    query = "mutation($inputs: [UpdateTaskInput!]!) { updateTasks(inputs: $inputs) { changed task { output } } }"
    results = api.one(query, inputs=inputs)
    assert [result["changed"] for result in results] == [False, True, False, True, *[True] * 96]
    assert [result["task"]["output"] for result in results] == [large, None, large, large, *range(96)]
    assert not any(result["changed"] for result in api.one(query, inputs=inputs))
    assert api.batch("b", "metadata") == {"metadata": large}
