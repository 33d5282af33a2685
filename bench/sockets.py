"""A graphql-transport-ws client for load."""

import json
from contextlib import asynccontextmanager

from websockets.asyncio.client import connect


@asynccontextmanager
async def open_socket(served):
    url = served.url.replace("http", "ws", 1) + "/graphql"
    async with connect(url, subprotocols=["graphql-transport-ws"], proxy=None, compression=None) as socket:
        await socket.send(json.dumps({"type": "connection_init", "payload": served.headers}))
        assert json.loads(await socket.recv())["type"] == "connection_ack"
        yield socket


async def start(socket, name, query, variables):
    await socket.send(
        json.dumps({"id": name, "type": "subscribe", "payload": {"query": query, "variables": variables}})
    )


async def next_data(socket):
    while (message := json.loads(await socket.recv()))["type"] == "complete":
        pass
    assert message["type"] == "next" and "errors" not in message["payload"], message
    return message["payload"]["data"]
