"""createTask, createTasks and deleteTasks."""

import re

import pytest
from writing import TERMINAL, changes_after, count, cursor_now, fault, refusal, write

GIVEN = {
    "id": "full",
    "status": "COMPLETED",
    "stage": "done",
    "progress": 0.25,
    "type": "render",
    "text": "Draw a fox",
    "input": {"b": 1, "a": [None]},
    "output": "a bare string",
    "resultUrl": "https://files.example/fox.png",
    "errorCode": "partial",
    "failureReason": "One frame is missing.",
    "credits": 0.000001,
    "externalId": "e",
    "traceId": "t",
    "applicationId": "app",
    "userId": "u",
    "agentId": "agent",
    "scheduleId": "nightly",
    "source": "api",
    "key": "shared/art/",
    "tags": ["z", "a"],
    "metadata": [1.5],
    "isHeartbeat": True,
    "createdAt": "2026-03-01T00:00:00.000001Z",
    "startedAt": "2026-03-01T00:00:01.000000Z",
    "finishedAt": "2026-03-01T00:00:02.000000Z",
}


def test_a_task_keeps_every_value_that_it_was_given(api):
    fields = " ".join(GIVEN)
    assert write(api, "createTask", GIVEN, select=f"task {{ {fields} }} changed") == {"task": GIVEN, "changed": True}
    assert api.task("full", fields) == GIVEN


def test_an_empty_input_makes_a_pending_task_with_a_new_id_each_time(api):
    fields = "id status version tags isHeartbeat credits startedAt finishedAt deadline createdAt updatedAt"
    first, second = (write(api, "createTask", {}, select=f"task {{ {fields} }}")["task"] for _ in range(2))
    assert re.fullmatch("task_[0-9a-f]{24}", first["id"]) and first["id"] != second["id"]
    assert first["createdAt"] == first["updatedAt"] < second["createdAt"]
    assert list(first.values())[1:9] == ["PENDING", 1, [], False, None, None, None, None]


def test_the_same_create_again_gives_the_task_as_it_is_now(api):
    given = {"id": "a", "text": "hello", "timeoutSeconds": 3600}
    api.create(given)
    api.update(id="a", status="COMPLETED", output={"n": 1})
    cursor = cursor_now(api)
    assert write(api, "createTask", given, select="task { status version text output } changed") == {
        "task": {"status": "COMPLETED", "version": 2, "text": "hello", "output": {"n": 1}},
        "changed": False,
    }
    assert cursor_now(api) == cursor


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"input": {"a": 1, "b": {"c": 2, "d": 3}}}, {"input": {"b": {"d": 3, "c": 2}, "a": 1}}),
        ({}, {"status": "PENDING", "isHeartbeat": False, "tags": [], "text": None, "timeoutSeconds": None}),
        ({"key": "shared/a/"}, {"key": " Shared/A"}),
        ({"createdAt": "2026-03-01T09:00:00+09:00"}, {"createdAt": 1772323200}),
        (
            {"credits": 2, "progress": 1, "timeoutSeconds": 600},
            {"credits": 2.0, "progress": 1.0, "timeoutSeconds": 6e2},
        ),
        ({"tags": ["a", "b"]}, {"tags": ["a", "b", "a"]}),
    ],
)
def test_another_spelling_of_an_input_is_a_repeat(api, first, second):
    assert [write(api, "createTask", {"id": "a", **given})["changed"] for given in (first, second)] == [True, False]


def test_an_input_that_differs_in_any_one_field_is_a_conflict(api):
    api.create(GIVEN, {"id": "parent"})
    others = [{name: value for name, value in GIVEN.items() if name != left_out} for left_out in list(GIVEN)[1:]]
    extras = [{"parentId": "parent"}, {"timeoutSeconds": 5}, {"callbackUrl": "http://127.0.0.1:1/"}, {"metadata": [1]}]
    for other in [*others, *({**GIVEN, **extra} for extra in extras)]:
        assert fault(api, "createTask", other) == ("CONFLICT", "input.id"), other
    assert api.task("full", "version") == {"version": 1}


def test_tasks_and_batches_share_one_set_of_ids(api):
    api.create({"id": "task"})
    api.create_batch(id="batch", tasks=[{"id": "member"}])
    assert fault(api, "createTask", {"id": "batch"}) == ("CONFLICT", "input.id")
    assert fault(api, "createTask", {"id": "member"}) == ("CONFLICT", "input.id")
    assert fault(api, "createBatch", {"id": "task", "open": True}) == ("CONFLICT", "input.id")
    assert fault(api, "createBatch", {"id": "b", "tasks": [{"id": "b"}]}) == ("CONFLICT", "input.tasks[0].id")
    assert fault(api, "createBatch", {"tasks": [{"id": "task"}]}) == ("CONFLICT", "input.tasks[0].id")


