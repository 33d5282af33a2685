"""A bound on one time under the order of another, over tasks whose times lie from an instant to years apart."""

import operator
from itertools import product
from random import Random

import pytest
from importing import Org, lines
from read_model import ORDERS
from statement_log import statement_log
from tasktrail.db.reads import reader
from tasktrail.db.reads.time_bounds import SPREADS
from tasktrail.db.times import format_time

MIDDLE = 1_500_000_000_000_000
GAPS = [0, 1, 1 << 47, *(spread + nudge for spread in SPREADS[:-1] for nudge in (-1, 0, 1))]
KINDS = "abc"
SIDES = {"After": operator.gt, "Before": operator.lt}
PAGE = """query($f: TaskFilter, $o: TaskOrder!, $n: Int, $a: String) {
    tasks(filter: $f, orderBy: $o, first: $n, after: $a) { nodes { id } pageInfo { endCursor } }
}"""


def some_times(random):
    """One of them is next to the middle, and either other may be before it or after it."""
    gap = random.choice(GAPS) * random.choice([-1, 1])
    times = [MIDDLE + random.choice([-1, 1]), MIDDLE + gap + random.choice([-1, 1]), MIDDLE + random.choice([0, gap])]
    return dict(zip(random.sample(["created", "updated", "finished"], 3), times, strict=True))


def record(task_id, times):
    names = {"created": "createdAt", "updated": "lastUpdatedAt", "finished": "finishedAt"}
    kind = KINDS[int(task_id[1:]) % 3]
    task = {"id": task_id, "task": "x", "status": "completed", "taskType": kind, "tags": [kind]}
    return task | {names[one]: format_time(times[one]) for one in times}


@pytest.mark.parametrize(
    ("beside", "kinds"), [({}, "abc"), ({"type": ["a"]}, "a"), ({"type": ["a", "c"]}, "ac"), ({"tags": ["b"]}, "b")]
)
def test_pages_are_whole_and_in_order_whatever_the_gaps(server, monkeypatch, beside, kinds):
    monkeypatch.setattr(reader, "ROUNDS", ((0, 0),))
    random, org = Random(5), Org(server)
    tasks = {f"t{number}": some_times(random) for number in range(400)}
    # The source lists its newest first.
    org.load(stdin=lines(*(record(*task) for task in reversed(tasks.items()))))
    tasks = {one: times for number, (one, times) in enumerate(tasks.items()) if KINDS[number % 3] in kinds}
    with statement_log(server) as log:
        for time, side, order in product(("created", "updated", "finished"), SIDES, ORDERS):
            matching = [one for one, times in tasks.items() if SIDES[side](times[time], MIDDLE)]
            expected = sorted(matching, key=lambda one: tasks[one][order[:7].lower()])
            seen, cursor = [], None
            for size in (3, 20, 400):
                page = org.api.one(PAGE, f={time + side: format_time(MIDDLE), **beside}, o=order, n=size, a=cursor)
                seen += [node["id"] for node in page["nodes"]]
                cursor = page["pageInfo"]["endCursor"]
            assert seen == expected[:: -1 if order.endswith("DESC") else 1], (time, side, order)
    assert sum("spread" in statement.sql for statement in log) >= 30
