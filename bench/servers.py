"""The servers under test, each one process on loopback, and the load that wrk puts on them."""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import NamedTuple

import httpx
from cluster import free_port
from harness import Client, ServerProcess, eventually
from npm import node_in

HERE = Path(__file__).parent


class Measure(NamedTuple):
    per_second: float
    p99_ms: float


def megabytes(pid, figure="VmRSS"):
    """A process's resident memory; VmHWM is its peak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(figure)) * 1024 / 1e6


class Served(Client):
    def __init__(self, http, url, key, pid):
        super().__init__(http, url, key)
        self.pid = pid

    def load(self, requests, connections, seconds):
        """Post (query, variables) pairs in turn. Any reply with an error fails the benchmark."""
        with tempfile.NamedTemporaryFile("w") as bodies:
            bodies.writelines(json.dumps({"query": query, "variables": given}) + "\n" for query, given in requests)
            bodies.flush()
            headers = {"Content-Type": "application/json", **self.headers}
            command = [
                "wrk",
                "-t1",
                f"-c{connections}",
                f"-d{ceil(seconds) + 5}s",
                "--timeout",
                "120s",
                "-s",
                HERE / "load.lua",
            ]
            command += [f"-H{name}: {value}" for name, value in headers.items()]
            command += [f"{self.url}/graphql", "--", bodies.name, str(random.getrandbits(30))]
            # wrk takes only whole seconds, but reports as usual when it is interrupted.
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
                wrk.stdout.readline()
                time.sleep(seconds)
                wrk.send_signal(signal.SIGINT)
                output = wrk.stdout.read()
        count, micros, p99, faults = map(int, output.split("RESULT")[1].split())
        assert not faults, f"{faults} of {count} replies from {self.url} were not clean."
        self._settle()
        return Measure(count / micros * 1e6, p99 / 1000)

    @staticmethod
    def _settle():
        """Requests that wrk abandoned are still running, and must not slow whoever is measured next."""

        def is_idle():
            running = int(Path("/proc/loadavg").read_text().split()[3].split("/")[0])
            calm.append(running <= 1)
            return len(calm) > 3000 or (len(calm) >= 5 and all(calm[-5:]))

        calm = []
        eventually(is_idle, 120)


@contextmanager
def tasktrail(copy, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(copy.url, Path(folder) / "log", **settings) as server,
        httpx.Client(timeout=300, trust_env=False) as http,
    ):
        yield Served(http, server.url, copy.key, server.process.pid)


@contextmanager
def other_server(command, environment=(), key=None):
    """The command is given its port as a last argument."""
    port = free_port()
    process = subprocess.Popen([*command, str(port)], env=os.environ | dict(environment), cwd=HERE.parent)
    try:
        with httpx.Client(timeout=300, trust_env=False) as http:
            served = Served(http, f"http://127.0.0.1:{port}", key, process.pid)

            def answers():
                assert process.poll() is None
                try:
                    return served.data("{ __typename }")
                except httpx.TransportError:
                    return False

            eventually(answers, 120)
            yield served
    finally:
        process.terminate()
        process.wait()


def postgraphile(copy):
    subprocess.run(["psql", copy.url, "--quiet", "-v", "ON_ERROR_STOP=1", "-f", HERE / "peer/prepare.sql"], check=True)
    command = [node_in(HERE / "peer"), HERE / "peer/server.mjs", copy.url]
    return other_server(command, {"NODE_ENV": "production", "GRAPHILE_ENV": "production"})


def stock(copy):
    return other_server([sys.executable, "-m", "bench.stock", copy.url])


def gateway(served):
    command = [node_in(HERE / "peer"), HERE / "peer/gateway.mjs", f"{served.url}/graphql", f"Bearer {served.key}"]
    return other_server(command, {"NODE_ENV": "production", "APOLLO_TELEMETRY_DISABLED": "true"})
