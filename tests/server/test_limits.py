"""Each stated limit on each transport, against a process with 1 GiB of memory: at the limit, and one past it.

The largest ones are scaled down through their settings, except in a soak.
"""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
from capped import KIB, MIB, TRANSPORTS, WITH_BODIES, CappedServer, ask, deliver, limit_named, message, parsed
from harness import eventually
from streams import open_socket
from tasktrail.db.limits import Limits
from websockets.protocol import State

pytestmark = pytest.mark.soaks

QUICK = {
    "max_body_bytes": 2 * MIB,
    "max_body_values": 100_000,
    "max_query_bytes": 24 * KIB,
    "max_response_bytes": 4 * MIB,
    "max_value_bytes": 128 * KIB,
    "max_call_tasks": 100,
    "max_batch_tasks": 200,
    "max_groups": 100,
    "max_held_bytes": 8 * MIB,
    "max_org_held_bytes": 4 * MIB,
}
CREATE = "mutation($inputs: [CreateTaskInput!]!) { createTasks(inputs: $inputs) { changed } }"
UPDATE = "mutation($inputs: [UpdateTaskInput!]!) { updateTasks(inputs: $inputs) { changed } }"
ADD = "mutation($id: ID!, $tasks: [CreateTaskInput!]!) { addBatchTasks(batchId: $id, tasks: $tasks) { changed } }"
COUNT = "query($filter: TaskFilter) { tasks(filter: $filter) { totalCount } }"


@pytest.fixture(scope="module")
def limits(soak):
    return Limits(**soak(QUICK, {}))


@pytest.fixture(scope="module")
def capped(server, soak, tmp_path_factory):
    with CappedServer(server.database_url, tmp_path_factory.mktemp("capped") / "log", **soak(QUICK, {})) as process:
        process.reports = soak(False, True)
        yield process


@pytest.fixture(scope="module")
def new_org(server, capped):
    return lambda: server.new_org().like(server=capped)


@pytest.fixture(scope="module")
def api(new_org):
    return new_org()


@pytest.fixture
def check(capped, request):
    def reply_to(transport, api, sent, outcome, *most_seconds):
        with capped.measured(f"{outcome} {request.node.name}", *most_seconds):
            received = deliver(transport, api, sent)
        return parsed(received)

    def answered(transport, api, query, /, **variables):
        reply = reply_to(transport, api, message(transport, query, variables), "answered")
        assert "errors" not in reply, reply["errors"][:1]
        return reply["data"]

    def refused(transport, api, query, /, **variables):
        return limit_named(reply_to(transport, api, message(transport, query, variables), "refused", 1))

    return SimpleNamespace(answered=answered, refused=refused, reply_to=reply_to)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


