"""uvicorn's protocols, with limits on what they buffer before the application sees it."""

import asyncio
import time
import weakref
from typing import Any, ClassVar, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.protocol import State

from ...db.limits import Limits
from ..execution.capacity import SMALL_BYTES
from ..transports.websocket import ENCODED_TEXT, CloseCode


class _OnePacket:
    """Wraps a response's transport, to send the head with the body. Apart, they cost a small read 7% more."""

    __slots__ = ("_cycle", "_head", "_transport")

    def __init__(self, cycle: RequestResponseCycle) -> None:
        # Weakly, so that a request whose client left before any reply is freed at once.
        self._cycle: RequestResponseCycle = weakref.proxy(cycle)
        self._transport, self._head = cycle.transport, b""

    def write(self, data: bytes) -> None:
        cycle = self._cycle
        # Only a head that gives a length is sure to be followed by a body.
        if cycle.expected_content_length and not self._head:
            self._head = data
            return
        if cycle.response_started:
            cycle.transport = self._transport
        self._transport.write(self._head + data)

    def is_closing(self) -> bool:
        return self._transport.is_closing()

    def close(self) -> None:
        self._transport.close()


class HttpConnection(HttpToolsProtocol):
    """uvicorn would take headers of any length, and wait for them for ever."""

    _head_bytes = 0
    _head_deadline = 0.0

    def __init__(self, limits: Limits, **options: Any) -> None:
        super().__init__(**options)
        self._limits = limits

    def connection_made(self, transport: asyncio.Transport) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        super().connection_made(transport)
        self._close_in(self.timeout_keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if cycle.scope["method"] != "HEAD":
            cycle.transport = cast(asyncio.Transport, _OnePacket(cycle))
        HttpToolsProtocol._start_asgi_task(self, cycle, app)

    def data_received(self, data: bytes) -> None:
        HttpToolsProtocol.data_received(self, data)
        if self.cycle and self.cycle.scope is self.scope:
            self._head_bytes = 0
        elif self in self.connections:
            self._note_unfinished_head(len(data))

    def _note_unfinished_head(self, size: int) -> None:
        if not self._head_bytes:
            self._head_deadline = time.monotonic() + self._limits.max_upload_seconds
        self._head_bytes += size
        if self._head_bytes > self._limits.max_header_bytes:
            self.send_400_response("The address and headers are too long (TASKTRAIL_MAX_HEADER_BYTES).")
        elif not self.cycle or self.cycle.response_complete:
            self._close_in(self._head_deadline - time.monotonic())

    def _close_in(self, seconds: float) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(seconds, self.timeout_keep_alive_handler)


class SocketConnection(WebSocketsSansIOProtocol):
    """uvicorn buffers each message whole, on any number of sockets at once."""

    _all_bytes: ClassVar[int] = 0
    _bytes = 0

    def __init__(self, limits: Limits, **options: Any) -> None:
        super().__init__(**options)
        self._limits = limits

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        gathered = len(self.conn.reader.buffer) + sum(map(len, self.frames))
        # A whole message counts until the application takes it.
        self._count(gathered if self.queue.empty() else max(gathered, self._bytes))
        is_crowded = self._bytes < SocketConnection._all_bytes > self._limits.max_held_bytes // 2
        if is_crowded and self._bytes > SMALL_BYTES and not self.close_sent:
            self.conn.fail(CloseCode.TRY_LATER, "Too many large messages are arriving (TASKTRAIL_MAX_HELD_BYTES).")
            self.handle_parser_exception()
            self._forget()

    async def run_asgi(self) -> None:
        self.scope.setdefault("extensions", {})[ENCODED_TEXT] = {}
        await super().run_asgi()

    async def send(self, message: Any) -> None:
        if ENCODED_TEXT not in message:
            await super().send(message)
            return
        await self.writable.wait()
        if self.disconnected or self.conn.state is not State.OPEN or self.transport.is_closing():
            raise ConnectionResetError
        self.conn.send_text(message[ENCODED_TEXT])
        self.transport.writelines(self.conn.data_to_send())

    async def receive(self) -> Any:
        message = await super().receive()
        self._count(0)
        return message

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._forget()

    def _forget(self) -> None:
        self.frames = []
        self.conn.reader.discard()
        self._count(0)

    def _count(self, size: int) -> None:
        SocketConnection._all_bytes += size - self._bytes
        self._bytes = size
