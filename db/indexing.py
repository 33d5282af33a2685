"""How a column declares its indexes. A migration makes them, and a test holds the two together.

Where a filter has several indexed columns, a read tries the lowest `rank` first. Give a low rank to a column of which
one value is likely to match few rows.
"""

from typing import NamedTuple


class Indexing(NamedTuple):
    rank: int | None = None
    is_ordered: bool = False
    # Set if one value matches very few rows, once the filter also fixes these other columns.
    unique_within: tuple[str, ...] | None = None


def ordered(rank: int) -> Indexing:
    """Indexes list one value's rows by each time that a page can be ordered by. See `ddl.add_ordered_indexes`."""
    return Indexing(rank, is_ordered=True)


def unordered(rank: int) -> Indexing:
    """An index that starts with (org, column) finds the rows, and they must then be sorted."""
    return Indexing(rank)


def nearly_unique(*within: str, rank: int | None = None) -> Indexing:
    """The index is (org, column, *within). `rank` serves filters that do not fix `within`."""
    return Indexing(rank, unique_within=within)
