"""Prometheus metrics. Every label has a small, fixed set of values."""

import asyncio
import os
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response

from ...db.database import Database
from ...db.errors import Code, Refusal
from ...db.feed.watchers import Hub

# prometheus-client reads this when it is imported, and then keeps each process's values in a file in that folder.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
SAMPLE_SECONDS = 0.5
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    _database: Database
    _hub: Hub

    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self.requests = Counter("tasktrail_requests", "HTTP requests answered.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "tasktrail_request_seconds", "Time to answer an operation.", ["field"], buckets=BUCKETS, registry=own
        )
        self._errors = Counter("tasktrail_errors", "GraphQL errors.", ["code"], registry=own)
        self._reads = Counter("tasktrail_database_reads", "Read statements.", registry=own)
        self._lag = Histogram("tasktrail_loop_lag_seconds", "How late a timer fires.", buckets=BUCKETS, registry=own)
        self.open = self._gauge("tasktrail_open_requests", "Requests, streams and sockets under way.")
        self._watchers = self._gauge("tasktrail_watchers", "Open subscriptions and waits.")
        self._workers = self._gauge("tasktrail_workers", "Worker processes.")
        self._workers.set(1)
        self._commits = Counter("tasktrail_commits", "Transactions that changed tasks or batches.", registry=own)
        # A series that starts at its first error would hide that error from `increase`.
        for code in Code:
            self._errors.labels(code)
        self._counted_reads = 0
        if SHARED_FOLDER in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)

    def attach(self, database: Database, hub: Hub) -> None:
        self._database, self._hub = database, hub
        database.writer.listeners.append(lambda _org: self._commits.inc())

    def _gauge(self, name: str, description: str) -> Gauge:
        return Gauge(name, description, registry=self._registry, multiprocess_mode="livesum")

    def count_error(self, code: str) -> None:
        self._errors.labels(code).inc()

    def _sample(self) -> None:
        self._watchers.set(self._hub.watcher_count)
        reads = self._database.engine.reads
        self._reads.inc(reads - self._counted_reads)
        self._counted_reads = reads

    async def run(self) -> None:
        """Keeps this worker's values fresh for a scrape that another answers. Runs until it is cancelled."""
        loop = asyncio.get_running_loop()
        while True:
            due = loop.time() + SAMPLE_SECONDS
            await asyncio.sleep(SAMPLE_SECONDS)
            self._lag.observe(max(loop.time() - due, 0))
            self._sample()

    async def response(self, database_is_up: bool) -> Response:
        self._sample()
        # These are the same from every worker, so they are not summed.
        shared = CollectorRegistry()
        Gauge("tasktrail_database_up", "Whether the database can be read.", registry=shared).set(database_is_up)
        with suppress(Refusal):
            if database_is_up:
                pending = await self._database.pending_callbacks()
                Gauge("tasktrail_pending_callbacks", "Callbacks still to deliver.", registry=shared).set(pending)
        return Response(generate_latest(self._registry) + generate_latest(shared), media_type=CONTENT_TYPE_PLAIN_0_0_4)