def test_a_bulk_create_answers_in_order_and_knows_repeats(api):
    write(api, "createTask", {"id": "b"})
    results = write(api, "createTasks", [{"id": name} for name in "cbac"])
    assert [(result["task"]["id"], result["changed"]) for result in results] == [
        ("c", True),
        ("b", False),
        ("a", True),
        ("c", False),
    ]
    assert api.ids() == ["b", "c", "a"]
    assert write(api, "createTasks", []) == []


@pytest.mark.parametrize(
    ("bad", "code", "field"),
    [
        ({"id": "old", "text": "other"}, "CONFLICT", "id"),
        ({"id": "new", "text": "other"}, "CONFLICT", "id"),
        ({"parentId": "nobody"}, "NOT_FOUND", "parentId"),
        ({"id": "own", "parentId": "own"}, "NOT_FOUND", "parentId"),
        ({"id": ""}, "BAD_INPUT", "id"),
        ({"requestId": "r"}, "BAD_INPUT", "requestId"),
        ({"finishedAt": 100}, "BAD_INPUT", "finishedAt"),
        ({"status": "FAILED", "startedAt": 101, "finishedAt": 100}, "BAD_INPUT", "finishedAt"),
    ],
)
def test_one_refused_input_stores_none_of_a_bulk_create(api, bad, code, field):
    api.create({"id": "old"})
    cursor = cursor_now(api)
    assert fault(api, "createTasks", [{"id": "new", "tags": ["x"]}, bad]) == (code, f"inputs[1].{field}")
    assert (api.ids(), count(api), api.ids(tags=["x"]), cursor_now(api)) == (["old"], 1, [], cursor)


def test_a_parent_may_come_earlier_in_the_same_call(api):
    api.create({"id": "p"}, {"id": "c", "parentId": "p"})
    assert api.task("c", "parent { id children { nodes { id } } }") == {
        "parent": {"id": "p", "children": {"nodes": [{"id": "c"}]}}
    }


def test_a_batch_is_no_parent(api):
    api.create_batch(id="b", open=True)
    assert fault(api, "createTask", {"parentId": "b"}) == ("NOT_FOUND", "input.parentId")


def test_a_child_outlives_its_parent_and_its_create_is_still_a_repeat(api):
    api.create({"id": "p"}, {"id": "c", "parentId": "p"})
    write(api, "deleteTasks", ["p"])
    assert write(api, "createTask", {"id": "c", "parentId": "p"}, select="changed task { parent { id } }") == {
        "changed": False,
        "task": {"parent": None},
    }


@pytest.mark.parametrize("status", TERMINAL)
def test_a_task_may_be_terminal_from_the_start(api, status):
    api.create({"id": "a", "status": status})
    task = api.task("a", "isTerminal createdAt startedAt finishedAt history { status at }")
    assert task["isTerminal"] and task["startedAt"] is None and task["finishedAt"] == task["createdAt"]
    assert task["history"] == [{"status": status, "at": task["createdAt"]}]


def test_deleting_frees_an_id_and_leaves_no_trace_in_search_tags_or_counts(api):
    api.create({"id": "a", "text": "walrus", "tags": ["old"], "status": "PROCESSING"}, {"id": "b"})
    cursor = cursor_now(api)
    assert write(api, "deleteTasks", ["a", "unknown", "a"]) == {"deletedIds": ["a"]}
    assert write(api, "deleteTasks", ["a"]) == {"deletedIds": []}
    assert (api.task("a", "id"), count(api)) == (None, 1)
    assert write(api, "createTask", {"id": "a", "text": "heron"})["task"]["version"] == 2
    assert (api.ids(search="walrus"), api.ids(tags=["old"]), count(api, status=["PROCESSING"])) == ([], [], 0)
    assert (api.ids(search="heron"), api.ids()) == (["a"], ["b", "a"])
    assert changes_after(api, cursor)[0] == [("a", None), ("a", {"status": "PENDING"})]


def test_deleting_a_task_of_a_batch_is_refused_whole(api):
    api.create({"id": "free"})
    api.create_batch(id="b", tasks=[{"id": "member"}])
    error = refusal(api, "deleteTasks", ["free", "member"])
    assert (error["code"], error["field"]) == ("CONFLICT", "ids[1]") and "deleteBatch" in error["message"]
    assert write(api, "deleteTasks", ["b"]) == {"deletedIds": []}
    assert api.ids() == ["free", "member"]


def test_the_fields_of_one_mutation_run_in_order_up_to_the_first_refusal(api):
    reply = api.reply("""mutation {
        a: createTask(input: {id: "a"}) { changed }
        b: updateTask(input: {id: "a", status: PAUSED}) { changed }
        c: cancelTask(id: "unknown") { changed }
        d: createTask(input: {id: "d"}) { changed } }""")
    assert reply["data"] is None and [error["path"] for error in reply["errors"]] == [["c"]]
    assert api.ids(status=["PAUSED"]) == api.ids() == ["a"]
