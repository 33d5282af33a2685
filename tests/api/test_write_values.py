"""What each kind of value accepts, keeps and refuses, and the limits on writes."""

import json

import pytest
from harness import Server
from writing import count, fault, refusal, write

MIB = 1024 * 1024
HALF_AN_EMOJI = "\ud83d"
IDENTIFIERS = "id type errorCode externalId traceId applicationId userId agentId scheduleId source requestId parentId"


def stored(api, name, value):
    (task_id,) = api.create({name: value})
    return api.task(task_id, name)[name]


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_json_may_be_written_in_the_query_with_variables_inside(api):
    query = """mutation($x: JSON, $absent: JSON) {
        createTask(input: {input: {n: 12345678901234567890, x: [$x, $absent], y: $absent}}) { task { input } } }"""
    given = api.one(query, x={"a": "b"})["task"]["input"]
    assert (given["n"], given["x"], given.get("y")) == (12345678901234567890, [{"a": "b"}, None], None)
    error = api.error("mutation { createTask(input: {input: [1e999]}) { changed } }")
    assert (error["code"], error["field"]) == ("BAD_INPUT", "input.input")


def test_json_values_that_only_python_takes_for_equal_are_a_change(api):
    api.create({"id": "a", "output": [1]})
    assert [api.update(id="a", output=value)["changed"] for value in ([True], [1.0], ["1"], ["1"])] == [1, 1, 1, 0]


@pytest.mark.parametrize("character", ["\0", HALF_AN_EMOJI, "\udc00"], ids=ascii)
def test_a_report_is_not_lost_to_a_character_that_cannot_be_stored(api, character):
    text = f"a{character}b"
    api.create_batch(id="b", name=text, tasks=[{"id": "a", "text": text}])
    report = {"id": "a", "status": "FAILED", "stage": text, "failureReason": text, "output": {text: text}}
    assert [api.update(**report)["changed"] for _ in range(2)] == [True, False]
    assert api.task("a", "status output text preview stage failureReason batch { name }") == {
        "status": "FAILED",
        "output": {text: text},
        **dict.fromkeys(["text", "preview", "stage", "failureReason"], "a\ufffdb"),
        "batch": {"name": "a\ufffdb"},
    }


@pytest.mark.parametrize("character", ["\0", HALF_AN_EMOJI], ids=ascii)
def test_an_identifier_with_a_character_that_cannot_be_stored_is_refused(api, character):
    bad = f"a{character}"
    others = {"tags": [bad], "key": f"shared/{bad}", "resultUrl": bad, "callbackUrl": f"http://a.example/{bad}"}
    for name, value in (dict.fromkeys(IDENTIFIERS.split(), bad) | others).items():
        assert fault(api, "createBatch", {"tasks": [{name: value}]}) == ("BAD_INPUT", f"input.tasks[0].{name}")
    for name in ("id", "externalId", "userId"):
        assert fault(api, "createBatch", {name: bad, "open": True}) == ("BAD_INPUT", f"input.{name}")
    for name in ("cancelTask", "closeBatch", "cancelBatch", "deleteBatch"):
        assert fault(api, name, bad) == ("BAD_INPUT", "id")
    assert fault(api, "deleteTasks", ["a", bad]) == ("BAD_INPUT", "ids[1]")
    assert fault(api, "addBatchTasks", bad, []) == ("BAD_INPUT", "batchId")
    assert fault(api, "updateTask", {"id": bad}) == fault(api, "updateBatch", {"id": bad}) == ("BAD_INPUT", "input.id")
    assert fault(api, "createTaskToken", {"userId": bad}) == ("BAD_INPUT", "input.userId")


def test_identifiers_are_kept_exactly(api):
    ids = ["a", "A", "a ", "é", "e\u0301", "'; --", '"$1"', "1", "01", "\\", "\n"]
    assert api.create(*({"id": task_id, "tags": [task_id]} for task_id in ids)) == ids
    for task_id in ids:
        assert api.update(id=task_id, status="PAUSED") == {"changed": True}
        assert api.ids(tags=[task_id]) == [task_id]


def test_a_key_is_stored_in_one_spelling(api):
    keys = {
        "shared": "shared/",
        " Shared/Team\n": "shared/team/",
        "ＳＨＡＲＥＤ／ﬁle": "shared/file/",
        "personal/U1": "personal/u1/",
        "personal/u1/E\u0301/...": "personal/u1/é/.../",
    }
    for given, normal in keys.items():
        assert stored(api, "key", given) == stored(api, "key", normal) == normal
        assert count(api, key=given) == 2


def test_values_outside_their_range_are_refused_by_name(api):
    keys = ["", "/", "team/", "sharedx", "personal/", "/shared", "shared//", "shared/./", "shared/．．", "shared/a\\b"]
    bad = {
        "key": keys,
        "progress": [-0.01, 1.01],
        "credits": [-1, 1e9 + 1],
        "timeoutSeconds": [0, -1, 1e300],
        "callbackUrl": ["", "a.example", "ftp://a.example", "http://", "http://a:x/", "http://a/\r\nb", "http://[a"],
        "createdAt": ["2026-03-01T00:00:00", "soon", 1772323200000, -1, True, "9999-12-31T23:00:00-09:00"],
    }
    for name, values in bad.items():
        for value in values:
            assert fault(api, "createTask", {name: value}) == ("BAD_INPUT", f"input.{name}"), value
    assert count(api) == 0


def test_numbers_and_times_reach_the_ends_of_their_range(api):
    assert stored(api, "createdAt", 0) == "1970-01-01T00:00:00.000000Z"
    given = [0, 0.000001, 0.1 + 0.2, 1.2345678, 999_999_999.999999, 1e9]
    assert [stored(api, "credits", one) for one in given] == [0, 0.000001, 0.3, 1.234568, 999_999_999.999999, 1e9]


