"""One caller's reads of tasks and batches. Each applies the caller's view."""

from collections.abc import Collection, Sequence
from math import inf
from typing import Any

import orjson

from ..database import Database
from ..models import ORDER_BITS, ORDER_MASK, Row, Table
from ..sql.coalescing import MOST_PAGE_ROWS
from ..sql.conditions import Condition, Lookup, shape_of, values_of, where
from ..sql.cursors import Order
from ..sql.projections import Projection, projection_of
from ..sql.response_budget import ResponseBudget
from ..sql.scope import Scope
from ..sql.statements import Shape
from .index_choice import INDEXED, NEARLY_UNIQUE, Route, route_of
from .index_scans import Walk, one_bound_a_side

# Each round peeks along each ordered index, at this many entries for every row wanted, and then looks for an index
# that names no more than this many rows. A common value ends the search by the first means, a rare by the second.
ROUNDS = ((8, 1_000), (256, 4_000), (4_096, 16_000))
FEWEST_ROWS_WANTED = 16
# The second peek for a common word goes this many times as far as the first one's rate calls for.
MARGIN = 3
# A filter with more values than this is not peeked along, since each value costs a descent of its index.
MOST_PEEKED_LISTS = 16

_SEARCH = Lookup("search", "body_contains")
_BY_NUMBER = frozenset({"number"})


def _rounds(route: Route, led: int) -> Sequence[tuple[int, int]]:
    """Where times cross, the matches may all lie far along the order, and a walk by spread starts near them."""
    if not route.crossing:
        return ROUNDS
    has_unordered = len(route.crossing) + led < sum(map(len, route.probes))
    return ROUNDS[: 2 if has_unordered else 1]


