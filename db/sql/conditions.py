"""Conditions on rows. A condition's lookup is part of a statement's shape; its values never are."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from ..models import Row


class Lookup(NamedTuple):
    """`operator` is one of Tortoise's (eq, gt, gte, lt, lte) or one that `statements` renders."""

    column: str
    operator: str


class Condition(NamedTuple):
    lookup: Lookup
    values: tuple[Any, ...] = ()


_lookup = cache(Lookup)


def where(column: str, operator: str, *values: Any) -> Condition:
    return Condition(_lookup(column, operator), values)


def one_of(column: str, values: Iterable[Any]) -> Condition:
    """A single value becomes an equality, whose rows an index gives in order."""
    distinct = list(dict.fromkeys(values))
    return where(column, "eq", distinct[0]) if len(distinct) == 1 else where(column, "any", distinct)


NOTHING = one_of("id", [])


def shape_of(conditions: Iterable[Condition]) -> tuple[Lookup, ...]:
    return tuple([lookup for lookup, _ in conditions])


def values_of(conditions: Iterable[Condition]) -> list[Any]:
    return [value for _, values in conditions for value in values]


def holds(conditions: Iterable[Condition], row: Row) -> bool:
    """Test a row that is already in hand, with the operators that scopes and watch filters use."""
    for (column, operator), values in conditions:
        value = row[column]
        match operator:
            case "eq":
                met = value == values[0]
            case "any":
                met = value in values[0]
            case "null_or_lte":
                met = (value or 0) <= values[0]
            case "or_erased":
                met = value == values[0] or row["erased_user"] == values[1]
            case "null" | "not_null":
                met = (value is None) == (operator == "null")
            case _:
                raise ValueError(f"A row in hand cannot be tested with {operator}.")
        if not met:
            return False
    return True
