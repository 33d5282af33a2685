"""The less usual ways to ask, and the server's memory."""

import asyncio
import random
import threading
import time

from . import report, servers, sockets
from .operations import FIELDS, new_task
from .timing import Timer, middle_and_tail

REPEATS = 1_000
DISTINCT_TEXTS = 100_000
ONE_TASK = f"query($id: ID!) {{ task(id: $id) {{ {FIELDS} }} }}"
SEVERAL = f"""query($id: ID!) {{
    task(id: $id) {{ {FIELDS} }}
    tasks {{ totalCount nodes {{ {FIELDS} }} }}
    taskStats(groupBy: [STATUS]) {{ status count }}
}}"""


def _times(api, ids, query):
    with Timer(api) as timer:
        return [timer.milliseconds(query(at), id=random.choice(ids)) for at in range(REPEATS)]


def _unseen(at):
    return ONE_TASK.replace("task(", f"t{at}: task(")


async def _over_socket(api, ids):
    times = []
    async with sockets.open_socket(api) as socket:
        for at in range(REPEATS):
            start = time.perf_counter()
            await sockets.start(socket, str(at), ONE_TASK, {"id": random.choice(ids)})
            await sockets.next_data(socket)
            times.append((time.perf_counter() - start) * 1000)
    return times


def _beside_writes(api, ids):
    done = threading.Event()

    def write():
        while not done.is_set():
            api.create(*tasks)

    def read():
        time.sleep(0.003)
        return timer.milliseconds(ONE_TASK, id=random.choice(ids))

    tasks = [new_task() for _ in range(100)]
    writer = threading.Thread(target=write)
    writer.start()
    try:
        with Timer(api) as timer:
            return [read() for _ in range(REPEATS)]
    finally:
        done.set()
        writer.join()


def paths(postgres, sqlite, options):
    """One request at a time: a first-seen text, several root fields, a socket, a gateway, and beside writes."""
    report.table(f"One request at a time, {options.tasks:,} tasks", "database", "request", "median ms", "p99 ms")
    for database in options.databases(postgres, sqlite):
        with database.copy(options.tasks) as copy, servers.tasktrail(copy) as api, servers.gateway(api) as gateway:
            ids = copy.some_ids()
            for name, times in (
                ("one task", _times(api, ids, lambda _: ONE_TASK)),
                ("one task, in a text not seen before", _times(api, ids, _unseen)),
                ("one task, a page, its count and taskStats", _times(api, ids, lambda _: SEVERAL)),
                ("one task over a socket", asyncio.run(_over_socket(api, ids))),
                ("one task through Apollo Gateway", _times(gateway, ids, lambda _: ONE_TASK)),
                ("one task, while another client writes 100 a call", _beside_writes(api, ids)),
            ):
                report.row(database.label, name, *middle_and_tail(times))


def memory(postgres, sqlite, options):
    """An idle server's memory, and its growth over 100,000 different query texts."""
    marks = (DISTINCT_TEXTS // 10, DISTINCT_TEXTS // 2, DISTINCT_TEXTS)
    report.table("Resident MB", "database", "idle", *(f"after {mark:,} texts" for mark in marks))
    for database in options.databases(postgres, sqlite):
        with database.copy(0) as copy, servers.tasktrail(copy) as api, Timer(api) as timer:
            sizes = [servers.megabytes(api.pid)]
            for at in range(1, DISTINCT_TEXTS + 1):
                timer.milliseconds(f'{{ t{at}: task(id: "{at}") {{ id status }} }}')
                sizes += [servers.megabytes(api.pid)] if at in marks else []
            report.row(database.label, *sizes)
