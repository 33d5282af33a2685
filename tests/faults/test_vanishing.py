"""Clients that go away at any point of a request or a stream leave nothing behind."""

import asyncio
import json
import random
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from urllib.parse import urlsplit

import pytest
from forks import forked_server
from harness import Client, Server, eventually
from leaks import check_nothing_is_held, is_unlocked, memory_mib
from recount import recount
from tasktrail.db.database import open_database
from tasktrail.db.limits import Limits
from websockets.frames import Frame, Opcode
from writing import mutation

pytestmark = [pytest.mark.soaks, pytest.mark.skipif(sys.platform != "linux", reason="It needs /proc.")]

LIST = '{ tasks(first: 200, filter: {search: "heron"}) { totalCount nodes { id text batch { id } } } }'
WAIT = '{ waitForTask(id: "live", timeoutSeconds: 60) { id } }'
WATCH = 'subscription { task(id: "live") { id } }'
CATCH_UP = "subscription($after: String) { taskChanges(after: $after) { task { text } } }"
UPGRADE = (
    b"GET /graphql HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Protocol: graphql-transport-ws\r\n\r\n"
)


def post(api, query, variables=None, accept="application/json"):
    body = json.dumps({"query": query, "variables": variables})
    headers = {"Host": "localhost", "Content-Type": "application/json", "Content-Length": len(body), "Accept": accept}
    head = "".join(f"{name}: {value}\r\n" for name, value in (headers | api.headers).items())
    return f"POST /graphql HTTP/1.1\r\n{head}\r\n{body}".encode()


def frame(kind, payload, **more):
    return Frame(Opcode.TEXT, json.dumps({"type": kind, "payload": payload, **more}).encode()).serialize(mask=True)


def conversations(api, cursor, output_path):
    """Each is what the client sends, and what it then waits to hear, in turns."""
    operations = [(LIST, None), mutation("createTasks", [{"type": "pair"}] * 2), (WAIT, None)]
    streams = [(WATCH, None), (CATCH_UP, {"after": cursor})]
    greeting = [(UPGRADE, b"\r\n\r\n"), (frame("connection_init", api.headers), b"connection_ack")]

    def over_socket(query, variables, answer):
        return [*greeting, (frame("subscribe", {"query": query, "variables": variables}, id="1"), answer)]

    return [
        *([(post(api, *operation), b"")] for operation in operations),
        *([(post(api, *operation, "text/event-stream"), b"200 OK")] for operation in operations),
        *([(post(api, *stream, "text/event-stream"), b"event: next")] for stream in streams),
        *(over_socket(*operation, b"") for operation in operations),
        *(over_socket(*stream, b'"next"') for stream in streams),
        [(f"GET {output_path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode(), b"200 OK")],
    ]


def vanish(api, turns, seed):
    """Hold a conversation, or a random part of it, and then close or reset the connection."""
    dice = random.Random(seed)
    if dice.random() < 0.3:
        *turns, (message, _) = turns[: dice.randint(1, len(turns))]
        turns.append((message[: dice.randint(1, len(message))], b""))
    with socket.create_connection(("127.0.0.1", urlsplit(api.url).port), timeout=60) as connection:
        for message, answer in turns:
            connection.sendall(message)
            heard = b""
            while answer not in heard:
                heard += (chunk := connection.recv(4096))
                assert chunk, heard
        if dice.random() < 0.5:
            # A bystander's read lets the server get under way, and must not suffer for the others.
            assert api.ids(ids=["live"]) == ["live"]
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", dice.random() < 0.5, 0))


@pytest.fixture
def server(new_database):
    with Server(new_database()) as running:
        yield running


def test_clients_that_vanish_leave_nothing_behind(server, tmp_path, soak):
    url, total, own = server.database_url, soak(140, 10_000), server.new_org()
    cursor = own.one("{ taskChangeCursor }")
    own.create({"id": "live"})
    own.create_batch(id="done", tasks=[{"status": "COMPLETED", "text": "heron " * 100, "output": "x" * 2000}] * 300)
    with forked_server(url, tmp_path / "log", metrics=True) as process:
        api = Client(process.http, process.url, own.key)
        kinds = conversations(api, cursor, urlsplit(api.batch("done", "outputUrl")["outputUrl"]).path)
        memory = []
        with ThreadPoolExecutor(8) as pool:
            for seeds in (range(total // 2), range(total // 2, total)):
                list(pool.map(vanish, cycle([api]), islice(cycle(kinds), len(seeds)), seeds))
                memory.append(memory_mib(process))
        assert api.update(id="live", stage="still served") == {"changed": True}
        descriptors = check_nothing_is_held(process, url)
    pairs = sum(task["type"] == "pair" for task in recount(own).values())
    assert pairs and pairs % 2 == 0
    assert "error" not in (tmp_path / "log").read_text().lower()
    print(f"\n{total} clients of {len(kinds)} kinds: {descriptors} descriptors; MiB halfway and at the end: {memory}")


def test_a_read_that_is_cancelled_at_any_step_holds_nothing(new_database):
    async def cancel_at_each_step(url):
        async with open_database(url, Limits(), read_connections=1) as database:
            for steps in range(8):
                await database.check()
                # A statement that is new to its connection is prepared first, in a step of its own.
                read = asyncio.create_task(database.engine.fetch(f"SELECT {steps} FROM task WHERE number = $1", [1]))
                for _ in range(steps):
                    await asyncio.sleep(0)
                    # Lets the database's answer arrive before the next step.
                    time.sleep(0.02)  # noqa: ASYNC251
                read.cancel()
                await asyncio.wait([read])
                await asyncio.to_thread(eventually, lambda: is_unlocked(url))

    asyncio.run(cancel_at_each_step(new_database()))
