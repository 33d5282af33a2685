"""The byte budget of one response."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager

import orjson

from ..columns import Json
from ..errors import Refusal, over_limit
from ..limits import Limits
from ..models import Row, columns_of
from .projections import Projection

# What a row counts as in memory, besides its values of unfixed size.
ROW_BYTES = 256
# A control character is one byte as it is stored, and this many in JSON.
LONGEST_ESCAPE = 6


def _escapes(rows: Sequence[Row], projection: Projection, most: int) -> int:
    """The bytes that JSON's escapes add to the rows' text. Counting stops once they are past `most`."""
    columns, added = columns_of(projection.model), 0
    for name, times in projection.weights:
        for row in () if isinstance(columns[name], Json) else rows:
            if added <= most and (text := row.get(name)):
                added += times * (len(orjson.dumps(text)) - len(text.encode()) - 2)
    return added


class ResponseBudget:
    """The bytes of stored values that one response may still take, for an operation that could ask for too many.

    `unweighed` is how many a statement may bring before their sizes are known. `hold` is told of the memory that rows
    take and give back, and may refuse it.
    """

    # Set once it has refused rows. That refusal is of the whole response, and not of the field that met it.
    is_exhausted = False

    def __init__(self, limits: Limits, spent: int, rows: int, unweighed: int, hold: Callable[[int], None]) -> None:
        self._limits = limits
        self._left = limits.max_response_bytes - spent
        self._row_share = min(self._left, unweighed) // max(rows, 1)
        self._row_bytes = max(ROW_BYTES, spent // max(rows, 1))
        self._hold = hold
        # Escapes are slow to count, and in this much text they cannot add more than a quarter of the limit.
        self._uncounted = limits.max_response_bytes // (4 * (LONGEST_ESCAPE - 1))

    def value_share(self, projection: Projection) -> int:
        """A size of value that every row asked for can have in every column, and still fit."""
        return self._row_share // len(projection.weights)

    def spend(self, rows: Sequence[Row], projection: Projection | None = None) -> int:
        """Give the projection once the rows have their values."""
        weight = sum(row.get("weight", 0) for row in rows)
        if projection and weight <= self._uncounted:
            self._uncounted -= weight
        elif projection and weight <= self._left:
            weight += _escapes(rows, projection, self._left - weight)
        try:
            if weight > self._left:
                raise too_large(self._limits)
            self._hold(weight + len(rows) * self._row_bytes)
        except Refusal:
            self.is_exhausted = True
            raise
        self._left -= weight
        return weight

    @contextmanager
    def reserved(self, rows: Sequence[Row]) -> Generator[None]:
        """Hold room for rows while they are fetched, so that fields which run side by side do not all count on it."""
        weight = self.spend(rows)
        try:
            yield
        finally:
            self._left += weight
            self._hold(-weight - len(rows) * self._row_bytes)


def too_large(limits: Limits) -> Exception:
    what = "The response would be too large; ask for fewer rows or fields. In bytes"
    return over_limit(what, "max_response_bytes", limits.max_response_bytes)
