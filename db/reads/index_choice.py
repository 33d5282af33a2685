"""Which index serves a set of lookups. This mirrors the indexes that the migrations make."""

from functools import lru_cache
from typing import NamedTuple

from ..models import Batch, Table, Task
from ..sql.conditions import Lookup

# Columns of which one value names few rows, with the columns of their index. A request id does so within a batch.
NEARLY_UNIQUE = {
    "id": frozenset({"org", "id"}),
    "external_id": frozenset({"org", "external_id"}),
    "trace_id": frozenset({"org", "trace_id"}),
    "request_id": frozenset({"org", "request_id", "batch_id"}),
}

# The other indexed columns, likeliest to be selective first, and whether indexes list one value's rows in every order.
INDEXED: dict[Table, dict[str, bool]] = {
    Task: {
        "parent_id": True,
        "batch_id": True,
        "request_id": False,
        "user_id": True,
        "schedule_id": True,
        "agent_id": True,
        "key": True,
        "error_code": True,
        "stage": True,
        "tags": True,
        "search": False,
        "status": True,
        "application_id": True,
        "type": True,
        "source": True,
        "callback_status": False,
        "finished_at": False,
        "updated_at": False,
        "created_at": False,
    },
    Batch: {"user_id": True, "status": True, "updated_at": False, "created_at": False},
}


_TIMES = ("created_at", "updated_at", "finished_at")
_BOUNDS = ("gt", "gte", "lt", "lte")
MOST_LEADERS = 3


class Route(NamedTuple):
    # The lookup that names few rows, if there is one: fetch those and sort them.
    exact: int | None
    # The lookups whose indexes list their rows in order; without one, the order's own index does.
    leaders: tuple[int, ...] = ()
    # The groups of lookups, one index each, that may name far fewer rows than a walk would pass.
    probes: tuple[tuple[int, ...], ...] = ()
    # The bounds on other times than the order's.
    crossing: tuple[int, ...] = ()
    # Whether one list of one index has the rows, with nothing but heartbeats between them.
    is_plain: bool = False


@lru_cache(maxsize=2048)
def route_of(model: Table, lookups: tuple[Lookup, ...], order_column: str | None) -> Route:
    """Lookups are named by their position."""

    def on(column: str, *operators: str) -> list[int]:
        return [at for at, lookup in enumerate(lookups) if lookup.column == column and lookup.operator in operators]

    for column in NEARLY_UNIQUE:
        if (exact := on(column, "eq", "any")) and (column != "request_id" or on("batch_id", "eq")):
            return Route(exact[0])

    probes: list[tuple[int, ...]] = []
    leaders: list[int] = []
    for column, is_ordered in INDEXED[model].items():
        values = (on(column, "eq") or on(column, "any"))[:1] + on(column, "contains", "body_contains")
        probes += [(at,) for at in values]
        leaders += values if order_column and is_ordered else []
        if not values and column != order_column and (bounds := on(column, *_BOUNDS) or on(column, "not_null")):
            probes.append(tuple(bounds))

    if not probes or (len(probes) == 1 and leaders):
        is_plain = all(operator in ("eq", "past", "short_of") for _, operator in lookups)
        return Route(None, tuple(leaders), is_plain=is_plain)
    # One walk costs less than a merge of several.
    leaders.sort(key=lambda at: lookups[at].operator == "any")
    crossing = [at for column in _TIMES if column != order_column for at in on(column, *_BOUNDS)]
    return Route(None, tuple(leaders[:MOST_LEADERS]), tuple(probes), tuple(crossing))
