"""Reading a page along one ordered index: the shape of the statement, and its values."""

from typing import Any

from ..columns import LARGEST_INTEGER
from ..sql.conditions import Condition, shape_of, values_of, where
from ..sql.cursors import Order
from ..sql.projections import Projection
from ..sql.statements import Shape
from ..sql.tag_table import BY_TAG, TAG_COLUMNS, tag_of

Statement = tuple[Shape, list[Any]]

# A bound on a time as a bound on (time, number).
_AS_KEYSET = {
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
    bounds: dict[str, list[tuple[Any, ...]]] = {"past": [], "short_of": []}
    for (name, operator), values in conditions:
        if name == column:
            side, *number = _AS_KEYSET.get(operator, (operator,))
            bounds[side].append((*values, *number))
    sides = (("past", max), ("short_of", min))
    return others + [where(column, side, *tightest(bounds[side])) for side, tightest in sides if bounds[side]]


def last_time(conditions: list[Condition], order: Order) -> int:
    """The time beyond which, in this order, no row meets the conditions."""
    far = order.far_bound
    return next(
        (values[0] for lookup, values in conditions if lookup == far), -1 if order.descending else LARGEST_INTEGER
    )


class IndexScan:
    """A scan of the index of the condition at position `along`, or without one of the order's own index."""

    __slots__ = ("_arranged", "_indexed", "along", "conditions", "order", "projection", "ranges")

    def __init__(
        self, projection: Projection, conditions: list[Condition], order: Order, along: int | None = None
    ) -> None:
        self.projection, self.conditions, self.order, self.along = projection, conditions, order, along
        # How many ranges of the index are merged: one for each value of the condition.
        self.ranges = 1
        column = "org"
        if along is not None:
            (column, operator), (value,) = last = conditions[along]
            if operator == "any":
                self.ranges, last = len(value), where(column, "each", value)
            elif column in TAG_COLUMNS:
                column, last = BY_TAG.column, Condition(BY_TAG, (tag_of(last),))
            # A statement takes its last lookup for the one to scan along.
            conditions = [*conditions[:along], *conditions[along + 1 :], last]
        self._arranged, self._indexed = conditions, frozenset(("org", order.column, column))

    def page(self, limit: int, offset: int) -> Statement:
        shape = Shape(self.projection, shape_of(self._arranged), self._indexed, "scan", self.order)
        return shape, [*values_of(self._arranged), limit, offset]

    def capped(self, entries: int, limit: int, offset: int) -> Statement:
        """A scan that stops after about this many index entries. Its rows are the page only if they fill it."""
        each = max(entries // max(self.ranges, 1), limit + offset)
        shape = Shape(self.projection, shape_of(self._arranged), self._indexed, "capped_scan", self.order)
        return shape, [*values_of(self._arranged), each, last_time(self._arranged, self.order), limit, offset]
