"""How soon a change reaches its watcher, and what the watchers cost the database."""

import asyncio
import random
import resource
import time
from contextlib import AsyncExitStack

from . import report, servers, sockets
from .timing import middle_and_tail

WRITES, WRITES_A_SECOND = 500, 50
ONE_TASK = "subscription($id: ID!) { task(id: $id) { id status stage } }"
ONE_USER = "subscription($id: String) { taskChanges(filter: {userId: $id}) { cursor task { id status stage } } }"


def _statements(copy):
    """Each read is a transaction of its own. PostgreSQL publishes an idle connection's counts within ten seconds."""
    time.sleep(11)
    return copy.rows(f"SELECT xact_commit FROM pg_stat_database WHERE datname = '{copy.name}'")[0][0]


async def _watch(socket, arrivals):
    while True:
        data = await sockets.next_data(socket)
        arrivals[data.get("taskChanges", data)["task"]["stage"]] = time.perf_counter()


async def _measure(copy, watched, writer, count):
    """Each watcher has a socket and a task of its own. Half follow the task, and half its user."""
    ids = [f"task-{at}" for at in range(count)]
    writer.create(*({"id": task_id, "userId": task_id} for task_id in ids))
    sent, arrivals = {}, {}

    def write():
        for stage in map(str, range(WRITES)):
            sent[stage] = time.perf_counter()
            writer.update(id=ids[int(stage) % count], stage=stage)
            time.sleep(random.uniform(0, 2 / WRITES_A_SECOND))

    async with AsyncExitStack() as stack:
        for at, task_id in enumerate(ids):
            socket = await stack.enter_async_context(sockets.open_socket(watched))
            await sockets.start(socket, "1", ONE_USER if at % 2 else ONE_TASK, {"id": task_id})
            stack.callback(asyncio.create_task(_watch(socket, arrivals)).cancel)
        before = await asyncio.to_thread(_statements, copy)
        await asyncio.to_thread(write)
        statements = await asyncio.to_thread(_statements, copy) - before
        memory = servers.megabytes(watched.pid)
    # A watcher may skip a state that another soon follows, and with few watchers some do.
    delays = [(arrivals[stage] - start) * 1000 for stage, start in sent.items() if stage in arrivals]
    assert len(delays) == WRITES or count < WRITES
    return len(delays), *middle_and_tail(delays), statements / WRITES, memory


def watchers(postgres, _sqlite, _options):
    """Changes made through one process reach 10 and 1,000 watchers on another."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    headings = ("watchers", "events", "median ms", "p99 ms", "statements a change", "MB")
    report.table(f"From sending a write to its event, {WRITES} writes on PostgreSQL", *headings)
    for count in (10, 1_000):
        with postgres.copy(0) as copy, servers.tasktrail(copy) as watched, servers.tasktrail(copy) as writer:
            report.row(count, *asyncio.run(_measure(copy, watched, writer, count)))
