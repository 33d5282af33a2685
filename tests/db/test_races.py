"""Writes that meet, from two server processes on one database."""

import asyncio
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import ServerProcess, run_command
from writing import METRICS, at_once, count, metrics, mutation, outcome


@pytest.fixture(scope="module")
def elsewhere(server, tmp_path_factory):
    """A second process beside this one, whose thread has the shared server."""
    with ServerProcess(server.database_url, tmp_path_factory.mktemp("races") / "log") as process:
        yield process


@pytest.fixture
def race(elsewhere):
    """Sends calls at the same moment, to the two processes in turn, and gives their outcomes."""

    def run(api, calls):
        # The addresses are plain HTTP, and loading certificates would take longer than the race.
        transport = httpx.AsyncHTTPTransport(verify=False)
        return [outcome(reply) for reply in asyncio.run(at_once(api, [api.url, elsewhere.url], calls, transport))]

    return run


def test_of_a_success_and_a_failure_at_once_exactly_one_wins(api, race):
    ids = api.create(*[{"status": "PROCESSING"}] * 10)
    calls = [mutation("updateTask", {"id": one, "status": status}) for one in ids for status in ("COMPLETED", "FAILED")]
    outcomes = race(api, calls)
    for task_id, *pair in zip(ids, outcomes[::2], outcomes[1::2], strict=True):
        pair.remove("ALREADY_TERMINAL")
        assert pair == [{"task": api.task(task_id, "id status version"), "changed": True}]


def test_identical_creates_at_once_make_one_task(api, race):
    for value, changes in (({"a": 1, "b": 2}, 1), ({"b": 2, "a": 1}, 0)):
        outcomes = race(api, [mutation("createTask", {"id": "a", "input": value})] * 20)
        assert (sum(one["changed"] for one in outcomes), count(api)) == (changes, 1)


def test_of_claims_at_one_version_exactly_one_wins(api, race):
    api.create({"id": "a"})
    outcomes = race(api, [mutation("updateTask", {"id": "a", "agentId": a, "expectedVersion": 1}) for a in "stuvwxyz"])
    assert outcomes.count("CONFLICT") == 7 and api.task("a", "version") == {"version": 2}


def test_the_concurrency_limit_is_exact(server, race):
    api = server.new_org(max_running_batches=3)
    outcomes = race(api, [mutation("createBatch", {"tasks": [{}]})] * 10)
    assert outcomes.count("CONCURRENCY_LIMIT_REACHED") == 7
    assert api.one("{ batches { totalCount } }")["totalCount"] == count(api) == 3


def test_metrics_stay_exact_when_a_cancel_meets_reports(api, race):
    ids = [str(n) for n in range(20)]
    api.create_batch(id="b", open=True, tasks=[{"id": task_id} for task_id in ids])
    calls = [mutation("updateTask", {"id": task_id, "status": "COMPLETED"}) for task_id in ids]
    late = race(api, [*calls[:10], mutation("cancelBatch", "b"), *calls[10:]]).count("ALREADY_TERMINAL")
    assert api.batch("b", METRICS)["metrics"] == metrics(completed=20 - late, cancelled=late)
    assert (count(api, status=["COMPLETED"]), len(api.ids(status=["CANCELLED"]))) == (20 - late, late)


def test_updates_from_two_processes_meet_no_lock_error_while_an_import_runs(server, api, race, tmp_path):
    source, imported = tmp_path / "tasks.jsonl", 3000
    record = {"type": "images", "created_at": 1772323200, "request": {"prompt": "a fox"}, "response": {"success": True}}
    source.write_text("".join(json.dumps({"id": f"imported-{n}", **record}) + "\n" for n in range(imported)))
    ids, rounds, overlaps = api.create(*[{}] * 50), 0, False
    with ThreadPoolExecutor(1) as thread:
        importing = thread.submit(run_command, server.database_url, "import", source, "--org", api.org)
        while not importing.done():
            before, rounds = count(api), rounds + 1
            outcomes = race(api, [mutation("updateTask", {"id": one, "stage": str(rounds)}) for one in ids])
            assert Counter(one if isinstance(one, str) else one["task"]["version"] for one in outcomes) == {
                rounds + 1: 50
            }
            overlaps |= count(api) > before
        importing.result()
    assert overlaps and count(api) == imported + 50
