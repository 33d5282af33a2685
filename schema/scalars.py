"""The custom scalars. Their output is made by the columns, so it passes through here as it is."""

from datetime import datetime
from typing import Any, NewType

import strawberry
from graphql import GraphQLError, ValueNode, value_from_ast_untyped

from ..db.errors import Refusal
from ..db.times import parse_time

DateTime = NewType("DateTime", datetime)
JSON = NewType("JSON", object)


def _as_given(value: object) -> object:
    return value


def _parse_time(value: object, node: ValueNode | None = None) -> datetime:
    try:
        return parse_time(value)
    except Refusal as refusal:
        raise GraphQLError(refusal.reason, node) from None


def _parse_time_literal(node: ValueNode, _variables: object = None) -> datetime:
    return _parse_time(value_from_ast_untyped(node), node)


SCALARS: dict[object, Any] = {
    DateTime: strawberry.scalar(
        name="DateTime",
        description=(
            "Output: RFC 3339 in UTC, to the microsecond. Input: ISO 8601 with an offset, or Unix seconds as a number."
        ),
        serialize=_as_given,
        parse_value=_parse_time,
        parse_literal=_parse_time_literal,
    ),
    JSON: strawberry.scalar(
        name="JSON",
        description="Any JSON value, returned as it was given.",
        serialize=_as_given,
        parse_value=_as_given,
    ),
}
