"""The id that ties a response to its lines in the log."""

import re
from collections.abc import Awaitable
from contextvars import ContextVar
from random import Random

from starlette.types import Message, Scope, Send

request_id: ContextVar[bytes] = ContextVar("request_id", default=b"")

_is_sane = re.compile(rb"[\w.:=+/@-]{1,128}").fullmatch
# An id is no secret, and `secrets` would cost a system call for each.
_random_bits = Random().getrandbits


def identify(scope: Scope, send: Send) -> Send:
    """Give the running request its id. The `send` that is returned puts it in the response."""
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

    return send_with_id
