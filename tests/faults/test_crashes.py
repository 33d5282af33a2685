"""SIGKILL at random moments. Nothing that was answered is lost, and nothing is left half done."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress

import httpx
import pytest
from forks import forked, forked_server
from harness import Client, Server, eventually
from importing import Org, fotor, lines
from operating import command
from receiver import Receiver
from recount import recount
from traffic import Traffic
from writing import METRICS, changes_after, count, cursor_now, metrics, write

pytestmark = pytest.mark.soaks


@pytest.fixture
def dice():
    return random.Random(6)


def linger(dice, most_seconds):
    """Chooses the moment of a kill. No outcome depends on it."""
    time.sleep(dice.uniform(0, most_seconds))


def test_killed_servers_lose_no_write_count_callback_or_change(new_database, tmp_path, dice, soak):
    url, kills = new_database(), 0
    with Receiver() as receiver:
        with Server(url) as first:
            api = first.new_org()
            traffic = Traffic(api, receiver)
        while kills < soak(4, 200):
            with ExitStack() as stack:
                # At times there are two, so that one dies with the lock that the other waits for.
                names = "ab" if kills % 4 == 2 else "a"
                servers = [stack.enter_context(forked_server(url, tmp_path / name)) for name in names]
                with traffic.flowing(*(Client(server.http, server.url, api.key) for server in servers)):
                    try:
                        traffic.await_more(4)
                    finally:
                        for server in servers:
                            linger(dice, 0.4)
                            server.kill()
                kills += len(servers)
        with Server(url, callback_allowed_networks=["127.0.0.1/32"]) as last:
            figures = traffic.check(last, Client(last.http, last.url, api.key))
    assert figures["unanswered"] >= kills and figures["callbacks"]
    print(f"\n{kills} kills: {figures}")


def kill_while_storing(org, file, total, log, dice):
    """Kill an import each time that it has stored more, until little is left. Gives the number of kills."""
    kills = 0
    while (stored := count(org.api)) < total - 2000:
        with forked(org.server.database_url, log, "import", file, "--org", org.api.org) as process:
            eventually(lambda stored=stored: count(org.api) > stored or not process.is_alive(), 120)
            linger(dice, 0.05)
            assert process.is_alive(), log.read_text()
        assert stored < count(org.api) < total
        kills += 1
    return kills


def test_a_killed_import_or_restore_is_finished_by_running_it_again(server, tmp_path, dice, soak):
    total, source, export = soak(2500, 15_000), tmp_path / "source.jsonl", tmp_path / "export.jsonl"
    source.write_text(lines(*(fotor(f"t{n}", dice.choice(["processing", "completed"])) for n in range(total))))
    imported, restored = Org(server), Org(server)
    import_kills = kill_while_storing(imported, source, total, tmp_path / "log", dice)
    imported.load(source)
    tasks = recount(imported.api)
    assert {key: task["version"] for key, task in tasks.items()} == {f"t{n}": 1 for n in range(total)}

    export.write_text(imported.export())
    restore_kills = kill_while_storing(restored, export, total, tmp_path / "log", dice)
    restored.load(export)
    assert list(recount(restored.api).items()) == list(tasks.items())
    assert len(changes_after(restored.api, None, page=1000)[0]) == total
    assert import_kills and restore_kills
    print(f"\n{total} tasks: {import_kills} kills of the import, {restore_kills} of the restore")


def test_a_killed_migration_is_finished_by_the_next_command(new_database, tmp_path, dice, soak):
    started = time.monotonic()
    with forked(new_database(), tmp_path / "log", "migrate") as process:
        process.join()
    assert process.exitcode == 0
    seconds, kills = time.monotonic() - started, 0
    while kills < soak(2, 50):
        url = new_database()
        with forked(url, tmp_path / "log", "migrate") as process:
            linger(dice, seconds)
        if "up to date" in (tmp_path / "log").read_text():
            seconds *= 0.9
        else:
            kills += 1
        command(url, "org", "create", "after")
        command(url, "demo", "--org", "after", "--tasks", 5)
        assert command(url, "export", "--org", "after").stdout.count("\n") >= 7
    print(f"\n{kills} kills of a migration")


def test_a_killed_cancel_of_a_large_batch_happened_wholly_or_not_at_all(new_database, tmp_path, dice, soak):
    url, size, ends = new_database(), soak(1000, 20_000), Counter()

    def cancel(api):
        with suppress(httpx.TransportError):
            return write(api, "cancelBatch", "b")

    with Receiver() as receiver, Server(url, callback_allowed_networks=["127.0.0.1/32"]) as witness:
        api = witness.new_org()
        api.create_batch(id="b", open=True, callbackUrl=receiver.url)
        for _ in range(size // 1000):
            write(api, "addBatchTasks", "b", [{"callbackUrl": receiver.url}, *[{}] * 999])
        cursor, seconds = cursor_now(api), 0.02
        # Each kill comes later than the last, until one comes too late.
        while not ends["CANCELLED"]:
            with ThreadPoolExecutor(1) as pool, forked_server(url, tmp_path / "log") as victim:
                answer = pool.submit(cancel, api.like(server=victim))
                wait([answer], seconds)
            seconds *= soak(4, 1.5) * dice.uniform(0.9, 1.1)
            # This waits for the lock, and so for the end of the dead server's transaction.
            write(api, "deleteTasks", ["none"])
            batch = api.batch("b", f"status {METRICS}")
            status = batch["status"]
            assert status == "CANCELLED" or not answer.result()
            assert batch["metrics"] == metrics(**{status.lower(): size})
            assert count(api, status=[status]) == count(api, status=[status], hasParent=False) == size
            assert (cursor_now(api) == cursor) == (status == "PENDING")
            ends[status] += 1
        # A task whose callback is delivered meanwhile changes again.
        assert len(recount(api)) == len(dict(changes_after(api, cursor, page=1000)[0])) == size
        witness.clock.skip(61)
        eventually(lambda: len({request.event["data"]["id"] for request in receiver.requests}) == size // 1000 + 1)
    print(f"\nKills in the cancel of {size} tasks left it: {dict(ends)}")
