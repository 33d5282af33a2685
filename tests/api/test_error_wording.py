"""Refusals speak of JSON and GraphQL, not of Python."""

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
