"""Leases, and the grace that they and deadlines get after an outage."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from harness import Clock, Server, eventually
from recount import recount
from tasktrail.db.jobs import uptime
from tasktrail.db.times import SECOND
from writing import changes_after, cursor_now, fault, write

LEASED = {"id": "t", "status": "PROCESSING", "agentId": "a", "leaseSeconds": 600}


@pytest.fixture(scope="module", autouse=True)
def quick_polls():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tasktrail.server.jobs.POLL_SECONDS", 0.02)
        yield


@pytest.fixture(scope="module")
def server(new_database):
    with Server(new_database()) as running:
        yield running


def status_of(api, task_id="t"):
    return api.task(task_id, "status")["status"]


def becomes(api, status, task_id="t"):
    eventually(lambda: status_of(api, task_id) == status)


def let_expire(api):
    """Wait until the server has applied what is due. It goes oldest first, so these heartbeats come last."""
    soon = {"status": "PROCESSING", "isHeartbeat": True}
    leased, timed = api.create({**soon, "leaseSeconds": 0.001}, {**soon, "timeoutSeconds": 0.001})
    becomes(api, "UNKNOWN", leased)
    becomes(api, "TIMED_OUT", timed)


def lapse(server, api):
    server.clock.skip(600)
    becomes(api, "UNKNOWN")


def test_a_lease_that_runs_out_leaves_the_task_unknown_and_live(server, api):
    api.create_batch(id="b", tasks=[LEASED])
    cursor = cursor_now(api)
    lapse(server, api)

    fields = "isTerminal errorCode version attempts { outcome } history { status } batch { status }"
    lapsed = {
        "isTerminal": False,
        "errorCode": None,
        "version": 2,
        "attempts": [{"outcome": None}],
        "history": [{"status": "PROCESSING"}, {"status": "UNKNOWN"}],
        "batch": {"status": "PROCESSING"},
    }
    let_expire(api)
    assert dict(changes_after(api, cursor, fields)[0])["t"] == lapsed
    recount(api)


def test_renewing_or_clearing_a_lease_keeps_it_from_lapsing(server, api):
    api.create(*({**LEASED, "id": name} for name in ("t", "renewed", "cleared", "retried", "done")))
    server.clock.skip(300)
    api.update(id="t", progress=0.5)
    api.update(id="renewed", leaseSeconds=600)
    api.update(id="cleared", leaseSeconds=None)
    api.update(id="retried", status="PENDING")
    api.update(id="done", status="COMPLETED")
    server.clock.skip(300)
    let_expire(api)
    assert api.ids(status=["UNKNOWN"]) == ["t"]
    for name in ("cleared", "retried", "done"):
        assert api.task(name, "leaseExpiresAt") == {"leaseExpiresAt": None}


@pytest.mark.parametrize(
    "word", [{"progress": 0.5}, {"leaseSeconds": 600}, {"status": "PROCESSING"}, {"expectedAttempt": 1}], ids=str
)
def test_the_workers_next_word_revives_the_attempt_with_a_new_lease(server, api, word):
    api.create(LEASED)
    lapse(server, api)
    api.update(id="t", **word)
    let_expire(api)
    assert api.task("t", "status attempt") == {"status": "PROCESSING", "attempt": 1}
    lapse(server, api)


def test_a_change_of_tags_or_labels_revives_nothing(server, api):
    api.create(LEASED)
    lapse(server, api)
    api.update(id="t", tags=["stuck"], labels={"seen": "yes"}, metadata={"by": "operator"})
    assert status_of(api) == "UNKNOWN"


def test_a_result_after_a_lapse_is_an_ordinary_result(server, api):
    api.create(LEASED)
    lapse(server, api)
    api.update(id="t", status="COMPLETED", output=1, expectedAttempt=1)
    assert api.task("t", "output leaseExpiresAt lateReport { status } attempts { outcome }") == {
        "output": 1,
        "leaseExpiresAt": None,
        "lateReport": None,
        "attempts": [{"outcome": "COMPLETED"}],
    }


def test_another_worker_that_takes_a_lapsed_task_shuts_the_first_out(server, api):
    api.create(LEASED)
    lapse(server, api)
    api.update(id="t", agentId="b", leaseSeconds=600, expectedAttempt=1)
    assert api.task("t", "status attempts { agentId outcome }") == {
        "status": "PROCESSING",
        "attempts": [{"agentId": "a", "outcome": "LOST"}, {"agentId": "b", "outcome": None}],
    }
    assert fault(api, "updateTask", {"id": "t", "status": "COMPLETED", "expectedAttempt": 1})[0] == "CONFLICT"


def test_a_providers_own_unknown_is_not_revived_by_progress(api):
    api.create(LEASED)
    api.update(id="t", status="UNKNOWN")
    api.update(id="t", progress=0.5)
    assert api.task("t", "status leaseExpiresAt") == {"status": "UNKNOWN", "leaseExpiresAt": None}


def test_a_waiting_task_takes_no_lease(api):
    api.create({"id": "t", "leaseSeconds": 0.001})
    assert api.update(id="t", leaseSeconds=0.001) == {"changed": False}
    let_expire(api)
    assert api.task("t", "status leaseExpiresAt") == {"status": "PENDING", "leaseExpiresAt": None}


def test_the_deadline_is_the_final_limit(server, api):
    api.create({**LEASED, "timeoutSeconds": 1000})
    lapse(server, api)
    server.clock.skip(400)
    becomes(api, "TIMED_OUT")
    assert fault(api, "updateTask", {"id": "t", "leaseSeconds": 600}) == ("ALREADY_TERMINAL", "input.leaseSeconds")


@pytest.mark.parametrize("seconds", [0, -1, 1e12])
def test_an_impossible_lease_is_refused(api, seconds):
    assert fault(api, "createTask", {**LEASED, "leaseSeconds": seconds}) == ("BAD_INPUT", "input.leaseSeconds")


class Site:
    """One database and one organization, whose server can be stopped and started."""

    def __init__(self, url):
        self.url, self.clock, self.api = url, Clock(), None

    @contextmanager
    def up(self, after_seconds=0):
        self.clock.skip(after_seconds)
        with Server(self.url, clock=self.clock) as server:
            self.api = self.api or server.new_org()
            api = self.api.like(server=server)
            api.http = server.http
            let_expire(api)
            yield api


@pytest.fixture
def site(new_database):
    return Site(new_database())


def test_results_that_are_sent_after_an_outage_are_all_stored(site):
    with site.up() as api:
        ids = api.create(*[{"status": "PROCESSING", "timeoutSeconds": 8}] * 100)
    with site.up(after_seconds=20) as api:
        results = write(api, "updateTasks", [{"id": task_id, "status": "COMPLETED"} for task_id in ids])
        assert [result["error"] for result in results] == [None] * 100
        assert api.ids(status=["COMPLETED"]) == ids


@pytest.mark.parametrize(("outage", "still_waiting", "over"), [(40, 15, 45), (86_400, 35, 60)])
def test_grace_is_as_long_as_the_outage_and_a_minute_at_most(site, outage, still_waiting, over):
    with site.up() as api:
        api.create({**LEASED, "leaseSeconds": 30}, {"id": "timed", "timeoutSeconds": 30})
        api.create_batch(tasks=[{"id": "member"}], timeoutSeconds=30)
    with site.up(after_seconds=outage) as api:
        site.clock.skip(still_waiting)
        let_expire(api)
        assert api.ids(status=["UNKNOWN", "TIMED_OUT"]) == []
        site.clock.skip(over - still_waiting)
        eventually(lambda: api.ids(status=["UNKNOWN", "TIMED_OUT"]) == ["t", "timed", "member"])


def test_a_second_outage_does_not_cut_a_grace_short(site):
    with site.up() as api:
        api.create({"id": "t", "timeoutSeconds": 30})
    with site.up(after_seconds=600):
        pass
    with site.up(after_seconds=3) as api:
        site.clock.skip(20)
        let_expire(api)
        assert status_of(api) == "PENDING"


def test_a_server_that_joins_a_running_one_delays_nothing(site):
    with site.up() as api:
        api.create({"id": "t", "timeoutSeconds": 600})
        site.clock.skip(590)
        let_expire(api)
        with site.up():
            site.clock.skip(10)
            becomes(api, "TIMED_OUT")


def test_a_running_server_that_could_not_reach_its_database_gives_grace(new_database, monkeypatch):
    clock = Clock()
    # Skipped time then counts as time that passed between two of the server's polls.
    monkeypatch.setattr(uptime, "time", SimpleNamespace(monotonic=lambda: clock() / SECOND))

    async def outage():
        clock.skip(600)

    with Server(new_database(), clock=clock) as server:
        api = server.new_org()
        api.create({"id": "t", "timeoutSeconds": 300})
        let_expire(api)
        server.run(outage())
        eventually(
            lambda: server.run(server.app.database.engine.fetch("SELECT * FROM uptime WHERE outage_end > 0", ()))
        )
        let_expire(api)
        assert status_of(api) == "PENDING"