class Reader:
    __slots__ = ("budget", "database", "scope")

    def __init__(self, database: Database, scope: Scope, budget: ResponseBudget | None = None) -> None:
        self.database = database
        self.scope = scope
        self.budget = budget

    async def fetch(self, shape: Shape, values: Sequence[Any], fewest: int = 0) -> Sequence[Row]:
        """Run a statement whose lookups already hold the view. A result of under `fewest` rows may lack values."""
        sql, fetch = self.database.statements.rows(shape), self.database.source.fetch
        if not shape.projection.weights:
            return await fetch(sql, values)
        assert self.budget is not None, "Only a reader with an allowance can weigh rows."
        share = self.budget.value_share(shape.projection)
        rows = await fetch(sql, [*values, share])
        while len(rows) >= fewest and (heaviest := max([row["weight"] for row in rows], default=0)) > share:
            # Some values may have been left out. Their sizes are known now, so fetch them only if they fit.
            share = heaviest
            with self.budget.reserved(rows):
                rows = await fetch(sql, [*values, share])
        return rows

    async def by_ids(self, projection: Projection, ids: Collection[str]) -> dict[str, Row]:
        """The rows that the caller sees. For a narrowed view the projection must have the view's columns."""
        scope = self.scope
        if projection.weights:
            # Rows outside the view must not be weighed: a refusal would tell of them.
            conditions = [*scope.conditions(projection.model), where("id", "any", list(ids))]
            rows = await self.fetch(Shape(projection, shape_of(conditions), NEARLY_UNIQUE["id"]), values_of(conditions))
            return {row["id"]: row for row in rows}
        found = await self.database.shared.by_ids(scope.org, projection, ids)
        if scope.is_narrowed:
            return {key: found[key] for key in ids if key in found and scope.admits(projection.model, found[key])}
        return found

    async def page(
        self, projection: Projection, conditions: list[Condition], order: Order, limit: int, offset: int = 0
    ) -> Sequence[Row]:
        model = projection.model
        conditions = self.scope.conditions(model) + one_bound_a_side(conditions, order.column)
        lookups = shape_of(conditions)
        route = route_of(model, lookups, order.column)
        if route.exact is not None:
            shape = Shape(projection, lookups, NEARLY_UNIQUE[lookups[route.exact].column], "sort", order)
            return await self.fetch(shape, [*values_of(conditions), limit, offset])
        if route.probes:
            return await self._sought(projection, conditions, order, route, limit, offset)
        shape, values = Walk(projection, conditions, order, *route.leaders).page(limit, offset)
        is_small = route.is_plain and limit <= MOST_PAGE_ROWS and not offset and not projection.weights
        if is_small and self.database.statements.dialect.has_lateral:
            return await self.database.shared.page(shape, values, limit)
        return await self.fetch(shape, values)

    async def _sought(
        self, projection: Projection, conditions: list[Condition], order: Order, route: Route, limit: int, offset: int
    ) -> Sequence[Row]:
        """A page whose rows no one index both selects and orders."""
        led = [Walk(projection, conditions, order, at) for at in route.leaders]
        led = [walk for walk in led if walk.lists <= MOST_PEEKED_LISTS]
        walks, lookups = led or [Walk(projection, conditions, order)], shape_of(conditions)
        wanted, enough = limit + offset, inf
        for reach, most in _rounds(route, len(led)):
            entries = int(min(reach * max(wanted, FEWEST_ROWS_WANTED), enough))
            found: dict[Walk, int] = {}
            for walk in walks:
                rows = await self.fetch(*walk.peek(entries, limit, offset), limit)
                if len(rows) == limit:
                    return rows
                found[walk] = len(rows)
            walks.sort(key=found.__getitem__, reverse=True)
            # A probe for a common word reads all its trigrams' entries. One that turned up so soon is likely common.
            if found[walks[0]] and reach == ROUNDS[0][0] and _SEARCH in lookups:
                enough = MARGIN * entries * wanted / (found[walks[0]] + offset)
                continue
            enough = inf
            if few := await self._few(projection.model, conditions, route.probes, most):
                shape = Shape(projection, (*lookups, few.lookup), _BY_NUMBER, "sort", order)
                values = [*values_of(conditions), *few.values, limit, offset]
                return await self.fetch(shape, values) if few.values[0] else []
        if route.crossing:
            return await self.fetch(*walks[0].by_spread([conditions[at] for at in route.crossing], limit, offset))
        return await self.fetch(*walks[0].page(limit, offset))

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
            shape = Shape(projection, lookups, frozenset({"org", column, order.column}), "walk_each", order)
            rows = await self.fetch(shape, [*values_of(conditions), parents, limit, offset])
        pages: dict[str, list[Row]] = {parent: [] for parent in parents}
        for row in rows:
            pages[row[column]].append(row)
        return pages

    async def narrowed(self, model: Table, conditions: list[Condition]) -> tuple[list[Condition], frozenset[str]]:
        """Conditions with the view, and the columns whose index best finds all their rows."""
        conditions = self.scope.conditions(model) + conditions
        exact, _, probes, *_ = route_of(model, shape_of(conditions), None)
        if exact is not None:
            return conditions, NEARLY_UNIQUE[conditions[exact].lookup.column]
        for _, most in (ROUNDS[0], ROUNDS[-1]) if len(probes) > 1 else ():
            if few := await self._few(model, conditions, probes, most):
                return [*conditions, few], _BY_NUMBER
        if probes:
            driving = self._driving([conditions[at] for at in probes[0]])
            column = driving[0].lookup.column
            if column == "number":
                return [*conditions, *driving], _BY_NUMBER
            return conditions, frozenset({"org", column, "created_at"} if INDEXED[model][column] else {"org", column})
        # Given only the organization, SQLite would scan the rows of all.
        low, high = self._numbers
        return [*conditions, where("number", "gte", low), where("number", "lte", high)], _BY_NUMBER | {"org"}

    @property
    def _numbers(self) -> tuple[int, int]:
        """The lowest and highest number that a record of the organization can have."""
        low = self.scope.org << ORDER_BITS
        return low, low | ORDER_MASK

    def _driving(self, conditions: list[Condition]) -> list[Condition]:
        """The same conditions in a form that an index answers, or for a term with no trigram a scan of the bodies."""
        (column, _), values = conditions[0]
        if column == "tags":
            return [where("number", "tagged", self.scope.org, orjson.loads(values[0]))]
        if column == "search":
            pattern = self.database.engine.dialect.pattern(values[0])
            if pattern is None:
                return [where("number", "scanned", values[0], *self._numbers)]
            return [where("number", "found", values[0], *self._numbers, pattern)]
        return conditions

    async def _few(
        self, model: Table, conditions: list[Condition], probes: tuple[tuple[int, ...], ...], most: int
    ) -> Condition | None:
        """A list of at most `most` numbers that has all rows which meet the conditions, if some index gives one."""
        for probe in probes:
            driving = self._driving([conditions[at] for at in probe])
            (column, operator), values = driving[0]
            if operator == "any":
                driving = [where(column, "each", *values)]
            if column != "number":
                driving = [where("org", "eq", self.scope.org), *driving]
            shape = Shape(projection_of(model, _BY_NUMBER), shape_of(driving), frozenset({"org", column}), "some")
            (some,) = await self.fetch(shape, [*values_of(driving), most + 1])
            if some["found"] <= most:
                return where("number", "any", some["numbers"] if some["found"] else [])
        return None
