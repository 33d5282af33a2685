"""Reading a page along one ordered index: the shape of each way to do so, and its values."""

from typing import Any

import orjson

from ..columns import LARGEST_INTEGER
from ..models import SPREADS
from ..sql.conditions import Condition, shape_of, values_of, where
from ..sql.cursors import Order
from ..sql.projections import Projection
from ..sql.statements import BY_TAG, Shape

Statement = tuple[Shape, list[Any]]

# A bound on a time as a bound on (time, number).
_AS_PLACE = {
    "gt": ("past", LARGEST_INTEGER),
    "gte": ("past", -1),
    "lt": ("short_of", -1),
    "lte": ("short_of", LARGEST_INTEGER),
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


def _end(conditions: list[Condition], order: Order) -> int:
    """The time past which no row can be."""
    far = order.far_bound
    return next(
        (values[0] for lookup, values in conditions if lookup == far), -1 if order.descending else LARGEST_INTEGER
    )


class Walk:
    """Along the index of the condition at `leader`, or without one along the order's own."""

    __slots__ = ("_conditions", "_indexed", "_leader", "_led", "_order", "_projection", "lists")

    def __init__(
        self, projection: Projection, conditions: list[Condition], order: Order, leader: int | None = None
    ) -> None:
        self._projection, self._conditions, self._order, self._leader = projection, conditions, order, leader
        # How many of the index's lists are merged.
        self.lists = 1
        column = "org"
        if leader is not None:
            (column, operator), (value,) = last = conditions[leader]
            if operator == "any":
                self.lists, last = len(value), where(column, "each", value)
            elif column == "tags":
                column, last = BY_TAG.column, Condition(BY_TAG, (orjson.loads(value),))
            conditions = [*conditions[:leader], *conditions[leader + 1 :], last]
        self._led, self._indexed = conditions, frozenset(("org", order.column, column))

    def page(self, limit: int, offset: int) -> Statement:
        shape = Shape(self._projection, shape_of(self._led), self._indexed, "walk", self._order)
        return shape, [*values_of(self._led), limit, offset]

    def peek(self, entries: int, limit: int, offset: int) -> Statement:
        """Its rows are the page if they fill it."""
        each = max(entries // max(self.lists, 1), limit + offset)
        shape = Shape(self._projection, shape_of(self._led), self._indexed, "peek", self._order)
        return shape, [*values_of(self._led), each, _end(self._led, self._order), limit, offset]

    def _widened(self, bounds: list[Condition], spread: int) -> list[Condition]:
        column = self._order.column
        widened = [
            where(column, operator, time - spread if operator in ("gt", "gte") else time + spread)
            for (_, operator), (time,) in bounds
        ]
        return one_bound_a_side(self._conditions + widened, column)

    def by_spread(self, bounds: list[Condition], limit: int, offset: int) -> Statement:
        """Among records whose times lie close together, a bound on one time is nearly a bound on the order's."""
        closest, *others = (self._widened(bounds, spread) for spread in SPREADS)
        shape, values = Walk(self._projection, closest, self._order, self._leader).page(limit + offset, 0)
        values.append(limit + offset)
        for conditions in others:
            values += [*values_of(conditions), _end(conditions, self._order)]
        return shape._replace(lookups=shape.lookups + shape_of(closest), form="spread"), [*values, limit, offset]
