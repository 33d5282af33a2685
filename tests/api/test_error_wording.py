"""Refusals speak of JSON and GraphQL, not of Python."""

import re

import pytest

FIRST = "query($n: Int!) { tasks(first: $n) { totalCount } }"


@pytest.mark.parametrize(
    ("value", "ending"),
    [
        (None, "not to be null."),
        (True, "non-integer value: true"),
        ([False, {"None": None}], "non-integer value: [false, {'None': null}]"),
        ("None of it's True", 'non-integer value: "None of it\'s True"'),
    ],
)
def test_a_wrong_variable_is_quoted_in_the_words_of_json(api, value, ending):
    assert api.error(FIRST, n=value)["message"].endswith(ending)


def test_a_wrong_literal_is_quoted_as_it_was_written(api):
    assert api.error("{ task(id: null) { id } }")["message"].endswith("not to be null.")
    assert api.error("{ tasks(first: None) { totalCount } }")["message"].endswith("non-integer value: None")


@pytest.mark.parametrize(
    ("body", "cause"), [(b'"a\xff"', "byte 3 is not UTF-8"), (b"9" * 5000, "a number has too many digits")], ids=len
)
def test_a_body_that_cannot_be_read_is_refused_in_plain_words(api, body, cause):
    reply = api.http.post(f"{api.url}/graphql", content=body, headers={"Content-Type": "application/json"}).json()
    assert reply["errors"][0]["message"] == f"The body is not valid JSON in UTF-8: {cause}."


@pytest.mark.parametrize("given", ["2027-01-01", "2027-01-01T09:30", "2027-01-01 09:30:00.5"])
def test_a_time_without_an_offset_is_answered_with_examples_that_are_accepted(api, given):
    query = "query($after: DateTime) { tasks(filter: {createdAfter: $after}) { totalCount } }"
    examples = re.search(r"write (\S+) or (\S+)\.$", api.error(query, after=given)["message"]).groups()
    assert all(example.startswith("2027-01-01T") for example in examples)
    assert [api.one(query, after=example) for example in examples] == [{"totalCount": 0}] * 2


@pytest.mark.parametrize(
    ("literal", "field"),
    [
        ('userId: ["u1"]', "filter.userId"),
        ("userId: {a: 1}", "filter.userId"),
        ("userId: 1", "filter.userId"),
        ('type: ["a", ["b"]]', "filter.type[1]"),
        ("status: [PENDING, {a: 1}]", "filter.status[1]"),
        ("createdAfter: [1]", "filter.createdAfter"),
        ("hasUser: []", "filter.hasUser"),
    ],
)
def test_a_wrong_literal_names_its_field(api, literal, field):
    error = api.error(f"{{ tasks(filter: {{{literal}}}) {{ totalCount }} }}")
    assert (error["code"], error.get("field")) == ("BAD_INPUT", field)


UPDATES = "mutation($inputs: [UpdateTaskInput!]!) { updateTasks(inputs: $inputs) { error { field } } }"


@pytest.mark.parametrize("number", ["nan", "-inf"])
def test_a_number_that_json_does_not_have_names_its_field(api, number):
    api.create({"id": "a"}, {"id": "b"})
    for name in ("progress", "startedAt"):
        error = api.error(UPDATES, inputs=[{"id": "a", "progress": 1}, {"id": "b", name: float(number)}])
        assert (error["code"], error["field"]) == ("BAD_INPUT", f"inputs[1].{name}")
        assert "milliseconds" not in error["message"]
    results = api.one(UPDATES, inputs=[{"id": "a", "progress": 1}, {"id": "b", "output": [float(number)]}])
    assert results == [{"error": None}, {"error": {"field": "inputs[1].output"}}]


def test_each_wrong_value_of_a_variable_names_its_field(api):
    errors = api.reply(UPDATES, inputs=[{"progress": "x"}, {}, {"tags": ["a", 1]}, {"nothing": 1}])["errors"]
    assert [error["extensions"]["field"] for error in errors] == [
        "inputs[0].progress",
        "inputs[2].tags[1]",
        "inputs[3]",
    ]
