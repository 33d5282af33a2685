"""What a server's process holds once its clients have gone. Reads Linux's /proc."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from cluster import run_sql
from harness import eventually
from operating import scrape

# Its files, and the most connections that its pools and its callbacks to one receiver can have.
MOST_DESCRIPTORS = 80
# For reads and writes and one that listens; and as many for a server that the test itself runs.
MOST_CONNECTIONS = 2 * (16 + 4 + 1)


def _descriptors(server):
    targets = []
    for link in Path(f"/proc/{server.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(str(link.readlink()))
    return targets


def _clients(server):
    """How many accepted connections the process has open."""
    port, own = f":{int(server.url.rpartition(':')[2]):04X}", set(_descriptors(server))
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return len({one[9] for one in sockets if one[1].endswith(port) and f"socket:[{one[9]}]" in own}) - 1


def is_unlocked(url):
    """No transaction is open, not even one that reads."""
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    own = "datname = current_database() AND application_name = 'tasktrail'"
    states = [row["state"] for row in run_sql(url, f"SELECT state FROM pg_stat_activity WHERE {own}")]
    return set(states) == {"idle"} and len(states) <= MOST_CONNECTIONS


def check_nothing_is_held(server, database_url):
    """The server has metrics on, and none of its `http` client's requests is under way. Gives what it has open."""

    def is_at_rest():
        values = scrape(server.http, server.url)
        return values["watchers"] == 0 and values["open_requests"] == 1

    eventually(is_at_rest)
    eventually(lambda: is_unlocked(database_url))
    server.http.close()
    eventually(lambda: _clients(server) == 0)
    assert len(_descriptors(server)) <= MOST_DESCRIPTORS
    return len(_descriptors(server))


def memory_mib(server):
    return round(int(Path(f"/proc/{server.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024)
