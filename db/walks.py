"""Reading a page along one ordered index: the shape of each way to do so, and its values."""

from typing import Any

import orjson

from .conditions import Condition, Lookup, shape_of, values_of, where
from .cursors import Order
from .models import SPREADS
from .projections import Projection
from .statements import BY_TAG, Shape

Statement = tuple[Shape, list[Any]]

_NO_NUMBER = 2**63 - 1
# A bound on a time as a bound on (time, number).
_AS_PLACE = {
    "gt": ("past", _NO_NUMBER),
    "gte": ("past", -1),
    "lt": ("short_of", -1),
    "lte": ("short_of", _NO_NUMBER),
}


def one_bound_a_side(conditions: list[Condition], column: str) -> list[Condition]:
    """Keep the tightest of the bounds on the order's column: an index scan starts and stops at one only."""
    others = [condition for condition in conditions if condition.lookup.column != column]
    if len(others) == len(conditions):
        return conditions
    places: dict[str, list[tuple[Any, ...]]] = {"past": [], "short_of": []}
    for (name, operator), values in conditions:
        if name == column:
            side, *number = _AS_PLACE.get(operator, (operator,))
            places[side].append((*values, *number))
    sides = (("past", max), ("short_of", min))
    return others + [where(column, side, *tightest(places[side])) for side, tightest in sides if places[side]]


class Walk:
    """Along the index of the condition at `leader`, or without one along the order's own."""

    __slots__ = ("_conditions", "_indexed", "_order", "_projection", "lists")

    def __init__(
        self, projection: Projection, conditions: list[Condition], order: Order, leader: int | None = None
    ) -> None:
        # How many of the index's lists are merged.
        self.lists = 1
        column = "org"
        if leader is not None:
            (column, operator), (value,) = conditions[leader]
            if operator == "any":
                self.lists, last = len(value), Condition(Lookup(column, "each"), (value,))
            elif column == "tags":
                column, last = BY_TAG.column, Condition(BY_TAG, (orjson.loads(value),))
            else:
                last = conditions[leader]
            conditions = [*conditions[:leader], *conditions[leader + 1 :], last]
        self._projection, self._conditions, self._order = projection, conditions, order
        self._indexed = frozenset(("org", order.column, column))

    def page(self, limit: int, offset: int) -> Statement:
        shape = Shape(self._projection, shape_of(self._conditions), self._indexed, "walk", self._order)
        return shape, [*values_of(self._conditions), limit, offset]

    def peek(self, entries: int, limit: int, offset: int) -> Statement:
        """Its rows are the page if they fill it."""
        conditions, order = self._conditions, self._order
        lookups, far = shape_of(conditions), order.far_bound
        end = conditions[lookups.index(far)].values[0] if far in lookups else -1 if order.descending else _NO_NUMBER
        each = max(entries // max(self.lists, 1), limit + offset)
        shape = Shape(self._projection, lookups, self._indexed, "peek", order)
        return shape, [*values_of(conditions), each, end, limit, offset]

    def by_spread(self, bounds: list[Condition], limit: int, offset: int) -> Statement:
        """Among records whose times lie close together, a bound on one time is nearly a bound on the order's."""
        column = self._order.column
        values: list[Any] = []
        conditions = self._conditions
        for spread in SPREADS:
            widened = [
                where(column, operator, time - spread if operator in ("gt", "gte") else time + spread)
                for (_, operator), (time,) in bounds
            ]
            conditions = one_bound_a_side(self._conditions + widened, column)
            values += values_of(conditions)
        shape = Shape(self._projection, shape_of(conditions), self._indexed, "spread", self._order)
        return shape, [*values, limit, offset]
