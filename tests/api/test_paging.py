"""Cursors, and how many statements a page takes."""

import pytest
from statement_log import statement_log

PAGE = """query($order: TaskOrder! = CREATED_AT_DESC, $first: Int, $after: String, $last: Int, $before: String) {
    tasks(orderBy: $order, first: $first, after: $after, last: $last, before: $before) {
        nodes { id } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }"""


def page(api, **arguments):
    answer = api.one(PAGE, **arguments)
    return [task["id"] for task in answer["nodes"]], answer["pageInfo"]


def create(api, ids, **fields):
    return api.create(*({"id": task_id, **fields} for task_id in ids))


def test_tasks_of_one_moment_are_each_walked_once_in_both_directions(api):
    ids = create(api, [f"t{n * 37 % 60}" for n in range(60)], createdAt="2026-03-01T00:00:00Z")
    forward, backward, after, before = [], [], None, None
    for pages_left in reversed(range(9)):
        rows, info = page(api, first=7, after=after)
        forward, after = forward + rows, info["endCursor"]
        assert info["hasNextPage"] == (pages_left > 0)
        rows, info = page(api, last=7, before=before)
        backward, before = rows + backward, info["startCursor"]
        assert info["hasPreviousPage"] == (pages_left > 0)
    assert forward == backward == ids[::-1]


def test_a_task_that_changes_during_a_walk_moves_no_other(api):
    create(api, "abcd")
    rows, info = page(api, order="UPDATED_AT_DESC", first=2)
    api.update(id="a", progress=0.5)
    assert rows + page(api, order="UPDATED_AT_DESC", after=info["endCursor"])[0] == ["d", "c", "b"]


def test_a_walk_goes_on_from_a_deleted_task(api):
    create(api, "abcd")
    cursor = page(api, first=2)[1]["endCursor"]
    api.data('mutation { deleteTasks(ids: ["c"]) { deletedIds } }')
    assert page(api, after=cursor)[0] == ["b", "a"]
    assert page(api, last=5, before=cursor)[0] == ["d"]


@pytest.mark.parametrize("field", ["after", "before"])
def test_a_cursor_of_another_order_or_of_no_list_is_refused(api, field):
    create(api, "a")
    others = [page(api, order=order)[1]["endCursor"] for order in ("CREATED_AT_ASC", "UPDATED_AT_DESC")]
    own = page(api)[1]["endCursor"]
    for cursor in [*others, "x", "", "é\ud83d", own[:-4], own + "AAAA", "_" * 24, api.one("{ taskChangeCursor }")]:
        error = api.error(PAGE, **{field: cursor})
        assert (error["code"], error["field"]) == ("BAD_CURSOR", field), cursor


def test_another_organizations_cursor_is_only_a_place_in_time(server, api):
    other = server.new_org()
    create(other, ["theirs", "secret"], createdAt=2000)
    create(api, ["early"], createdAt=1000)
    create(api, ["late"], createdAt=3000)
    assert page(api, after=page(other, first=1)[1]["endCursor"])[0] == ["early"]


def test_a_page_has_twelve_rows_by_default(api):
    ids = create(api, "abcdefghijklm")
    assert page(api)[0] == ids[:0:-1]


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ("first: -1", "first"),
        ("last: -1", "last"),
        ("offset: -1", "offset"),
        ("offset: 1, last: 1", "offset"),
        ('offset: 1, after: "AQAAAAAAAAAAAAAAAAAAAAAA"', "offset"),
        ("orderBy: NEWEST", "orderBy"),
    ],
)
def test_paging_that_makes_no_sense_names_its_argument(api, arguments, field):
    error = api.error(f"{{ tasks({arguments}) {{ nodes {{ id }} }} }}")
    assert (error["code"], error["field"]) == ("BAD_INPUT", field)


def statements(server, api, query):
    with statement_log(server) as log:
        api.data(query)
    return [statement.sql for statement in log]


def test_only_what_is_selected_is_read(server, api):
    create(api, "ab", text="words", output=[1])
    (listing,) = statements(server, api, "{ tasks { nodes { id preview } pageInfo { hasNextPage } } }")
    assert not any(word in listing for word in ("COUNT(", "SUM(", "text", "input", "output", "metadata"))
    (counting,) = statements(server, api, "{ tasks { totalCount } }")
    assert '"rollup"' in counting and '"task"' not in counting


def test_relations_and_nested_pages_take_as_many_statements_for_many_rows_as_for_one(server, api):
    create(api, ["root"])
    inputs = " ".join(
        f'b{n}: createBatch(input: {{tasks: [{{parentId: "root"}}, {{}}]}}) {{ changed }}' for n in range(50)
    )
    api.data(f"mutation {{ {inputs} }}")
    for query, most, count in [
        ("{ tasks(first: %d) { nodes { batch { id } } } }", 100, 2),
        ("{ batches(first: %d) { nodes { tasks(first: 5) { nodes { id } } } } }", 50, 2),
        (
            "{ batches(first: %d) { nodes { tasks { totalCount nodes { parent { children { totalCount } } } } } } }",
            50,
            5,
        ),
    ]:
        assert [len(statements(server, api, query % size)) for size in (1, most)] == [count, count], query


def test_reads_by_id_that_start_together_share_a_statement(server, api):
    create(api, "ab")
    query = '{ a: task(id: "a") { id } b: task(id: "b") { id } c: task(id: "c") { id } }'
    assert len(statements(server, api, query)) == 1
    assert api.data(query) == {"a": {"id": "a"}, "b": {"id": "b"}, "c": None}
    assert api.token(taskIds=["b"]).data(query) == {"a": None, "b": {"id": "b"}, "c": None}


def test_equal_counts_that_start_together_share_a_statement(server, api):
    create(api, "ab", type="x")
    create(api, "c", type="y")
    counts = [f'{name}: tasks(filter: {{type: "{kind}"}}) {{ totalCount }}' for name, kind in ("ax", "by", "cx")]
    query = f"{{ {' '.join(counts)} }}"
    assert len(statements(server, api, query)) == 2
    assert [one["totalCount"] for one in api.data(query).values()] == [2, 1, 2]


def test_one_key_may_name_different_pages_under_nodes_and_edges(api):
    create(api, "p")
    create(api, "abc", parentId="p")
    answer = api.one("""{ tasks(filter: {ids: "p"}) {
        nodes { some: children(first: 1) { nodes { id } } }
        edges { node { some: children(last: 2) { nodes { id up: parent { id } } } } } } }""")
    assert answer["nodes"] == [{"some": {"nodes": [{"id": "c"}]}}]
    assert answer["edges"][0]["node"]["some"]["nodes"] == [{"id": name, "up": {"id": "p"}} for name in "ba"]
