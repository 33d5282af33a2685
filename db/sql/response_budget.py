"""The byte budget of one response."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager

import orjson

from ..columns import Json
from ..errors import Refusal, over_limit
from ..limits import Limits
from ..models import Row, columns_of
from .projections import Projection

# What a row counts as in memory, besides its values of variable size.
ROW_BYTES = 256
# A control character is one byte as it is stored, and this many in JSON.
LONGEST_ESCAPE = 6


def _escapes(rows: Sequence[Row], projection: Projection, most: int) -> int:
    """The bytes that JSON's escapes add to the rows' text. Counting stops once they are past `most`."""
    columns, added = columns_of(projection.model), 0
    for name, times in projection.measured:
        for row in () if isinstance(columns[name], Json) else rows:
            if added <= most and (text := row.get(name)):
                added += times * (len(orjson.dumps(text)) - len(text.encode()) - 2)
    return added


class ResponseBudget:
    """The bytes of stored values that one response may still take, for an operation that could ask for too many.

    `unmeasured` is how many bytes a statement may fetch before their sizes are known. `hold` is called with the memory
    that rows take, or a negative amount when they free it, and may raise a refusal.
    """

    # Set once rows have been refused. That fails the whole response, not only the field that read them.
    is_exhausted = False

    def __init__(self, limits: Limits, spent: int, rows: int, unmeasured: int, hold: Callable[[int], None]) -> None:
        self._limits = limits
        self._left = limits.max_response_bytes - spent
        self._row_limit = min(self._left, unmeasured) // max(rows, 1)
        self._row_bytes = max(ROW_BYTES, spent // max(rows, 1))
        self._hold = hold
        # Escapes are slow to count, and in this much text they cannot add more than a quarter of the limit.
        self._uncounted = limits.max_response_bytes // (4 * (LONGEST_ESCAPE - 1))

    def value_limit(self, projection: Projection) -> int:
        """A size of value that every row asked for can have in every column, and still fit."""
        return self._row_limit // len(projection.measured)

    def spend(self, rows: Sequence[Row], projection: Projection | None = None) -> int:
        """Charge rows to the budget. Pass the projection if they have their values, whose escapes then count too."""
        size = sum(row.get("value_bytes", 0) for row in rows)
        if projection and size <= self._uncounted:
            self._uncounted -= size
        elif projection and size <= self._left:
            size += _escapes(rows, projection, self._left - size)
        try:
            if size > self._left:
                raise too_large(self._limits)
            self._hold(size + len(rows) * self._row_bytes)
        except Refusal:
            self.is_exhausted = True
            raise
        self._left -= size
        return size

    @contextmanager
    def reserved(self, rows: Sequence[Row]) -> Generator[None]:
        """Charge rows while they are fetched, so that concurrent fields do not all count on the same free bytes."""
        size = self.spend(rows)
        try:
            yield
        finally:
            self._left += size
            self._hold(-size - len(rows) * self._row_bytes)


def too_large(limits: Limits) -> Exception:
    what = "The response would be too large; ask for fewer rows or fields. In bytes"
    return over_limit(what, "max_response_bytes", limits.max_response_bytes)
