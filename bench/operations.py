"""The operations that are compared, each as tasktrail and as PostGraphile spell it."""

import random
from collections.abc import Callable
from typing import NamedTuple

from tasktrail.cli.demo_data import PLACES
from tasktrail.db.times import DAY, format_time

FIELDS = "id status type progress preview resultUrl userId applicationId credits createdAt updatedAt finishedAt"
BATCH_FIELDS = "id name status createdAt"
# PostGraphile keeps `id` for its own global ids.
PEERS_FIELDS, PEERS_BATCH_FIELDS = (f"id: rowId {fields.removeprefix('id ')}" for fields in (FIELDS, BATCH_FIELDS))
NEWEST = "orderBy: [CREATED_AT_DESC, NUMBER_DESC]"
LISTED = 'org: "1", isHeartbeat: false'
APPLICATIONS = [f"app-{number}" for number in range(1, 21)]


class Operation(NamedTuple):
    name: str
    ours: str
    peers: str
    # Gives the variables of one request for each side.
    draw: Callable[[], tuple[dict, dict]]
    connections: int = 16
    # How many different requests the load cycles through.
    variety: int = 2000


def comparable(value, key=None):
    """A reply without what differs by design: the peer shows times and credits as they are stored."""
    match value:
        case {"nodes": nodes} if len(value) == 1:
            return comparable(nodes)
        case dict():
            return {name: comparable(inner, name) for name, inner in value.items()}
        case list():
            return sorted(map(comparable, value), key=str) if key == "unordered" else list(map(comparable, value))
        case str() if key == "credits":
            return int(value) / 1e6
        case str() if key.endswith("At") and value.isdigit():
            return format_time(int(value))
    return value


def _same(draw):
    return lambda: (given := draw(), given)


def _page(name, variable, ours, peers, draw, *, first=12, beside="", with_batch=False):
    """`ours` is a filter's fields, and `peers` the arguments that say the same."""
    selection, peers_selection = (
        f"{{ {beside} nodes {{ {task} {f'batch {{ {batch} }}' * with_batch} }} }}"
        for task, batch in ((FIELDS, BATCH_FIELDS), (PEERS_FIELDS, PEERS_BATCH_FIELDS))
    )
    ours_declared, peers_declared = variable if isinstance(variable, tuple) else (variable, variable)
    return Operation(
        name,
        f"query({ours_declared}) {{ a: tasks(first: {first}, {ours}) {selection} }}",
        f"query({peers_declared}) {{ a: allTasks(first: {first}, {NEWEST}, {peers}) {peers_selection} }}",
        draw,
    )


def _by(field):
    return f"filter: {{{field}: $v}}", f"condition: {{{LISTED}, {field}: $v}}"


def _deep_cursors(ours, peer, tasks):
    page = f"first: 1000, offset: {tasks * 9 // 10}"
    edges = "{ edges { cursor } }"
    own = ours.one(f"{{ tasks({page}) {edges} }}")["edges"]
    peers = peer.one(f"{{ allTasks({page}, {NEWEST}, condition: {{{LISTED}}}) {edges} }}")["edges"]
    return [({"v": one["cursor"]}, {"v": other["cursor"]}) for one, other in zip(own, peers, strict=True)]


def basic_reads(ids):
    application = _same(lambda: {"v": random.choice(APPLICATIONS)})
    return [
        Operation(
            "one task",
            f"query($id: ID!) {{ a: task(id: $id) {{ {FIELDS} }} }}",
            f'query($id: String!) {{ a: taskByOrgAndRowId(org: "1", rowId: $id) {{ {PEERS_FIELDS} }} }}',
            _same(lambda: {"id": random.choice(ids)}),
            variety=20_000,
        ),
        _page("page of 12", "$v: String", *_by("applicationId"), application),
        _page("page of 100", "$v: String", *_by("applicationId"), application, first=100),
        _page(
            "50 tasks with their batch",
            ("$v: [String!]", "$v: String"),
            *_by("type"),
            _same(lambda: {"v": random.choice(["image", "video", "audio"])}),
            first=50,
            with_batch=True,
        ),
    ]


