"""tasktrail beside another server, on the same rows, in interleaved runs."""

from statistics import median

from . import operations, report, servers
from .operations import comparable

CHECKED = 20
# Too few of a slow operation end in one run to give its rate, so its runs are this many times as long.
LONGER = 5


def _answer(served, query, variables):
    data = served.data(query, **variables)
    # The peer's aliased mutations stand for one list.
    if "a0" in data:
        return comparable(list(data.values()))
    ((key, value),) = data.items()
    return comparable(comparable(value), key)


def _compare(operation, ours, other, options):
    if not options.wants(operation.name):
        return
    drawn = [operation.draw() for _ in range(operation.variety)]
    sides = [
        (ours, [(operation.ours, own) for own, _ in drawn]),
        (other, [(operation.peers, peers) for _, peers in drawn]),
    ]
    answers = []
    for at in range(min(CHECKED, operation.variety // 10)):
        own, others = (_answer(served, *requests[at]) for served, requests in sides)
        assert own == others, f"The answers to {operation.name} differ:\n{own}\n{others}"
        answers.append(own)
    assert any(answers), f"Every answer to {operation.name} is empty."

    def run(served, requests, seconds):
        measure = served.load(requests, operation.connections, seconds)
        is_slow = measure.per_second < 35
        return served.load(requests, operation.connections, LONGER * seconds) if is_slow else measure

    for served, requests in sides:
        served.load(requests, operation.connections, options.warm_up)
    runs = [[run(served, requests, options.seconds) for served, requests in sides] for _ in range(options.runs)]
    own, others = ([median(figures) for figures in zip(*side, strict=True)] for side in zip(*runs, strict=True))
    ratios = sorted(mine.per_second / theirs.per_second for mine, theirs in runs)
    spread = f"{ratios[0]:.2f}–{ratios[-1]:.2f}"
    report.row(operation.name, own[0], others[0], f"**{median(ratios):.2f}**", spread, own[1], others[1])


def _heading(title, other):
    report.table(title, "operation", "tasktrail /s", f"{other} /s", "ratio", "range", "p99 ms", f"{other} p99 ms")


def _memory(ours, other, name):
    own, others = (servers.megabytes(served.pid, "VmHWM") for served in (ours, other))
    print(f"\nPeak memory: tasktrail {own:.0f} MB, {name} {others:.0f} MB.")


def peer(postgres, _sqlite, options):
    """Every operation beside PostGraphile."""
    tasks = options.tasks
    with (
        postgres.copy(tasks) as copy,
        postgres.copy(tasks, "peers") as peers_copy,
        servers.tasktrail(copy) as ours,
        servers.postgraphile(peers_copy) as other,
    ):
        _heading(f"Beside PostGraphile, {tasks:,} tasks in PostgreSQL", "PostGraphile")
        ids = copy.some_ids()
        reads = operations.basic_reads(ids) + operations.further_reads(copy, ours, other, tasks, ids)
        for operation in reads + operations.writes(copy, options.bulk_connections):
            _compare(operation, ours, other, options)
        _memory(ours, other, "PostGraphile")


def stock(_postgres, sqlite, options):
    """Reads on SQLite beside Strawberry and Tortoise as they come."""
    with sqlite.copy(options.tasks) as copy, servers.tasktrail(copy) as ours, servers.stock(copy) as other:
        _heading(f"Beside a stock server, {options.tasks:,} tasks in SQLite", "stock")
        for operation in operations.basic_reads(copy.some_ids()):
            same = operation._replace(peers=operation.ours, draw=lambda draw=operation.draw: draw()[:1] * 2)
            _compare(same, ours, other, options)
        _memory(ours, other, "stock")