def test_a_preview_is_cut_after_300_characters(api):
    ids = api.create({"text": "😀" * 300}, {"text": "😀" * 301})
    assert [api.task(task_id, "preview")["preview"] for task_id in ids] == ["😀" * 300, "😀" * 300 + "…"]


SIZED = {
    "text": (MIB, lambda size: "é" * (size // 2) + "x" * (size % 2)),
    "failureReason": (MIB, lambda size: "x" * size),
    **dict.fromkeys(["input", "output"], (MIB, lambda size: "x" * (size - 2))),
    "metadata": (64, nested),
    **dict.fromkeys(["id", "stage", "type", "userId", "externalId"], (255, lambda size: "😀" * size)),
    "key": (255, lambda size: f"shared/{'x' * (size - 8)}/"),
    "resultUrl": (8192, lambda size: "x" * size),
    "tags": (50, lambda size: [str(n) for n in range(size)]),
}


@pytest.mark.parametrize("name", SIZED)
def test_a_value_may_reach_its_limit_but_not_pass_it(api, name):
    limit, of_size = SIZED[name]
    assert stored(api, name, of_size(limit)) == of_size(limit)
    error = refusal(api, "createTask", {name: of_size(limit + 1)})
    assert (error["code"], error["field"], error["limit"]) == ("LIMIT_EXCEEDED", f"input.{name}", limit)
    assert "TASKTRAIL_MAX_" in error["message"] and count(api) == 1


def test_the_other_inputs_have_the_same_limits(api):
    api.create_batch(id="b", tasks=[{"id": "a"}])
    # The task never ends, so nothing is sent.
    url = "http://a.example/".ljust(8192, "x")
    api.create({"callbackUrl": url})
    too_much = [
        ("createTask", [{"callbackUrl": url + "x"}], "input.callbackUrl"),
        ("createTask", [{"tags": ["x" * 256]}], "input.tags"),
        ("createTask", [{"key": "shared/" + "ﷺ" * 2000}], "input.key"),
        ("updateTask", [{"id": "a", "output": nested(65)}], "input.output"),
        ("updateBatch", [{"id": "b", "name": "x" * 256}], "input.name"),
        ("cancelTask", ["a", "x" * (MIB + 1)], "reason"),
        ("cancelBatch", ["b", "x" * (MIB + 1)], "reason"),
    ]
    for name, values, field in too_much:
        assert fault(api, name, *values) == ("LIMIT_EXCEEDED", field)


def test_the_longest_names_fit_an_index_entry_together(api):
    # Characters that do not repeat, since PostgreSQL would compress the entry.
    batch_id, request_id = ("".join(chr(0x20000 + n * step % 40_000) for n in range(255)) for step in (7919, 6007))
    api.create_batch(id=batch_id, tasks=[{"requestId": request_id, "type": batch_id, "source": request_id}])
    assert api.update(batchId=batch_id, requestId=request_id, status="COMPLETED") == {"changed": True}


def test_a_call_takes_a_thousand_tasks_and_no_more(api):
    ids = [str(n) for n in range(1001)]
    tasks = [{"id": task_id} for task_id in ids]
    api.create_batch(id="b", open=True)
    for name, *values in (
        ("createTasks", tasks),
        ("updateTasks", tasks),
        ("deleteTasks", ids),
        ("addBatchTasks", "b", tasks),
        ("createBatch", {"tasks": tasks}),
    ):
        error = refusal(api, name, *values)
        assert (error["code"], error["limit"]) == ("LIMIT_EXCEEDED", 1000)
    assert api.create(*tasks[:1000]) == ids[:1000]
    assert all(one["changed"] for one in write(api, "updateTasks", [{**task, "stage": "s"} for task in tasks[:1000]]))
    assert write(api, "deleteTasks", ids[:1000]) == {"deletedIds": ids[:1000]}


@pytest.fixture(scope="module")
def small(new_database):
    with Server(new_database(), max_batch_tasks=3, max_call_tasks=2, max_response_bytes=20_000) as server:
        yield server


def test_a_full_batch_takes_only_repeats(small):
    api = small.new_org()
    tasks = [{"requestId": name} for name in "wxyz"]
    assert fault(api, "createBatch", {"tasks": tasks[:3]}) == ("LIMIT_EXCEEDED", "input.tasks")
    api.create_batch(id="b", open=True, tasks=tasks[:2])
    error = refusal(api, "addBatchTasks", "b", tasks[2:])
    assert (error["code"], error["field"], error["limit"], count(api)) == ("LIMIT_EXCEEDED", "tasks[1]", 3, 2)
    assert [write(api, "addBatchTasks", "b", tasks[1:3])["changed"] for _ in range(2)] == [True, False]


def test_a_write_whose_result_is_too_large_says_that_it_is_stored(small):
    api = small.new_org()
    api.create({"id": "a", "text": "x" * 20_000})
    error = api.error('mutation { cancelTask(id: "a") { task { text } } }')
    assert (error["code"], error["committed"]) == ("LIMIT_EXCEEDED", True)
    assert api.task("a", "status") == {"status": "CANCELLED"}


@pytest.mark.parametrize("longest", [10, 5_000, 50_000, 600_000])
def test_many_rows_are_stored_whole_however_long_the_longest_is(api, longest):
    tasks = [{"id": f"t{n}", "output": "x" * (longest if n == 7 else n), "stage": None} for n in range(290)]
    tasks[-1]["stage"] = "only in the last"
    api.create(*tasks)
    assert api.one("{ tasks(first: 300, orderBy: CREATED_AT_ASC) { nodes { id output stage } } }")["nodes"] == tasks
