"""`tasktrail` commands in real processes. They are forked with their modules loaded, so a start is quick."""

import multiprocessing
import os
import re
import sys
import threading
from contextlib import contextmanager
from itertools import pairwise

import httpx
from harness import environment, eventually
from tasktrail.cli.main import main
from tasktrail.db.transfer import staging

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["pytest", "httpx", "tasktrail.cli.main", "tasktrail.server.process.supervisor", "tasktrail.server.app"]
)


def _stalling_before_the_last(pieces):
    def stalling(*arguments, **options):
        yield from (piece for piece, _ in pairwise(pieces(*arguments, **options)))
        threading.Event().wait()

    return stalling


def _run(variables, log, arguments):
    os.environ.clear()
    os.environ.update(variables)
    with log.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    # So that a small import has several pieces to be killed between, and cannot finish before a late kill.
    staging.PIECE_ROWS = 1000
    staging.StagingArea.pieces = _stalling_before_the_last(staging.StagingArea.pieces)
    sys.argv = ["tasktrail", *map(str, arguments)]
    main()


@contextmanager
def forked(database_url, log, *arguments, **settings):
    """A command's process, which gets SIGKILL when the block ends. It must print no traceback."""
    log.write_text("")
    process = _CONTEXT.Process(target=_run, args=(environment(database_url, **settings), log, arguments))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def forked_server(database_url, log, **settings):
    """The process of a server that is ready, with its address as `url`, and an `http` client."""
    settings = {"callback_allowed_networks": "127.0.0.1/32", **settings}
    with (
        forked(database_url, log, "serve", "--port", 0, **settings) as process,
        httpx.Client(timeout=90, trust_env=False) as process.http,
    ):
        eventually(lambda: "Ready" in log.read_text() or not process.is_alive(), 60)
        assert process.is_alive(), log.read_text()
        process.url = re.search(r"Serving (\S+)/graphql", log.read_text())[1]
        yield process
