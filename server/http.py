"""GraphQL over HTTP, as a bare ASGI endpoint: a framework's request and response objects cost more than a read."""

from functools import lru_cache
from typing import NamedTuple

from starlette.types import Receive, Scope, Send

from ..db.errors import Code, Refusal
from .auth import Credentials
from .errors import Reply, failure
from .operations import Operations
from .requests import credentials_of, decode_json, request_of

_JSON = b"application/json; charset=utf-8"
_GRAPHQL_RESPONSE = b"application/graphql-response+json; charset=utf-8"
# For a request that did not run, where the client accepts the media type under which statuses have meaning.
_STATUSES = {Code.UNAUTHENTICATED: 401, Code.FORBIDDEN: 403, Code.UNAVAILABLE: 503, Code.INTERNAL: 500}


class HttpRefusal(Exception):
    def __init__(self, status: int, refusal: Refusal) -> None:
        self.status = status
        self.refusal = refusal


class Head(NamedTuple):
    """What a request's headers say."""

    credentials: Credentials
    media_type: bytes
    sends_json: bool
    host: str


_READ_HEADERS = frozenset(
    {b"accept", b"authorization", b"content-type", b"host", b"tasktrail-organization", b"tasktrail-user"}
)


@lru_cache(maxsize=1024)
def _head(headers: tuple[tuple[bytes, bytes], ...]) -> Head:
    pairs = [(name.decode(), value.decode(errors="surrogateescape")) for name, value in headers]
    values = dict(pairs)
    return Head(
        credentials_of(pairs),
        _GRAPHQL_RESPONSE if "application/graphql-response+json" in values.get("accept", "") else _JSON,
        values.get("content-type", "").partition(";")[0].strip().lower() == "application/json",
        values.get("host", ""),
    )


class HttpEndpoint:
    def __init__(self, operations: Operations, public_url: str | None) -> None:
        self._operations = operations
        self._public_url = public_url and public_url.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        media_type, status = _JSON, 200
        try:
            head = _head(tuple([header for header in scope["headers"] if header[0] in _READ_HEADERS]))
            media_type = head.media_type
            if not head.sends_json:
                raise HttpRefusal(415, Refusal(Code.BAD_INPUT, "Send the header `Content-Type: application/json`."))
            body = await self._body(receive)
            if body is None:
                return
            base_url = self._public_url or f"{scope['scheme']}://{head.host}"
            request = request_of(decode_json(body, "The body"), head.credentials, base_url)
        except HttpRefusal as error:
            reply, status = failure(error.refusal), error.status
        except Refusal as refusal:
            reply, status = failure(refusal), 400
        else:
            reply = await self._operations.execute(request)
            if "data" not in reply and media_type is _GRAPHQL_RESPONSE:
                status = _STATUSES.get(reply["errors"][0]["extensions"]["code"], 400)
        await self._respond(send, status, media_type, reply)

    async def _body(self, receive: Receive) -> bytes | None:
        """None if the client has gone."""
        chunks: list[bytes] = []
        size, limits = 0, self._operations.limits
        while True:
            message = await receive()
            if message["type"] != "http.request":
                return None
            chunks.append(message["body"])
            size += len(chunks[-1])
            if size > limits.max_body_bytes:
                try:
                    limits.check("max_body_bytes", size, "The body has {} bytes or more")
                except Refusal as refusal:
                    raise HttpRefusal(413, refusal) from None
            if not message["more_body"]:
                return b"".join(chunks)

    async def _respond(self, send: Send, status: int, media_type: bytes, reply: Reply) -> None:
        body = self._operations.encode(reply)
        headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
