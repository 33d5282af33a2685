"""One attempt at a callback: a POST that is signed as Standard Webhooks says."""

import hmac
import io
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import aiohttp
import orjson
from standardwebhooks import Webhook
from yarl import URL

from ...db.jobs.outbox import model_of
from ...db.models import Row
from ...db.times import format_time
from ..record_json import FORMS
from .destinations import DestinationRefused, Network, guarded_socket

ATTEMPT_SECONDS = 15
# Shorter than servers commonly keep an idle connection, so that a request is seldom sent into one that is closing.
KEEP_ALIVE_SECONDS = 1.5

# The first match is used. No text quotes the error, which may hold addresses, credentials or what the receiver sent.
_CAUSES: list[tuple[type[Exception], str]] = [
    (DestinationRefused, "The destination is not a public address, nor in TASKTRAIL_CALLBACK_ALLOWED_NETWORKS."),
    (TimeoutError, f"The receiver did not answer within {ATTEMPT_SECONDS} seconds."),
    (aiohttp.ClientConnectorDNSError, "The host name could not be resolved."),
    (aiohttp.ClientConnectorCertificateError, "The receiver's TLS certificate could not be verified."),
    (aiohttp.ClientSSLError, "The TLS handshake failed."),
    (ConnectionRefusedError, "The receiver refused the connection."),
    (aiohttp.ClientConnectorError, "No connection could be made to the receiver."),
    (aiohttp.ClientResponseError, "The receiver's answer was not valid HTTP."),
    (ValueError, "The URL cannot be used: its host or its credentials are malformed."),
]


def open_session(allowed: Sequence[Network]) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(
        limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, socket_factory=partial(guarded_socket, allowed)
    )
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=False,
        auto_decompress=False,
        headers={"Content-Type": "application/json", "User-Agent": "tasktrail"},
    )


def body_of(callback: Row, record: Row | None) -> bytes:
    model, finished_at = model_of(callback), format_time(callback["finished_at"])
    if record is None:
        data = {"id": callback["id"], "status": callback["status"], "finishedAt": finished_at, "deleted": True}
    else:
        data = FORMS[model].of(record)
    kind = f"{model.__name__}.{callback['status']}".lower()
    return orjson.dumps({"type": kind, "timestamp": finished_at, "data": data})


def _signed_headers(callback: Row, body: bytes) -> dict[str, str]:
    secret: str = callback["webhook_secret"]
    # A record's number is reused only after a backup is restored. The time and id tell those records apart.
    identity = f"{callback['number']}:{callback['finished_at']}:{callback['id']}"
    message_id = "msg_" + hmac.digest(secret.encode(), identity.encode(), "sha256")[:16].hex()
    # The receiver compares this with its own clock, so it is the real time and not the injected one.
    now = datetime.now(UTC)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }


def _cause(error: Exception) -> str:
    beneath = error.os_error if type(error) is aiohttp.ClientConnectorError else None
    fitting = (cause for kind, cause in _CAUSES if isinstance(error, kind) or isinstance(beneath, kind))
    return next(fitting, "The connection was lost before the receiver answered.")


async def post(session: aiohttp.ClientSession, callback: Row, body: bytes) -> str | None:
    """Gives why the attempt failed, if it did. The answer's body is never read."""
    url: str = callback["callback_url"]
    try:
        async with session.post(
            # Quoting it anew would break a URL that carries a signature of its own.
            URL(url, encoded=url.isascii()),
            data=io.BytesIO(body),
            headers=_signed_headers(callback, body),
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(ATTEMPT_SECONDS),
        ) as response:
            status = response.status
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return _cause(error)
    if 200 <= status < 300:
        return None
    return f"The receiver answered HTTP {status}" + ("; redirects are not followed." if 300 <= status < 400 else ".")
