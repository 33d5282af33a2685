"""PostgreSQL URLs, as hosting providers print them."""

from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from ..errors import Code, Refusal

POSTGRES_SCHEMES = ("postgres://", "postgresql://")
# Options for other drivers. asyncpg does not know them, and would send them to the server as settings.
FOREIGN_OPTIONS = ("channel_binding", "connect_timeout", "connection_limit", "pgbouncer", "pool_timeout", "supa")


class Address(NamedTuple):
    # For `asyncpg.connect`.
    arguments: dict[str, Any]
    # The URL says that a pooler, if there is one, gives each client a server connection of its own.
    keeps_sessions: bool


def bad_url(reason: str) -> Refusal:
    """The reason must not quote the URL: where that is malformed, any part may be the password."""
    return Refusal(Code.BAD_INPUT, reason, "TASKTRAIL_DATABASE_URL")


def postgres_address(url: str) -> Address:
    malformed = bad_url(
        "Expected postgresql://user:password@host:port/name. Percent-encode any of @ / ? # [ ] in them."
    )
    try:
        parts = urlsplit(url)
    except ValueError:
        raise malformed from None
    if url.count("@") > min(parts.netloc.count("@"), 1):
        raise malformed
    options = {name: value for name, value in parse_qsl(parts.query) if name not in FOREIGN_OPTIONS}
    mode = options.pop("pool_mode", "transaction")
    if mode not in ("session", "transaction"):
        raise bad_url("pool_mode is `session` or `transaction`.")
    # libpq takes this word to mean full verification against the system's authorities; asyncpg, to name a file.
    verification = {"ssl": True} if options.get("sslrootcert") == "system" else {}
    return Address({"dsn": f"{url.partition('?')[0]}?{urlencode(options)}", **verification}, mode == "session")


def without_secrets(url: str) -> str:
    if not url.startswith(POSTGRES_SCHEMES):
        return url
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
