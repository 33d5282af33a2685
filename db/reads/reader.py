"""One caller's reads of tasks and batches. Each applies the caller's scope."""

from collections.abc import Collection, Sequence
from math import inf
from typing import Any

from ..database import Database
from ..models import ORDER_BITS, ORDER_MASK, Row, Table
from ..sql.coalescing import MOST_PAGE_ROWS
from ..sql.conditions import Condition, Lookup, shape_of, values_of, where
from ..sql.cursors import Order
from ..sql.projections import Projection, projection_of
from ..sql.response_budget import ResponseBudget
from ..sql.scope import Scope
from ..sql.statements import Shape
from ..sql.tag_table import TAG_COLUMNS, tag_of
from .index_choice import INDEXED, NEARLY_UNIQUE, IndexChoice, choose_indexes
from .index_scans import IndexScan, one_bound_a_side
from .time_bounds import page_by_spread

# Where no one index both selects and orders a page's rows, a read goes in rounds. Each scans the ordered indexes for
# this many entries per row wanted, and then probes for an index that matches no more than this many rows. A common
# value fills the page by the first means, and a rare one is found by the second.
ROUNDS = ((8, 1_000), (256, 4_000), (4_096, 16_000))
FEWEST_ROWS_WANTED = 16
# The second scan for a common search term goes this many times as far as the first one's rate of matches calls for.
MARGIN = 3
# The rounds do not scan for a filter with more values than this, since each value costs a descent of its index.
MOST_MERGED_RANGES = 16

_SEARCH = Lookup("search", "body_contains")
_BY_NUMBER = frozenset({"number"})


def _rounds(choice: IndexChoice, ordered_scans: int) -> Sequence[tuple[int, int]]:
    """A bound on another time can put every match deep in the index, so go on sooner to `page_by_spread`."""
    if not choice.other_times:
        return ROUNDS
    has_unordered = len(choice.other_times) + ordered_scans < sum(map(len, choice.probes))
    return ROUNDS[: 2 if has_unordered else 1]


