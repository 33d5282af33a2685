"""What an operator does: run a command, revoke a key, scrape metrics, hold a lock."""

import io
import os
import socket
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

from harness import environment
from prometheus_client.parser import text_string_to_metric_families
from tasktrail.cli.main import main
from tasktrail.db import accounts


def command(database_url, *arguments, fails=False, **settings):
    """Like `run_command`, but in this process, which saves its start."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        mock.patch.dict(os.environ, environment(database_url, **settings), clear=True),
        mock.patch.object(sys, "argv", ["tasktrail", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            ending = main()
        except SystemExit as exit_:
            ending = exit_.code
    stderr = err.getvalue() + (ending if isinstance(ending, str) else "")
    assert bool(ending) == fails, stderr
    return SimpleNamespace(stdout=out.buffer.getvalue().decode(), stderr=stderr)


def refusal(database_url, *arguments, **settings):
    """The one line with which a command fails."""
    done = command(database_url, *arguments, fails=True, **settings)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def organization(server, api):
    """The stored row of a client's organization."""
    return server.run(accounts.organization(server.app.database, api.org))


def key_id(api):
    return accounts.KEY_PATTERN.fullmatch(api.key)["id"]


def revoke(server, api):
    server.run(accounts.revoke_key(server.app.database, key_id(api)))


def scrape(http, url):
    """Values by `name label…`, with the labels in the order of their names, and without `tasktrail_`."""
    families = text_string_to_metric_families(http.get(f"{url}/metrics").raise_for_status().text)
    return {
        " ".join([name.removeprefix("tasktrail_"), *(labels[label] for label in sorted(labels))]): value
        for family in families
        for name, labels, value, *_ in family.samples
    }


@contextmanager
def closed_port():
    """A port that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def transaction(server, *statements):
    """Run statements, hold their locks for the length of the block, and commit. Gives the last one's rows."""
    opened = server.app.database.engine.transaction()
    session = server.run(opened.__aenter__())
    try:
        yield [server.run(session.fetch(statement)) for statement in statements][-1]
    finally:
        server.run(opened.__aexit__(None, None, None))


def sql(server, *statements):
    with transaction(server, *statements) as rows:
        return [dict(row) for row in rows]
