"""The server's socket and processes."""

import os
import socket
from contextlib import suppress

import uvicorn
from uvicorn.supervisors import Multiprocess

from ..db.errors import Code, Refusal
from ..server.settings import Settings

BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    """From here on a connection succeeds, and waits until a worker has started."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and (error.errno or 0) > 0 else "Unknown host"
        reason = f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port."
        raise Refusal(Code.UNAVAILABLE, reason) from None
    # Connections inherit this. asyncio would set it only on a socket that was made with IPPROTO_TCP.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """A URL that reaches the socket from this machine."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_workers(listener: socket.socket, workers: int, settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        "tasktrail.server.app:create_app",
        factory=True,
        workers=workers,
        backlog=BACKLOG,
        ws_max_size=settings.max_body_bytes,
        access_log=False,
        server_header=False,
        proxy_headers=False,
    )
    with suppress(KeyboardInterrupt):
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, [listener]).run()
