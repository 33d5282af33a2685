"""Freezes what today's code stores as the next format version: `python tests/support/freezing.py`."""

import json
import random
import tempfile
from hashlib import sha256
from pathlib import Path

import dumps
from cluster import Cluster
from format_story import ORG, StoppedClock, asked, credentials, fill, questions
from harness import Server, eventually
from operating import command, sql
from receiver import Receiver
from tasktrail.db import migrations
from tasktrail.db.transfer.exports import FORMAT_VERSION

FORMATS = Path(__file__).parents[1] / "formats"
VERSIONS = sorted(int(folder.name) for folder in FORMATS.glob("[0-9]*"))
LOOPBACK = ["127.0.0.1/32"]


def current_format():
    files = sorted(Path(migrations.__file__).parent.glob("[0-9]*.py"))
    return {
        "migrations": {file.stem: sha256(file.read_text("utf-8").encode()).hexdigest() for file in files},
        "export": FORMAT_VERSION,
    }


def _after_an_outage(url, clock):
    with Server(url) as server:
        eventually(lambda: sql(server, "SELECT id FROM uptime WHERE seen_at > 0"))
    clock.skip(20)
    return Server(url, callback_allowed_networks=LOOPBACK)


def _written(url, receiver):
    """What must be the same on both databases, the export, and what is the database's own."""
    # Callbacks wait a random while between attempts.
    random.seed(1)
    with StoppedClock() as clock, _after_an_outage(url, clock) as server:
        api, creates, feed_cursors = fill(server, clock, receiver)
        answers = [asked(api, query) for query in questions(api)]
        own = credentials(server, api, feed_cursors)
        shared = {"now": clock.now, "receiver": receiver.url, "creates": creates, "answers": answers}
    return shared, command(url, "export", "--org", ORG).stdout, own


def freeze(folder):
    with tempfile.TemporaryDirectory() as scratch, Cluster(fsync="off") as cluster, Receiver() as receiver:
        urls = [f"sqlite:///{scratch}/tasktrail.db", cluster.new_database()]
        (shared, export, on_sqlite), (*same, on_postgres) = (_written(url, receiver) for url in urls)
        assert same == [shared, export], "The two databases disagree."
        files = {f"{dumps.kind_of(url)}.sql": dumps.dump(url) for url in urls} | {"export.jsonl": export}
    expected = {"format": current_format(), **shared, "sqlite": on_sqlite, "postgres": on_postgres}
    files["expected.json"] = json.dumps(expected, separators=(",", ":")).replace('{"query"', '\n{"query"') + "\n"
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


if __name__ == "__main__":
    freeze(folder := FORMATS / str(max(VERSIONS, default=0) + 1))
    print(f"Wrote {folder}.")