READS = {
    "max_query_depth": lambda n: ('{ task(id: "a") { ' + "parent { " * (n - 2) + "id" + " }" * n, {}),
    "max_page": lambda n: (f"{{ tasks(first: {n}) {{ nodes {{ id }} }} }}", {}),
    "max_offset": lambda n: (f"{{ tasks(offset: {n}) {{ nodes {{ id }} }} }}", {}),
    "max_list_values": lambda n: (COUNT, {"filter": {"ids": [str(at) for at in range(n)]}}),
    "max_operation_rows": lambda n: (
        "{ batches(first: 99) { nodes { tasks(first: 1000) { nodes { id } } } }"
        f" tasks(first: {n - 99_099}) {{ nodes {{ id }} }} }}",
        {},
    ),
    "max_operation_reads": lambda n: ("{" + " ".join(f"a{at}:task(id:1){{id}}" for at in range(n)) + "}", {}),
}
WRITES = {
    "text": ("max_value_bytes", lambda n: [{"text": "😀" + "x" * (n - 4)}]),
    "json": ("max_value_bytes", lambda n: [{"input": [*[[]] * (n // 4), "x" * (n - 3 * (n // 4) - 4)]}]),
    "json depth": ("max_json_depth", lambda n: [{"output": nested(n)}]),
    "name": ("max_name_length", lambda n: [{"type": "😀" * n}]),
    "url": ("max_url_bytes", lambda n: [{"resultUrl": "x" * n}]),
    "tags": ("max_tags", lambda n: [{"tags": [str(at) for at in range(n)]}]),
    "tasks": ("max_call_tasks", lambda n: [{}] * n),
}


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("setting", READS)
def test_limits_on_reading(check, api, limits, transport, setting):
    (query, variables), (too_much, too_many) = (READS[setting](getattr(limits, setting) + more) for more in (0, 1))
    check.answered(transport, api, query, **variables)
    assert check.refused(transport, api, too_much, **too_many) == ("LIMIT_EXCEEDED", setting.upper())


@pytest.mark.parametrize("transport", WITH_BODIES)
@pytest.mark.parametrize("kind", WRITES)
def test_limits_on_writing(check, api, limits, transport, kind):
    setting, inputs = WRITES[kind]
    check.answered(transport, api, CREATE, inputs=inputs(getattr(limits, setting)))
    refusal = check.refused(transport, api, CREATE, inputs=inputs(getattr(limits, setting) + 1))
    assert refusal == ("LIMIT_EXCEEDED", setting.upper())


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_query_text(check, api, limits, transport):
    query = "{ __typename } #".ljust(limits.max_query_bytes, "x")
    if transport == "get" and len(query) > 64 * KIB:
        # No address is that long, and the client will not even send one.
        with socket.create_connection(("127.0.0.1", int(api.url.rpartition(":")[2]))) as raw:
            raw.sendall(f"GET /graphql?{message('get', query, {})} HTTP/1.1\r\n\r\n".encode())
            assert raw.recv(100).startswith(b"HTTP/1.1 400")
        return
    check.answered(transport, api, query)
    assert check.refused(transport, api, query + "x") == ("LIMIT_EXCEEDED", "MAX_QUERY_BYTES")


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_the_largest_body(check, api, limits, transport):
    count, value = limits.max_body_bytes // limits.max_value_bytes, "😀" + "x" * (limits.max_value_bytes - 100)
    inputs = [{"text" if at % 2 else "input": value} for at in range(count)]
    sent = message(transport, CREATE, {"inputs": inputs}).ljust(limits.max_body_bytes)
    assert len(check.reply_to(transport, api, sent, "answered")["data"]["createTasks"]) == count
    code, named = limit_named(check.reply_to(transport, api, sent + b" ", "refused", 1))
    if transport == "socket":
        # The connection may be reset before the client has read the close code.
        assert code == "CLOSED" and ("1009" in named or "no close frame" in named)
    else:
        assert (code, named) == ("LIMIT_EXCEEDED", "MAX_BODY_BYTES")


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_tiny_containers_are_counted_before_they_are_parsed(check, api, limits, transport):
    each = limits.max_body_values // 8 - 10
    check.answered(transport, api, CREATE, inputs=[{"input": [{}] * each}] * 4)
    for value in ([{}] * (each + 10), [[]] * (limits.max_body_bytes // 13), [""] * (limits.max_body_bytes // 13)):
        assert check.refused(transport, api, CREATE, inputs=[{"input": value}] * 4)[1] == "MAX_BODY_VALUES"


def test_marks_within_strings_are_not_values(check, api, limits):
    text = '\\",:[{' * (limits.max_value_bytes // 8)
    check.answered("post", api, CREATE, inputs=[{"text": text}, {"text": "\\"}] * 8)


BULKY_MISTAKES = {
    "a long enum": lambda n: {"status": "x" * n},
    "a long field name": lambda n: {"x" * n: 1},
    "a long time": lambda n: {"startedAt": "1" * n},
    "a list for a number": lambda n: {"progress": [0] * (n // 32)},
    "unknown fields": lambda n: {f"k{at}": 0 for at in range(n // 64)},
}


@pytest.mark.parametrize("mistake", BULKY_MISTAKES)
def test_a_bulky_mistake_gets_a_short_answer(check, api, limits, mistake):
    sent = message("post", CREATE, {"inputs": [{}, BULKY_MISTAKES[mistake](limits.max_body_bytes - KIB)]})
    reply = check.reply_to("post", api, sent, "refused", 1)
    assert reply["errors"][0]["extensions"]["code"] == "BAD_INPUT"
    assert reply["errors"][0]["extensions"]["field"].startswith("inputs[1]") and len(str(reply)) < 32 * KIB


def test_a_mistake_after_many_long_lists_is_found(check, api, limits):
    inputs = [{"tags": ["t"] * 900}] * (limits.max_call_tasks - 1) + [{"progress": "half"}]
    reply = check.reply_to("post", api, message("post", CREATE, {"inputs": inputs}), "refused", 1)
    assert reply["errors"][0]["extensions"]["field"] == f"inputs[{len(inputs) - 1}].progress"


def test_a_variable_counts_each_time_that_it_is_used(check, api, limits):
    def query(times):
        return f"mutation($v: JSON) {{ createTasks(inputs: [{'{input: $v}' * times}]) {{ changed }} }}"

    value, fitting = "x" * (limits.max_value_bytes - 2), limits.max_body_bytes // limits.max_value_bytes
    check.answered("post", api, query(fitting), v=value)
    assert check.refused("post", api, query(fitting + 1), v=value) == ("LIMIT_EXCEEDED", "MAX_BODY_BYTES")


@pytest.fixture(scope="module")
def full_batch(new_org, limits):
    api, step = new_org(), limits.max_call_tasks
    api.create_batch(id="full", open=True)
    for start in range(0, limits.max_batch_tasks, step):
        api.data(ADD, id="full", tasks=[{"type": str(at % limits.max_groups)} for at in range(start, start + step)])
    return api


@pytest.mark.parametrize("transport", WITH_BODIES)
def test_tasks_in_a_batch(check, full_batch, limits, transport):
    assert full_batch.batch("full", "metrics { total }") == {"metrics": {"total": limits.max_batch_tasks}}
    assert check.refused(transport, full_batch, ADD, id="full", tasks=[{}]) == ("LIMIT_EXCEEDED", "MAX_BATCH_TASKS")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_groups(check, full_batch, limits, transport):
    query = "query($filter: TaskFilter) { taskStats(filter: $filter, groupBy: TYPE) { type count } }"
    full_batch.create({"id": "another", "type": "another", "isHeartbeat": True})
    assert len(check.answered(transport, full_batch, query)["taskStats"]) == limits.max_groups
    refusal = check.refused(transport, full_batch, query, filter={"includeHeartbeat": True})
    assert refusal == ("LIMIT_EXCEEDED", "MAX_GROUPS")


def test_the_most_rows_with_many_fields(check, full_batch, limits):
    pages, size = limits.max_batch_tasks // limits.max_call_tasks, limits.max_call_tasks
    fields = "id status type createdAt updatedAt version isTerminal tags progress stage credits"
    roots = " ".join(f"a{at}: tasks(first: {size}, offset: {at * size}) {{ nodes {{ ...f }} }}" for at in range(pages))
    data = check.answered("post", full_batch, f"{{ {roots} }} fragment f on Task {{ {fields} }}")
    assert len({task["id"] for page in data.values() for task in page["nodes"]}) == limits.max_batch_tasks


@pytest.fixture(scope="module")
def heavy(new_org, limits):
    """One emoji makes Python keep a text at four bytes a character, and a control character takes six in JSON."""
    api, count = new_org(), limits.max_response_bytes // limits.max_value_bytes
    for kind, text in (
        ("wide", "😀" + "x" * (limits.max_value_bytes - 4)),
        ("escaped", "\x01" * limits.max_value_bytes),
    ):
        for _ in range(count // 2):
            api.create(*[{"type": kind, "failureReason": text, "status": "FAILED"}] * 2)
    return api


def page_of(kind, count):
    return f'{{ tasks(filter: {{type: "{kind}"}}, first: {count}) {{ nodes {{ failureReason }} }} }}'


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(("kind", "growth"), [("wide", 1), ("escaped", 6)])
def test_the_largest_response(check, heavy, limits, transport, kind, growth):
    fitting = (limits.max_response_bytes - 1) // (limits.max_value_bytes * growth)
    assert len(check.answered(transport, heavy, page_of(kind, fitting))["tasks"]["nodes"]) == fitting
    for count in {fitting + 1, max(fitting * growth, fitting + 1)}:
        reply = check.reply_to(transport, heavy, message(transport, page_of(kind, count), {}), "refused", 1)
        assert limit_named(reply) == ("LIMIT_EXCEEDED", "MAX_RESPONSE_BYTES")
        # With a path it is the read that was refused, before anything was encoded.
        assert reply["errors"][0]["path"] == ["tasks"]


def test_replacing_many_large_values(check, new_org, limits):
    api, large = new_org(), "x" * (limits.max_value_bytes - 2)
    ids = [task_id for _ in range(limits.max_call_tasks // 10) for task_id in api.create(*[{"output": large}] * 10)]
    outputs = [large, large.upper(), None, *["small"] * (len(ids) - 3)]
    inputs = [{"id": task_id, "output": output} for task_id, output in zip(ids, outputs, strict=True)]
    results = check.answered("post", api, UPDATE, inputs=inputs)["updateTasks"]
    assert [result["changed"] for result in results] == [False] + [True] * (len(ids) - 1)
    assert [api.task(task_id, "output")["output"] for task_id in ids[:4]] == outputs[:4]


def test_a_flood_of_the_largest_requests_is_shed_while_another_organization_reads(
    capped, heavy, new_org, api, limits, soak
):
    (task_id,) = api.create({})
    fitting = limits.max_response_bytes // limits.max_value_bytes - 1
    inputs = [{"input": "😀" + "x" * (limits.max_value_bytes - 100)}] * (
        limits.max_body_bytes // limits.max_value_bytes
    )
    read, write = (page_of("wide", fitting), {}), (CREATE, {"inputs": inputs})
    requests = [("post", heavy, read), ("sse", heavy, read), ("post", heavy, write), ("post", new_org(), write)]
    messages = [(transport, who, message(transport, *request)) for transport, who, request in requests] * soak(3, 16)

    def outcome(*request):
        received = deliver(*request)
        errors = len(received) < KIB and parsed(received).get("errors")
        return (errors[0]["extensions"]["code"], errors[0]["extensions"].get("retryAfterSeconds")) if errors else "ok"

    with capped.measured("flood"), ThreadPoolExecutor(len(messages)) as pool:
        flood = [pool.submit(outcome, *one) for one in messages]
        while not all(one.done() for one in flood):
            assert api.task(task_id, "id") == {"id": task_id}
    assert {one.result() for one in flood} - {("UNAVAILABLE", 1)} == {"ok"}
    assert len(ask("post", heavy, page_of("wide", fitting))["data"]["tasks"]["nodes"]) == fitting


def test_endless_headers_are_cut_off(capped, api, limits):
    with socket.create_connection(("127.0.0.1", capped.port), 15) as raw, pytest.raises(ConnectionError):
        raw.sendall(b"POST /graphql HTTP/1.1\r\nX-Long: ")
        for _ in range(64):
            raw.sendall(b"x" * limits.max_header_bytes)
    assert api.one("{ __typename }") == "Query"


def test_unfinished_socket_messages_are_bounded_together(capped, api, limits):
    size = limits.max_body_bytes * 3 // 4
    # The start of a masked text frame that is longer than what follows.
    start = b"\x81\xff" + limits.max_body_bytes.to_bytes(8) + bytes(4)
    with ExitStack() as stack:
        connections = [stack.enter_context(open_socket(api)).connection for _ in range(8)]
        for connection in connections:
            with suppress(OSError):
                connection.socket.sendall(start + b" " * size)
        fitting = limits.max_held_bytes // 2 // size
        eventually(lambda: sum(connection.state is State.OPEN for connection in connections) <= fitting)
        assert ask("socket", api, "{ __typename }") == {"data": {"__typename": "Query"}}
        for connection in connections:
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)
