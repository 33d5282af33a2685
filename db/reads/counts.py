"""Exact counts and sums: from the rollups where the conditions allow it, and otherwise through an index."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..engines.base import placeholders
from ..models import Rollup, Row, Table, Task
from ..sql.conditions import Condition, Lookup, shape_of, values_of, where
from ..sql.rollups import MEASURES
from ..sql.statements import CACHED_SHAPES, Statements
from ..times import DAY, HOUR
from .reader import Reader

_DETAILS = frozenset({"type", "source"})
_ROLLED_UP = _DETAILS | {"status", "is_heartbeat", "created_at"}
_BY_CREATION = frozenset({"org", "created_at"})
_BY_PERIOD = _BY_CREATION | {"is_detailed", "span"}
_END_OF_TIME = 10**7 * DAY


class Grouping(NamedTuple):
    columns: tuple[str, ...] = ()
    # Also group by creation time, as `start`, in periods of this length.
    interval: int | None = None
    measures: tuple[str, ...] = ("tasks",)


class _Part(NamedTuple):
    model: Table
    lookups: tuple[Lookup, ...]
    indexed: frozenset[str]


@lru_cache(CACHED_SHAPES)
def _statement(statements: Statements, parts: tuple[_Part, ...], grouping: Grouping) -> str:
    """The parts are one statement, so that they see one state."""
    placeholder = placeholders()
    keys: dict[str, str | None] = dict.fromkeys(grouping.columns)
    if grouping.interval:
        keys["start"] = f"created_at - created_at % {grouping.interval}"
    group_by = f" GROUP BY {', '.join(str(ordinal + 1) for ordinal in range(len(keys)))}" if keys else ""
    selects: list[str] = []
    for model, lookups, indexed in parts:
        measures = {name: f"SUM({name})" if model is Rollup else MEASURES[name] for name in grouping.measures}
        conditions = statements.conditions(model, lookups, indexed, placeholder)
        selects.append(statements.select(model, keys | measures, conditions) + group_by)
    sums = [*keys, *(f"CAST(SUM({name}) AS BIGINT) AS {name}" for name in grouping.measures)]
    having = f" HAVING SUM(tasks) > 0 LIMIT {next(placeholder)}" if keys else ""
    return f"SELECT {', '.join(sums)} FROM ({' UNION ALL '.join(selects)}) AS part{group_by}{having}"


def _periods(start: int, end: int, spans: Sequence[int]) -> list[tuple[int | None, int, int]]:
    """Cover [start, end) with whole periods of the longest spans that fit; None is what remains at the edges."""
    if start >= end:
        return []
    if not spans:
        return [(None, start, end)]
    span, *shorter = spans
    first, last = -(-start // span) * span, end // span * span
    if first >= last:
        return _periods(start, end, shorter)
    return [*_periods(start, first, shorter), (span, first, last), *_periods(last, end, shorter)]


def _rolled_up(
    org: Condition, conditions: list[Condition], grouping: Grouping
) -> list[tuple[Table, list[Condition], frozenset[str]]]:
    start, end = 0, _END_OF_TIME
    others: list[Condition] = []
    for condition in conditions:
        (column, operator), values = condition
        if column != "created_at":
            others.append(condition)
        elif operator in ("gt", "gte"):
            start = max(start, values[0] + (operator == "gt"))
        else:
            end = min(end, values[0] + (operator == "lte"))
    is_detailed = not _DETAILS.isdisjoint([*grouping.columns, *(lookup.column for lookup, _ in others)])
    if (start, end, grouping.interval) == (0, _END_OF_TIME, None):
        periods = [(0, 0, 1)]
    else:
        periods = _periods(start, end, (HOUR,) if grouping.interval == HOUR else (DAY, HOUR)) or [(None, 0, 0)]
    parts: list[tuple[Table, list[Condition], frozenset[str]]] = []
    for span, first, last in periods:
        within = [org, where("created_at", "gte", first), where("created_at", "lt", last), *others]
        if span is None:
            parts.append((Task, within, _BY_CREATION))
        else:
            parts.append(
                (Rollup, [*within, where("is_detailed", "eq", is_detailed), where("span", "eq", span)], _BY_PERIOD)
            )
    return parts


async def totals(
    reader: Reader, model: Table, conditions: list[Condition], grouping: Grouping, most_groups: int = 0
) -> Sequence[Row]:
    """A row of measures for each group that has records, up to `most_groups`; one row if nothing groups them."""
    columns = [*grouping.columns, *(lookup.column for lookup, _ in conditions)]
    is_rolled_up = model is Task and not reader.scope.is_narrowed and _ROLLED_UP.issuperset(columns)
    if is_rolled_up:
        parts = _rolled_up(reader.scope.conditions(model)[0], conditions, grouping)
    else:
        parts = [(model, *await reader.narrowed(model, conditions))]
    shape = tuple([_Part(table, shape_of(within), indexed) for table, within, indexed in parts])
    values = [value for _, within, _ in parts for value in values_of(within)]
    if grouping.columns or grouping.interval:
        values.append(most_groups)
    # Many open lists and dashboards ask for the same totals, though seldom with the same bounds on time.
    is_common = is_rolled_up and "created_at" not in columns
    fetch = reader.database.coalesced.same if is_common else reader.database.source.fetch
    return await fetch(_statement(reader.database.statements, shape, grouping), values)


async def count(reader: Reader, model: Table, conditions: list[Condition]) -> int:
    return (await totals(reader, model, conditions, Grouping()))[0]["tasks"] or 0


async def counts(
    reader: Reader, model: Table, column: str, parents: list[str], conditions: list[Condition]
) -> dict[str, int]:
    """For each of `parents`, how many rows have it in `column`."""
    within = [where(column, "any", parents), *conditions]
    rows = await totals(reader, model, within, Grouping((column,)), len(parents))
    return dict.fromkeys(parents, 0) | {row[column]: row["tasks"] for row in rows}