class Reader:
    __slots__ = ("budget", "database", "scope")

    def __init__(self, database: Database, scope: Scope, budget: ResponseBudget | None = None) -> None:
        self.database = database
        self.scope = scope
        self.budget = budget

    async def fetch(self, shape: Shape, values: Sequence[Any], fewest: int = 0) -> Sequence[Row]:
        """Run a statement whose lookups already include the scope. A result of under `fewest` rows may lack values."""
        sql, fetch = self.database.statements.rows(shape), self.database.source.fetch
        if not shape.projection.measured:
            return await fetch(sql, values)
        assert self.budget is not None, "Only a reader with a byte budget can measure rows."
        value_limit = self.budget.value_limit(shape.projection)
        rows = await fetch(sql, [*values, value_limit])
        while len(rows) >= fewest and (largest := max([row["value_bytes"] for row in rows], default=0)) > value_limit:
            # Some values may have been left out. Their sizes are known now, so fetch them only if they fit.
            value_limit = largest
            with self.budget.reserved(rows):
                rows = await fetch(sql, [*values, value_limit])
        return rows

    async def by_ids(self, projection: Projection, ids: Collection[str]) -> dict[str, Row]:
        """The rows that the caller sees. For a narrowed scope the projection must have the scope's columns."""
        scope = self.scope
        if projection.measured:
            # Rows outside the scope must not be measured: a refusal would reveal them.
            conditions = [*scope.conditions(projection.model), where("id", "any", list(ids))]
            rows = await self.fetch(Shape(projection, shape_of(conditions), NEARLY_UNIQUE["id"]), values_of(conditions))
            return {row["id"]: row for row in rows}
        found = await self.database.coalesced.by_ids(scope.org, projection, ids)
        if scope.is_narrowed:
            return {key: found[key] for key in ids if key in found and scope.admits(projection.model, found[key])}
        return found

    async def page(
        self, projection: Projection, conditions: list[Condition], order: Order, limit: int, offset: int = 0
    ) -> Sequence[Row]:
        model = projection.model
        conditions = self.scope.conditions(model) + one_bound_a_side(conditions, order.column)
        lookups = shape_of(conditions)
        choice = choose_indexes(model, lookups, order.column)
        if choice.exact is not None:
            shape = Shape(projection, lookups, NEARLY_UNIQUE[lookups[choice.exact].column], "sort", order)
            return await self.fetch(shape, [*values_of(conditions), limit, offset])
        if choice.probes:
            return await self._page_in_rounds(projection, conditions, order, choice, limit, offset)
        shape, values = IndexScan(projection, conditions, order, *choice.ordered).page(limit, offset)
        is_small = choice.is_one_range and limit <= MOST_PAGE_ROWS and not offset and not projection.measured
        if is_small and self.database.statements.dialect.has_lateral:
            return await self.database.coalesced.page(shape, values, limit)
        return await self.fetch(shape, values)

    async def _page_in_rounds(
        self,
        projection: Projection,
        conditions: list[Condition],
        order: Order,
        choice: IndexChoice,
        limit: int,
        offset: int,
    ) -> Sequence[Row]:
        """A page whose rows no one index both selects and orders."""
        ordered = [IndexScan(projection, conditions, order, at) for at in choice.ordered]
        ordered = [scan for scan in ordered if scan.ranges <= MOST_MERGED_RANGES]
        scans, lookups = ordered or [IndexScan(projection, conditions, order)], shape_of(conditions)
        wanted, enough = limit + offset, inf
        for per_row, most in _rounds(choice, len(ordered)):
            entries = int(min(per_row * max(wanted, FEWEST_ROWS_WANTED), enough))
            found: dict[IndexScan, int] = {}
            for scan in scans:
                rows = await self.fetch(*scan.capped(entries, limit, offset), limit)
                if len(rows) == limit:
                    return rows
                found[scan] = len(rows)
            scans.sort(key=found.__getitem__, reverse=True)
            # A probe for a common term reads all its trigrams' entries, and a term found so soon is likely common.
            if found[scans[0]] and per_row == ROUNDS[0][0] and _SEARCH in lookups:
                enough = MARGIN * entries * wanted / (found[scans[0]] + offset)
                continue
            enough = inf
            if few := await self._probe(projection.model, conditions, choice.probes, most):
                shape = Shape(projection, (*lookups, few.lookup), _BY_NUMBER, "sort", order)
                values = [*values_of(conditions), *few.values, limit, offset]
                return await self.fetch(shape, values) if few.values[0] else []
        if bounds := [conditions[at] for at in choice.other_times]:
            return await self.fetch(*page_by_spread(scans[0], bounds, limit, offset))
        return await self.fetch(*scans[0].page(limit, offset))

    async def pages(
        self,
        projection: Projection,
        column: str,
        parents: list[str],
        conditions: list[Condition],
        order: Order,
        limit: int,
        offset: int = 0,
    ) -> dict[str, list[Row]]:
        """A page for each of `parents`, of the rows that have it in `column`, which the projection must have."""
        if len(parents) == 1:
            rows = await self.page(projection, [where(column, "eq", parents[0]), *conditions], order, limit, offset)
        else:
            model = projection.model
            conditions = self.scope.conditions(model) + one_bound_a_side(conditions, order.column)
            lookups = (*shape_of(conditions), Lookup(column, "each"))
            shape = Shape(projection, lookups, frozenset({"org", column, order.column}), "scan_each", order)
            rows = await self.fetch(shape, [*values_of(conditions), parents, limit, offset])
        pages: dict[str, list[Row]] = {parent: [] for parent in parents}
        for row in rows:
            pages[row[column]].append(row)
        return pages

    async def narrowed(self, model: Table, conditions: list[Condition]) -> tuple[list[Condition], frozenset[str]]:
        """The conditions with the scope, and the columns whose index best finds all their rows."""
        conditions = self.scope.conditions(model) + conditions
        exact, _, probes, *_ = choose_indexes(model, shape_of(conditions), None)
        if exact is not None:
            return conditions, NEARLY_UNIQUE[conditions[exact].lookup.column]
        for _, most in (ROUNDS[0], ROUNDS[-1]) if len(probes) > 1 else ():
            if few := await self._probe(model, conditions, probes, most):
                return [*conditions, few], _BY_NUMBER
        if probes:
            indexed = self._for_index([conditions[at] for at in probes[0]])
            column = indexed[0].lookup.column
            if column == "number":
                return [*conditions, *indexed], _BY_NUMBER
            return conditions, frozenset({"org", column, "created_at"} if INDEXED[model][column] else {"org", column})
        # Given only the organization, SQLite would scan the rows of all.
        low, high = self._numbers
        return [*conditions, where("number", "gte", low), where("number", "lte", high)], _BY_NUMBER | {"org"}

    @property
    def _numbers(self) -> tuple[int, int]:
        """The lowest and highest number that a record of the organization can have."""
        low = self.scope.org << ORDER_BITS
        return low, low | ORDER_MASK

    def _for_index(self, conditions: list[Condition]) -> list[Condition]:
        """The same conditions in a form that an index answers, or for a term with no trigram a scan of the bodies."""
        (column, _), values = conditions[0]
        if column in TAG_COLUMNS:
            return [where("number", "tagged", self.scope.org, tag_of(conditions[0]))]
        if column == "search":
            pattern = self.database.engine.dialect.pattern(values[0])
            if pattern is None:
                return [where("number", "scanned", values[0], *self._numbers)]
            return [where("number", "found", values[0], *self._numbers, pattern)]
        return conditions

    async def _probe(
        self, model: Table, conditions: list[Condition], probes: tuple[tuple[int, ...], ...], most: int
    ) -> Condition | None:
        """If some index matches at most `most` rows, a condition on their numbers, which every wanted row meets."""
        for probe in probes:
            indexed = self._for_index([conditions[at] for at in probe])
            (column, operator), values = indexed[0]
            if operator == "any":
                indexed = [where(column, "each", *values)]
            if column != "number":
                indexed = [where("org", "eq", self.scope.org), *indexed]
            shape = Shape(projection_of(model, _BY_NUMBER), shape_of(indexed), frozenset({"org", column}), "probe")
            (probed,) = await self.fetch(shape, [*values_of(indexed), most + 1])
            if probed["found"] <= most:
                return where("number", "any", probed["numbers"] if probed["found"] else [])
        return None
