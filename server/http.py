"""GraphQL over HTTP, as a bare ASGI endpoint: a framework's request and response objects cost more than a read."""

import asyncio
import gzip
from collections.abc import Awaitable

from starlette.types import Receive, Scope, Send

from ..db.errors import Code, Refusal, over_limit
from ..db.limits import KIB
from .errors import Reply, failure
from .events import send_events
from .graphiql import graphiql_page
from .headers import GRAPHQL_RESPONSE, JSON, READ_HEADERS, Head, head_of
from .operations import Operations, Request
from .origins import with_cors
from .persisted import UnknownHash
from .requests import decode_json, request_of, url_parameters
from .settings import Settings

Header = tuple[bytes, bytes]

# A smaller reply fits one packet as it is.
GZIP_FROM = 1400
# Compressing more would hold up other requests for over a millisecond.
GZIP_IN_THREAD_FROM = 128 * KIB
# For a request that did not run, where the client accepts the media type under which statuses have meaning.
_STATUSES = {Code.UNAUTHENTICATED: 401, Code.FORBIDDEN: 403, Code.UNAVAILABLE: 503, Code.INTERNAL: 500}


class HttpRefusal(Exception):
    def __init__(self, status: int, refusal: Refusal | str, *headers: Header) -> None:
        self.status = status
        self.refusal = Refusal(Code.BAD_INPUT, refusal) if isinstance(refusal, str) else refusal
        self.headers = headers


def _status_of(reply: Reply) -> tuple[int, tuple[Header, ...]]:
    details = reply["errors"][0]["extensions"]
    if "retryAfterSeconds" in details:
        return 429, ((b"retry-after", b"%d" % details["retryAfterSeconds"]),)
    status = _STATUSES.get(details["code"], 400)
    return status, ((b"www-authenticate", b"Bearer"),) if status == 401 else ()


async def _compressed(body: bytes) -> bytes:
    if len(body) < GZIP_IN_THREAD_FROM:
        return gzip.compress(body, 1, mtime=0)
    return await asyncio.to_thread(gzip.compress, body, 1, mtime=0)


class HttpEndpoint:
    def __init__(self, operations: Operations, settings: Settings) -> None:
        self._operations = operations
        self._settings = settings
        self._public_url = settings.public_url and settings.public_url.rstrip("/")
        self._most_bytes = settings.max_body_bytes
        self._app = with_cors(self._answer, settings)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return self._app(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_post, length = scope["method"] == "POST", b"0"
        read: list[Header] = []
        for header in scope["headers"]:
            if header[0] in READ_HEADERS:
                read.append(header)
            elif header[0] == b"content-length":
                length = header[1]
        media_type, accepts_gzip, status, more_headers = JSON, False, 200, ()
        try:
            head = head_of(tuple(read))
            media_type, accepts_gzip = head.media_type or JSON, head.accepts_gzip
            if is_post:
                if not head.sends_json:
                    raise HttpRefusal(415, "Send the header `Content-Type: application/json`, and the body in UTF-8.")
                if (body := await self._body(receive, length)) is None:
                    return
                parameters = decode_json(body, "The body")
            elif scope["method"] == "GET":
                parameters = url_parameters(scope["query_string"])
                if head.accepts_html and not parameters.keys() & {"query", "extensions"}:
                    await self._page(scope, receive, send)
                    return
            else:
                raise HttpRefusal(405, "Use POST, or GET for a query.", (b"allow", b"GET, POST"))
            base_url = self._public_url or f"{scope['scheme']}://{head.host}"
            request = request_of(parameters, head.credentials, base_url, self._operations.persisted)
            if not is_post and self._operations.kind(request) == "mutation":
                raise HttpRefusal(405, "Use POST for a mutation.", (b"allow", b"POST"))
            if (head.accepts_events or not head.media_type) and self._is_streamed(head, request):
                await send_events(self._operations, request, receive, send)
                return
        except HttpRefusal as error:
            reply, status, more_headers = failure(error.refusal), error.status, error.headers
        except UnknownHash as error:
            # Apollo's gateway sends the text only after a 200.
            reply = failure(error)
        except Refusal as refusal:
            reply, status = failure(refusal), 400
        else:
            reply = await self._operations.execute(request)
            if "data" not in reply and media_type is GRAPHQL_RESPONSE:
                status, more_headers = _status_of(reply)
        body = self._operations.encode(reply)
        headers = [(b"content-type", media_type), *more_headers]
        if accepts_gzip and len(body) >= GZIP_FROM:
            body = await _compressed(body)
            headers += [(b"content-encoding", b"gzip"), (b"vary", b"Accept-Encoding")]
        # No cache keeps the answer to a POST unless it is told to.
        if not is_post:
            headers.append((b"cache-control", b"no-store"))
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    def _is_streamed(self, head: Head, request: Request) -> bool:
        if not head.accepts_events:
            raise HttpRefusal(406, "Accept application/graphql-response+json, application/json or text/event-stream.")
        return not head.media_type or self._operations.kind(request) == "subscription"

    async def _page(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = graphiql_page(self._settings)
        page.headers.add_vary_header("Accept")
        await page(scope, receive, send)

    async def _body(self, receive: Receive, length: bytes) -> bytes | None:
        """None if the client has gone."""
        chunks: list[bytes] = []
        # Unlike `int`, `float` reads any number of digits.
        size, stated = 0, float(length)
        while stated <= self._most_bytes:
            message = await receive()
            if message["type"] != "http.request":
                return None
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            if size > self._most_bytes:
                break
            if not message.get("more_body"):
                return b"".join(chunks)
        raise HttpRefusal(413, over_limit("The body has too many bytes", "max_body_bytes", self._most_bytes))
