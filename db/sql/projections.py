"""Which columns a read fetches, and how much they may add to a response."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from ..limits import Limits
from ..models import Table, bulky_columns, columns_of

# A projection may name this beside its columns, for rows that must say which model they are of.
TYPENAME = "__typename"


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
