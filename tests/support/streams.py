"""Small blocking clients for the two streaming transports.

with subscribe("socket", api, "subscription($id: ID!) { task(id: $id) { status } }", id="t1") as stream:
    assert stream.one() == {"status": "PENDING"}
"""

import json
from contextlib import contextmanager

from websockets.sync.client import connect

TRANSPORTS = ["socket", "sse"]
PATIENCE = 15


class Stream:
    """One operation's replies. A socket's `error` message is given as a reply without data, as SSE sends it."""

    def __init__(self, replies):
        self._replies = replies

    def reply(self):
        """The next reply, or None once the stream has ended."""
        return next(self._replies, None)

    def one(self):
        """The value of the next reply's only root field."""
        reply = self.reply()
        assert reply and "errors" not in reply, reply
        (value,) = reply["data"].values()
        return value

    def error(self):
        """The extensions and message of the next reply's first error."""
        reply = self.reply()
        assert reply and "errors" in reply, reply
        return {**reply["errors"][0]["extensions"], "message": reply["errors"][0]["message"]}

    def rest(self):
        """All replies up to the end of the stream."""
        return list(self._replies)


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, kind, **message):
        self.connection.send(json.dumps({"type": kind, **message}))

    def receive(self):
        text = self.connection.recv(PATIENCE)
        assert isinstance(text, str), "The protocol's frames are text."
        return json.loads(text)

    def init(self, payload):
        self.send("connection_init", payload=payload)
        assert self.receive() == {"type": "connection_ack"}

    def start(self, operation_id, query, /, **variables):
        self.send("subscribe", id=operation_id, payload={"query": query, "variables": variables})

    def replies(self, operation_id):
        """Those of an operation that has the socket to itself."""
        while True:
            message = self.receive()
            assert message["id"] == operation_id, message
            if message["type"] != "next":
                break
            yield message["payload"]
        if message["type"] == "error":
            yield {"errors": message["payload"]}


@contextmanager
def open_socket(api, *, init=True, **options):
    """A socket to the client's server, initialised with its headers. Options are those of websockets' `connect`."""
    options = {"subprotocols": ["graphql-transport-ws"], "proxy": None, "max_size": None, "close_timeout": 1, **options}
    with connect(f"ws{api.url.removeprefix('http')}/graphql", **options) as connection:
        socket = Socket(connection)
        if init:
            socket.init(api.headers)
        yield socket


def events(response):
    """The replies in an event stream, which must end with `complete`."""
    assert response.headers["content-type"].startswith("text/event-stream"), response.read()
    pending = b""
    for chunk in response.iter_bytes():
        *blocks, pending = (pending + chunk).split(b"\n\n")
        for block in blocks:
            if block == b"event: complete\ndata:":
                return
            if not block.startswith(b":"):
                event, data = block.split(b"\n")
                assert event == b"event: next"
                yield json.loads(data.removeprefix(b"data: "))
    raise AssertionError("The stream was cut off.")


@contextmanager
def subscribe(transport, api, query, /, **variables):
    """Start any operation. The server may not have begun it yet: pass a cursor, or read a first event."""
    if transport == "socket":
        with open_socket(api) as socket:
            socket.start("1", query, **variables)
            yield Stream(socket.replies("1"))
    else:
        body = json.dumps({"query": query, "variables": variables})
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream", **api.headers}
        # Less than the time between heartbeats, which would keep a test that is stuck waiting for ever.
        with api.http.stream("POST", f"{api.url}/graphql", content=body, headers=headers, timeout=10) as response:
            yield Stream(events(response))
