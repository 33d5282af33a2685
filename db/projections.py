"""Which columns a read fetches, and how much they may add to a response."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from functools import lru_cache

from .errors import over_limit
from .limits import Limits
from .models import Row, Table, columns_of

# A projection may name this beside its columns, for rows that must say which model they are of.
TYPENAME = "__typename"


class Projection:
    """Compared by identity: get one from `projection_of`.

    `weights` says how many times a response repeats each column of unfixed size. A projection that has any reads
    their sum of bytes as `weight`, and leaves out each value that is larger than the statement's last parameter.
    """

    __slots__ = ("columns", "model", "weights")

    def __init__(self, model: Table, columns: tuple[str, ...], weights: tuple[tuple[str, int], ...]) -> None:
        self.model = model
        self.columns = columns
        self.weights = weights


_interned = lru_cache(maxsize=1024)(Projection)


def projection_of(model: Table, columns: Iterable[str], weights: Mapping[str, int] | None = None) -> Projection:
    return _interned(model, tuple(sorted(set(columns) or {"number"})), tuple(sorted((weights or {}).items())))


def heaviest_row(model: Table, weights: Mapping[str, int], limits: Limits) -> int:
    return sum(columns_of(model)[name].most_bytes(limits) * times for name, times in weights.items())


class Allowance:
    """The bytes of stored values that one response may still take, for an operation that could ask for too many."""

    def __init__(self, limits: Limits, spent: int, rows: int) -> None:
        self._limits = limits
        self._left = limits.max_response_bytes - spent
        self._row_share = self._left // max(rows, 1)

    def value_share(self, projection: Projection) -> int:
        """A size of value that every row asked for can have in every column, and still fit."""
        return self._row_share // len(projection.weights)

    def spend(self, rows: Iterable[Row]) -> int:
        weight = sum(row.get("weight", 0) for row in rows)
        if weight > self._left:
            raise too_large(self._limits)
        self._left -= weight
        return weight

    @contextmanager
    def reserved(self, rows: Iterable[Row]) -> Generator[None]:
        """Hold room for rows while they are fetched, so that fields which run side by side do not all count on it."""
        weight = self.spend(rows)
        try:
            yield
        finally:
            self._left += weight


def too_large(limits: Limits) -> Exception:
    what = "The response would be too large; ask for fewer rows or fields. In bytes"
    return over_limit(what, "max_response_bytes", limits.max_response_bytes)
