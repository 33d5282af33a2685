"""The database fails under mixed writes, again and again. One server process rides it out."""

import resource
import shutil
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from cluster import Cluster
from forks import forked_server
from harness import Client, Server, eventually
from leaks import check_nothing_is_held
from proxy import Proxy
from receiver import Receiver
from streams import subscribe
from traffic import Traffic

pytestmark = [pytest.mark.soaks, pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit and /proc.")]

REFUSED = ("unavailable", "uncertain")


class FullDisk:
    """A small file system is really filled. On any other, a limit on the size of the process's files stands in."""

    def __init__(self, url, soak):
        self.url = self.direct_url = url
        self._ballast = Path(url.removeprefix("sqlite:///")).with_name("ballast")
        is_small = shutil.disk_usage(self._ballast.parent).total <= 64 << 20
        self.faults = [self.fill if is_small else self.limit] * soak(2, 50)

    def fill(self, _server, api, traffic):
        with suppress(OSError):
            self._ballast.write_bytes(bytes(64 << 20))
        try:
            self._check_only_reads_work(api, traffic)
        finally:
            self._ballast.unlink()

    def limit(self, server, api, traffic):
        before = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1 << 20, before[1]))
        try:
            self._check_only_reads_work(api, traffic)
        finally:
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, before)

    def _check_only_reads_work(self, api, traffic):
        traffic.await_more(8, *REFUSED)
        assert api.ids()


class FailingPostgres:
    def __init__(self, cluster, proxy, soak):
        self._cluster, self._proxy = cluster, proxy
        self.direct_url = cluster.new_database()
        self.url = proxy.before(self.direct_url)
        self.faults = [self.restart, self.crash, self.terminate, self.drop] * soak(1, 12) + [self.silence] * soak(0, 2)

    def restart(self, server, api, traffic, mode="fast"):
        self._cluster.stop(mode)
        try:
            traffic.await_more(8, *REFUSED)
            assert api.error("{ tasks { totalCount } }")["code"] == "UNAVAILABLE"
            assert server.http.get(f"{server.url}/readyz").status_code == 503
        finally:
            self._cluster.start()

    def crash(self, *arguments):
        self.restart(*arguments, mode="immediate")

    def terminate(self, *_):
        self._cluster.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'tasktrail'")

    def drop(self, *_):
        self._proxy.drop()

    def silence(self, _server, _api, traffic):
        self._proxy.silence()
        try:
            traffic.await_more(8, *REFUSED)
        finally:
            self._proxy.recover()


@pytest.fixture
def database(request, new_database, soak):
    if request.config.getoption("--database") == "sqlite":
        yield FullDisk(new_database(), soak)
    else:
        with Cluster(fsync="off") as cluster, Proxy(cluster.port) as proxy:
            yield FailingPostgres(cluster, proxy, soak)


def check_jobs_and_watchers_work(api, receiver):
    """A deadline is found, a watcher hears of it, and its callback is sent."""
    (task,) = api.create({"callbackUrl": receiver.url})
    with subscribe("socket", api, "subscription($id: ID!) { task(id: $id) { status } }", id=task) as stream:
        assert stream.one() == {"status": "PENDING"}
        api.update(id=task, timeoutSeconds=0.01)
        while (status := stream.one()["status"]) == "PENDING":
            pass
    assert status == "TIMED_OUT"
    eventually(lambda: any(request.event["data"]["id"] == task for request in receiver.requests))


def test_a_server_rides_out_outages_and_loses_nothing(database, tmp_path):
    with Receiver() as receiver, Receiver() as other_receiver:
        with Server(database.direct_url) as first:
            own, other = first.new_org(), first.new_org()
            traffic = Traffic(own, receiver)
        with forked_server(database.url, tmp_path / "log", metrics=True) as server:
            client = partial(Client, server.http, server.url)
            api = client(own.key)
            for fault in database.faults:
                with traffic.flowing(api):
                    traffic.await_more(10)
                    fault(server, api, traffic)
                    traffic.await_more(10)
            check_jobs_and_watchers_work(client(other.key), other_receiver)
            descriptors = check_nothing_is_held(server, database.direct_url)
        with Server(database.direct_url, callback_allowed_networks=["127.0.0.1/32"]) as last:
            figures = traffic.check(last, Client(last.http, last.url, own.key))
    assert "unanswered" not in figures
    faults = dict(Counter(fault.__name__ for fault in database.faults))
    print(f"\n{faults}: {figures}, slowest refusal {traffic.slowest_refusal:.1f} s, {descriptors} descriptors")
