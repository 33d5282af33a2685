"""The id that ties a response to its lines in the log."""

import re
from collections.abc import Awaitable
from contextvars import ContextVar
from random import Random

from starlette.types import ASGIApp, Message, Receive, Scope, Send

request_id: ContextVar[bytes] = ContextVar("request_id", default=b"")

_is_sane = re.compile(rb"[\w.:=+/@-]{1,128}").fullmatch
# An id is no secret, and `secrets` would cost a system call for each.
_random_bits = Random().getrandbits


class RequestIds:
    """Middleware that gives each request its id, and puts that in the response."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "lifespan":
            return self._app(scope, receive, send)
        for name, value in scope["headers"]:
            if name == b"x-request-id" and _is_sane(value):
                break
        else:
            value = b"%016x" % _random_bits(64)
        request_id.set(value)

        # Quoted, since annotations are evaluated each time that a function is made.
        def send_with_id(message: "Message") -> "Awaitable[None]":
            if "headers" in message:
                message["headers"] = [*message["headers"], (b"x-request-id", value)]
            return send(message)

        return self._app(scope, receive, send_with_id)
