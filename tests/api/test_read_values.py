"""Times, credits and JSON, on their way in and out."""

import json

import pytest

CREATE = "mutation($input: CreateTaskInput!) { createTask(input: $input) { changed } }"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2026-03-01T09:00:00+09:00", "2026-03-01T00:00:00.000000Z"),
        ("2026-02-28T23:59:59.999999-00:30", "2026-03-01T00:29:59.999999Z"),
        ("2024-02-29t12:00:00.5z", "2024-02-29T12:00:00.500000Z"),
        ("2026-03-01T00:00:00.123456789Z", "2026-03-01T00:00:00.123456Z"),
        (1772323200, "2026-03-01T00:00:00.000000Z"),
        (1772323200.000001, "2026-03-01T00:00:00.000001Z"),
        (0, "1970-01-01T00:00:00.000000Z"),
    ],
)
def test_a_time_comes_back_in_utc_from_a_variable_and_from_a_literal(api, given, stored):
    api.create({"id": "a", "createdAt": given})
    literal = f"mutation {{ createTask(input: {{createdAt: {json.dumps(given)}}}) {{ task {{ createdAt }} }} }}"
    assert api.task("a", "createdAt") == api.one(literal)["task"] == {"createdAt": stored}
    assert api.one("{ taskStats(interval: DAY) { start } }") == [{"start": stored[:11] + "00:00:00.000000Z"}]


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("2026-03-01T00:00:00", "no UTC offset"),
        ("2026-03-01", "no UTC offset"),
        (1772323200000, "milliseconds"),
        (1e300, "milliseconds"),
        ("1772323200", "unquoted"),
        ("2026", "not an ISO 8601 time"),
        ("2026-02-30T00:00:00Z", "not an ISO 8601 time"),
        (True, "ISO 8601 string or a number"),
        ([1], "ISO 8601 string or a number"),
        (-1, "1970 to 9999"),
        ("0001-01-01T00:00:00+09:00", "1970 to 9999"),
        ("9999-12-31T23:59:59-01:00", "1970 to 9999"),
    ],
)
def test_a_time_that_could_be_misread_is_refused_with_the_reason(api, given, reason):
    literal = f"mutation {{ createTask(input: {{createdAt: {json.dumps(given)}}}) {{ changed }} }}"
    for error in (api.error(CREATE, input={"createdAt": given}), api.error(literal)):
        assert (error["code"], error["field"]) == ("BAD_INPUT", "input.createdAt")
        assert reason in error["message"]
    assert api.ids() == []


def test_credits_are_exact_to_six_decimals_and_so_are_their_sums(api):
    amounts = {"a": [0.1, 0.2], "b": [999_999_999.999998, 0.000001], "c": [0], "d": [None], "e": [0.0000004]}
    api.create(*({"type": name, "agentId": name, "credits": one} for name, each in amounts.items() for one in each))
    stored = api.one("{ tasks(orderBy: CREATED_AT_ASC) { nodes { credits } } }")["nodes"]
    assert [task["credits"] for task in stored] == [0.1, 0.2, 999_999_999.999998, 0.000001, 0, None, 0]
    for key in ("TYPE", "AGENT_ID"):
        sums = api.one(f"{{ taskStats(groupBy: {key}) {{ credits }} }}")
        assert [group["credits"] for group in sums] == [0.3, 999_999_999.999999, 0, None, 0]


def test_statistics_of_nothing_are_one_empty_group_or_none(api):
    nothing = {"count": 0, "credits": None, "meanDurationSeconds": None}
    assert api.one("{ taskStats { count credits meanDurationSeconds } }") == [nothing]
    assert api.one("{ taskStats(groupBy: STATUS) { count } }") == []


@pytest.mark.parametrize(
    "value",
    [
        10**40 + 1,
        "bare",
        "",
        0,
        False,
        [],
        {},
        [None],
        1.0,
        1e-7,
        {"z": 1, "a": {"": "\0 \ud83d 😀 \u2028"}},
        '{"a": 1}',
    ],
    ids=ascii,
)
def test_json_comes_back_as_given(api, value):
    fields = dict.fromkeys(("input", "output", "metadata"), value)
    api.create({"id": "a", **fields})
    listed = api.one("{ tasks(first: 1000) { nodes { input output metadata } } }")["nodes"][0]
    assert json.dumps(api.task("a", "input output metadata")) == json.dumps(listed) == json.dumps(fields)


@pytest.mark.parametrize("character", ["\0", "\ud83d"], ids=ascii)
def test_a_report_is_not_lost_to_a_character_that_text_cannot_hold(api, character):
    api.create({"id": "a"})
    api.update(id="a", status="FAILED", failureReason=f"bad {character}", output=[f"bad {character}"])
    expected = {"status": "FAILED", "failureReason": "bad \ufffd", "output": [f"bad {character}"]}
    assert api.task("a", "status failureReason output") == expected


def test_a_json_literal_may_hold_variables_that_are_given_or_not(api):
    query = """mutation($n: Int, $unset: Int, $null: Int, $at: [DateTime!], $status: TaskStatus, $json: JSON) {
        createTask(input: {output: {
            big: 10000000000000000000001, n: $n, unset: $unset, null: $null, list: [$unset, $at, $status, $json]
        }}) { task { output } } }"""
    answer = api.one(query, n=1, null=None, at=["2026-03-01T09:00:00+09:00"], status="FAILED", json=[{"a": 1}])
    inner = [None, ["2026-03-01T09:00:00+09:00"], "FAILED", [{"a": 1}]]
    assert answer["task"]["output"] == {"big": 10**22 + 1, "n": 1, "null": None, "list": inner}


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("mutation($filter: TaskFilter) { createTask(input: {output: [$filter]}) { changed } }", "input.output[0]"),
        ("mutation { createTask(input: {output: [1e999]}) { changed } }", "input.output"),
    ],
)
def test_a_literal_that_is_no_json_value_is_refused(api, query, field):
    error = api.error(query, filter={})
    assert (error["code"], error["field"]) == ("BAD_INPUT", field)