def further_reads(copy, ours, peer, tasks, ids):
    cursors = _deep_cursors(ours, peer, tasks)
    ((oldest, newest),) = copy.rows("SELECT MIN(created_at), MAX(created_at) FROM task")
    users = [user for (user,) in copy.rows("SELECT user_id FROM batch GROUP BY 1 HAVING COUNT(user_id) >= 20")]
    selection = "{ nodes { %s tasks(first: 5 %s) { nodes { %s } } } }"

    def window():
        start = random.randrange(oldest, max(newest - 30 * DAY, oldest + 1))
        bounds = {"a": start, "b": start + 30 * DAY}
        return {name: format_time(at) for name, at in bounds.items()}, {name: str(at) for name, at in bounds.items()}

    def entities():
        chosen = random.sample(ids, 100)
        return {"v": [{"__typename": "Task", "id": task_id} for task_id in chosen]}, {"v": chosen}

    def search(name, words):
        found = "filter: {search: {isLong: {equalTo: false}, body: {includes: $v}}}"
        draw = _same(lambda: {"v": random.choice(words).lower()})
        return _page(name, "$v: String", "filter: {search: $v}", f"condition: {{{LISTED}}}, {found}", draw)

    between = "filter: {createdAt: {greaterThanOrEqualTo: $a, lessThan: $b}}"
    return [
        Operation(
            "20 batches with 5 tasks each",
            "query($v: String) { a: batches(first: 20, filter: {userId: $v})"
            f" {selection % (BATCH_FIELDS, '', FIELDS)} }}",
            f'query($v: String) {{ a: allBatches(first: 20, {NEWEST}, condition: {{org: "1", userId: $v}})'
            f" {selection % (PEERS_BATCH_FIELDS, 'orderBy: [CREATED_AT_ASC, NUMBER_ASC]', PEERS_FIELDS)} }}",
            _same(lambda: {"v": random.choice(users)}),
        ),
        _page(
            f"page {tasks * 9 // 10:,} deep",
            ("$v: String", "$v: Cursor"),
            "after: $v",
            f"after: $v, condition: {{{LISTED}}}",
            lambda: random.choice(cursors),
        ),
        Operation(
            "100 entities by key",
            f"query($v: [_Any!]!) {{ unordered: _entities(representations: $v) {{ ... on Task {{ {FIELDS} }} }} }}",
            f'query($v: [String!]) {{ unordered: allTasks(condition: {{org: "1"}}, filter: {{rowId: {{in: $v}}}})'
            f" {{ nodes {{ {PEERS_FIELDS} }} }} }}",
            entities,
        ),
        _page(
            "page with totalCount, by status",
            ("$v: [TaskStatus!]", "$v: String"),
            *_by("status"),
            _same(lambda: {"v": random.choice(["COMPLETED", "FAILED", "CANCELLED", "PROCESSING"])}),
            beside="totalCount",
        ),
        _page(
            "page with totalCount, by 30 days",
            ("$a: DateTime, $b: DateTime", "$a: BigInt, $b: BigInt"),
            "filter: {createdAtMin: $a, createdBefore: $b}",
            f"condition: {{{LISTED}}}, {between}",
            window,
            beside="totalCount",
        ),
        search("search for a rare word", PLACES),
        search("search for a common word", ["lighthouse", "forest", "watercolor", "golden", "invoices"]),
    ]


def new_task():
    text = f"A quiet harbor near {random.choice(PLACES)}, at dawn"
    user, application = f"user-{random.randint(1, 5000)}", random.choice(APPLICATIONS)
    return {"type": "image", "source": "api", "text": text, "userId": user, "applicationId": application}


def writes(copy, bulk_connections):
    live = [task_id for (task_id,) in copy.rows("SELECT id FROM task WHERE finished_at IS NULL")]
    created = "{ task { status type text userId } }"

    def create():
        task = new_task()
        return {"v": task}, {"v": {"task": {**task, "org": "1", "preview": task["text"]}}}

    def update():
        task_id = random.choice(live)
        change = {"status": random.choice(["PROCESSING", "PAUSED"]), "progress": random.random()}
        return {"v": {"id": task_id, **change}}, {"v": {"org": "1", "rowId": task_id, "taskPatch": change}}

    def create_many():
        pairs = [create() for _ in range(1000)]
        return {"v": [ours["v"] for ours, _ in pairs]}, {f"v{at}": peers["v"] for at, (_, peers) in enumerate(pairs)}

    declared = ", ".join(f"$v{at}: CreateTaskInput!" for at in range(1000))
    aliased = " ".join(f"a{at}: createTask(input: $v{at}) {{ task {{ type }} }}" for at in range(1000))
    single = f"mutation($v: CreateTaskInput!) {{ a: createTask(input: $v) {created} }}"
    return [
        Operation("single create", single, single, create, 64, 20_000),
        Operation(
            "single update",
            "mutation($v: UpdateTaskInput!) { a: updateTask(input: $v) { task { id status progress } } }",
            "mutation($v: UpdateTaskByOrgAndRowIdInput!) { a: updateTaskByOrgAndRowId(input: $v)"
            " { task { id: rowId status progress } } }",
            update,
            64,
            50_000,
        ),
        Operation(
            "1,000 creates in one call",
            "mutation($v: [CreateTaskInput!]!) { createTasks(inputs: $v) { task { type } } }",
            f"mutation({declared}) {{ {aliased} }}",
            create_many,
            bulk_connections,
            variety=20,
        ),
    ]
