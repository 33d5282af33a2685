"""Which columns a read fetches, and how much they may add to a response."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

import orjson

from .columns import Json
from .errors import over_limit
from .limits import Limits
from .models import Row, Table, bulky_columns, columns_of

# A projection may name this beside its columns, for rows that must say which model they are of.
TYPENAME = "__typename"
# What a row counts as in memory, besides its values of unfixed size.
ROW_BYTES = 256
# A control character is one byte as it is stored, and this many in JSON.
LONGEST_ESCAPE = 6


class Projection:
    """Compared by identity: get one from `projection_of`.

    `weights` says how many times a response repeats each column of unfixed size. A projection that has any reads
    their sum of bytes as `weight`, and leaves out each value that is larger than the statement's last parameter.
    """

    __slots__ = ("columns", "model", "most_shared", "weights")

    def __init__(self, model: Table, columns: tuple[str, ...], weights: tuple[tuple[str, int], ...]) -> None:
        self.model = model
        self.columns = columns
        self.weights = weights
        bulky = len(bulky_columns(model).intersection(columns))
        # How many rows callers may gather in one statement. It must stay small and quick, since they fail together.
        self.most_shared = 64 // bulky if bulky else 1000


_interned = lru_cache(maxsize=1024)(Projection)


def projection_of(model: Table, columns: Iterable[str], weights: Mapping[str, int] | None = None) -> Projection:
    return _interned(model, tuple(sorted(set(columns) or {"number"})), tuple(sorted((weights or {}).items())))


def heaviest_row(model: Table, weights: Mapping[str, int], limits: Limits) -> int:
    return sum(columns_of(model)[name].most_bytes(limits) * times for name, times in weights.items())


def _escapes(rows: Sequence[Row], projection: Projection, most: int) -> int:
    """The bytes that JSON's escapes add to the rows' text. Counting stops once they are past `most`."""
    columns, added = columns_of(projection.model), 0
    for name, times in projection.weights:
        for row in () if isinstance(columns[name], Json) else rows:
            if added <= most and (text := row.get(name)):
                added += times * (len(orjson.dumps(text)) - len(text.encode()) - 2)
    return added


class Allowance:
    """The bytes of stored values that one response may still take, for an operation that could ask for too many.

    `unweighed` is how many a statement may bring before their sizes are known. `hold` is told of the memory that rows
    take and give back, and may refuse it.
    """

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
        if weight > self._left:
            raise too_large(self._limits)
        self._hold(weight + len(rows) * self._row_bytes)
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
