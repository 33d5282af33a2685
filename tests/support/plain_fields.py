"""The fields that a caller gives a task and reads back unchanged, found in the printed schema.

The read model and the story of a frozen format take from here the fields that they do not name themselves, so a new
plain field is tested without an edit to either.
"""

from pathlib import Path

from graphql import build_schema, get_nullable_type, is_list_type

_TYPES = build_schema((Path(__file__).parents[2] / "schema.graphql").read_text(), assume_valid=True).type_map
# The first value of each is not false, so it shows in a frozen database.
_SAMPLES = {"Int": [7, 0, 10, 2**31 - 1], "Float": [0.5, 0, 1], "Boolean": [True, False], "String": ["a", "A", "ü'"]}
_GIVEN = {name: str(get_nullable_type(field.type)) for name, field in _TYPES["CreateTaskInput"].fields.items()}

# Some values for each field.
PLAIN_FIELDS = {
    name: _SAMPLES[kind] for name, kind in _GIVEN.items() if kind in _SAMPLES and name in _TYPES["Task"].fields
}
# The filters that are named after one of those fields, and whether each takes a list.
PLAIN_FILTERS = {
    name: is_list_type(field.type) for name, field in _TYPES["TaskFilter"].fields.items() if name in PLAIN_FIELDS
}
