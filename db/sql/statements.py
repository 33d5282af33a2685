"""SELECT statements, compiled from a shape through the models' querysets. None ever sees a value.

A shape names the columns on whose index the statement is to run. Conditions on the others are wrapped in `IS TRUE`,
which hides them from both planners: their guesses would otherwise decide, once and without the values.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pypika_tortoise.context import SqlContext
from pypika_tortoise.terms import Criterion, ValueWrapper
from tortoise.expressions import Q, RawSQL, ResolveContext
from tortoise.query_utils import QueryModifier

from ..engines.base import Dialect, rename_parameters, slots
from ..engines.querysets import SQL_ONLY, Using
from ..models import SPREADS, Table, TaskTag, columns_of, table_of
from .conditions import Lookup
from .cursors import Order
from .projections import TYPENAME, Projection, projection_of

CACHED_SHAPES = 2048
PLACE = "place"
_SQL_TYPES: dict[type, str] = {int: "BIGINT", str: "TEXT", bool: "BOOLEAN"}
BY_TAG = Lookup("tag", "eq")
_NUMBER: dict[str, str | None] = {"number": None}
_TORTOISE_OPERATORS = {"eq": "", "gt": "__gt", "gte": "__gte", "lt": "__lt", "lte": "__lte"}


class Shape(NamedTuple):
    """Parameters come in this order: the lookups' values, those of the form, and a weighed projection's share.

    Forms, and their parameters:
    - `all`: every row, in no order.
    - `some`: one row, of how many rows are `found` up to a limit, and their `numbers` if that was not reached.
    - `walk`: along an index that gives the order; limit and offset. If the last lookup is an `each`, the walks of its
      values are merged; if it is `BY_TAG`, the tag's index is walked.
    - `peek`: a walk that gives up after a number of index entries, or at a time; those two, then limit and offset.
    - `spread`: a walk for each of SPREADS, merged. The smallest is a `walk` by the first half of the lookups, after
      which its limit comes again. Each other has the second half, and a time to give up at. Then limit and offset.
    - `sort`: fetch, then sort; limit and offset.
    - `walk_each`: a page for each value of the `each` lookup, in order; their limit and offset.
    """

    projection: Projection
    lookups: tuple[Lookup, ...]
    indexed: frozenset[str]
    form: Literal["all", "some", "walk", "peek", "spread", "sort", "walk_each"] = "all"
    order: Order | None = None


class _Text(Criterion):
    is_aggregate = None

    def __init__(self, render: Callable[[SqlContext], str]) -> None:
        super().__init__()
        self._render = render

    def get_sql(self, ctx: SqlContext) -> str:
        return self._render(ctx)


class _Sql(Q):
    """A condition for which Tortoise has no lookup that takes a parameter."""

    def __init__(self, sql: str | Callable[[SqlContext], str]) -> None:
        super().__init__()
        self._term = _Text(sql if callable(sql) else lambda _: sql)

    def resolve(self, resolve_context: ResolveContext) -> QueryModifier:
        return QueryModifier(where_criterion=self._term)


class Unindexed(Q):
    """A condition that is tested on each row found, and that no planner can use to choose an index."""

    def resolve(self, resolve_context: ResolveContext) -> QueryModifier:
        criterion = super().resolve(resolve_context).where_criterion
        return QueryModifier(where_criterion=_Text(lambda ctx: f"({criterion.get_sql(ctx)}) IS TRUE"))


def _up_to(lookups: Iterable[Lookup], conditions: list[Q], order: Order, horizon: str, end: str) -> list[Q]:
    """Stop a walk at the time that a query gives, or else at `end`."""
    # SQLite stops at only one bound a side, so it must not choose the caller's far one over the horizon.
    kept = [
        Unindexed(one) if lookup == order.far_bound else one for lookup, one in zip(lookups, conditions, strict=True)
    ]
    return [*kept, _Sql(f"{order.column} {'>=' if order.descending else '<='} COALESCE(({horizon}), {end})")]


class Statements:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.rows = lru_cache(CACHED_SHAPES)(self._rows)
        self.together = lru_cache(CACHED_SHAPES)(self._together)

    def select(
        self,
        model: Table,
        terms: dict[str, str | None],
        conditions: Iterable[Q],
        order: Order | None = None,
        *,
        sorts: bool = False,
    ) -> str:
        """Each term is a column, or SQL under a name."""
        with Using(SQL_ONLY):
            queryset: Any = model.filter(*conditions)
            queryset = queryset.annotate(**{f"_{name}": RawSQL(sql) for name, sql in terms.items() if sql})
            if order:
                # An expression keeps the planner from walking an index for the order's sake.
                queryset = queryset.annotate(_order=RawSQL(order.column + " + 0" * sorts))
                sign = "-" * order.descending
                queryset = queryset.order_by(f"{sign}_order", f"{sign}number")
            return queryset.values(**{name: f"_{name}" if sql else name for name, sql in terms.items()}).sql()

    def any_of(self, column: str, values: list[Any]) -> Q:
        """For a queryset's filter on thousands of values. It binds one parameter, where `__in` binds one a value."""
        return _Sql(lambda ctx: self.dialect.any_of.format(column=column, values=ValueWrapper(values).get_sql(ctx)))

    def conditions(
        self, model: Table, lookups: Iterable[Lookup], indexed: frozenset[str], slot: Iterator[str]
    ) -> list[Q]:
        conditions = [(lookup.column, self._condition(model, lookup, slot)) for lookup in lookups]
        return [condition if column in indexed else Unindexed(condition) for column, condition in conditions]

    def _condition(self, model: Table, lookup: Lookup, slot: Iterator[str]) -> Q:
        column, operator = lookup
        dialect = self.dialect
        match operator:
            case "null" | "not_null":
                # Tortoise writes `NOT x IS NULL`, for which SQLite passes over a partial index and scans the table.
                return _Sql(f"{column} IS {'NULL' if operator == 'null' else 'NOT NULL'}")
            case "any":
                return _Sql(dialect.any_of.format(column=column, values=next(slot)))
            case "each":
                return _Sql(f"{column} = each.value")
            case "past" | "short_of":
                return _Sql(f"({column}, number) {'>' if operator == 'past' else '<'} ({next(slot)}, {next(slot)})")
            case "contains":
                return _Sql(dialect.contains.format(text=self._read(model, column), part=next(slot)))
            case "body_contains":
                body = "(SELECT body FROM task_search WHERE task_search.number = task.number)"
                return _Sql(dialect.contains.format(text=body, part=next(slot)))
            case "tagged" | "found" | "scanned":
                return _Sql(dialect.among.format(column=column, query=self._side_numbers(operator, slot)))
            case _:
                return Q(**{column + _TORTOISE_OPERATORS[operator]: RawSQL(next(slot))})  # pyright: ignore[reportArgumentType]

    def _side_numbers(self, operator: str, slot: Iterator[str]) -> str:
        """The numbers of the tasks with a tag (org, tag) or a term (term, lowest and highest number, pattern)."""
        if operator == "tagged":
            return f"SELECT number FROM task_tag WHERE org = {next(slot)} AND tag = {next(slot)}"
        term, low, high = next(slot), next(slot), next(slot)
        contains = self.dialect.contains.format(text="body", part=term)
        scan = f"SELECT number FROM task_search WHERE number BETWEEN {low} AND {high} AND {contains}"
        if operator == "scanned":
            return scan
        proposed = self.dialect.proposed.format(term=term, low=low, high=high, pattern=next(slot))
        return f"{proposed} UNION ALL {scan} AND is_long"

    def _read(self, model: Table, name: str) -> str:
        column = f"{table_of(model)}.{name}"
        return self.dialect.read_bulky.format(column) if columns_of(model)[name].bulky else column

    def _terms(self, projection: Projection, slot: Iterator[str]) -> dict[str, str | None]:
        model, dialect = projection.model, self.dialect
        columns = columns_of(model)
        stored = [name for name in projection.columns if name != TYPENAME]
        terms = {name: self._read(model, name) if columns[name].bulky else None for name in stored}
        if TYPENAME in projection.columns:
            terms[TYPENAME] = f"'{model.__name__}'"
        if projection.weights:
            share = f"CAST({next(slot)} AS BIGINT)"
            weights: list[str] = []
            for name, times in projection.weights:
                column = f"{table_of(model)}.{name}"
                size = dialect.size.format(column if columns[name].bulky else dialect.write_bulky.format(column))
                terms[name] = f"CASE WHEN {size} <= {share} THEN {self._read(model, name)} END"
                weights.append(f"COALESCE({size}, 0) * CAST({times} AS BIGINT)")
            terms["weight"] = " + ".join(weights)
        return terms

    def _rows(self, shape: Shape) -> str:
        projection, lookups, indexed, form, order = shape
        model, slot = projection.model, slots()
        if form == "some":
            return self._some(shape)
        if form == "walk_each":
            return self._pages(shape)
        if form == "spread":
            return self._by_spread(shape)
        if form in ("walk", "peek"):
            return self._walk(shape, slot)
        conditions = self.conditions(model, lookups, indexed, slot)
        end = "" if form == "all" else f" LIMIT {next(slot)} OFFSET {next(slot)}"
        return self.select(model, self._terms(projection, slot), conditions, order, sorts=True) + end

    def _for_each(self, model: Table, values: str, query: str) -> str:
        return self.dialect.for_each.format(values=values, table=table_of(model), query=query)

    def _among(self, numbers: str) -> list[Q]:
        return [_Sql(self.dialect.among.format(column="number", query=numbers))]

    def _merged(self, shape: Shape, walks: Callable[[str], str], slot: Iterator[str]) -> str:
        """A page of the rows whose numbers some walks give. Each is told how many it may need."""
        limit, offset = (f"CAST({next(slot)} AS BIGINT)" for _ in range(2))
        among, terms = self._among(walks(f"LIMIT {limit} + {offset}")), self._terms(shape.projection, slot)
        page = self.select(shape.projection.model, terms, among, shape.order, sorts=True)
        return f"{page} LIMIT {limit} OFFSET {offset}"

    def _walk(self, shape: Shape, slot: Iterator[str]) -> str:
        projection, lookups, indexed, form, order = shape
        assert order is not None
        model = projection.model
        walked = TaskTag if lookups[-1] == BY_TAG else model
        conditions = self.conditions(model, lookups, indexed, slot)
        values = next(slot) if lookups[-1].operator == "each" else None
        if form == "peek":
            visible = [condition for condition in conditions if not isinstance(condition, Unindexed)]
            horizon = self._horizon(walked, visible, order, values, next(slot))
            conditions = _up_to(lookups, conditions, order, horizon, next(slot))
        if walked is model and not values:
            end = f" LIMIT {next(slot)} OFFSET {next(slot)}"
            return self.select(model, self._terms(projection, slot), conditions, order) + end
        if walked is TaskTag and (hidden := [one for one in conditions if isinstance(one, Unindexed)]):
            task = self.select(model, _NUMBER, [_Sql("task.number = task_tag.number"), *hidden])
            conditions = [*(one for one in conditions if not isinstance(one, Unindexed)), _Sql(f"({task}) IS NOT NULL")]
        walk = self.select(walked, _NUMBER, conditions, order)
        if values:
            return self._merged(shape, lambda limit: self._for_each(model, values, f"{walk} {limit}"), slot)
        return self._merged(shape, lambda limit: f"{walk} {limit}", slot)

    def _horizon(self, model: Table, visible: list[Q], order: Order, values: str | None, entries: str) -> str:
        """The time at which a walk, or the first of several, has passed so many entries."""
        if not values:
            return f"{self.select(model, {order.column: None}, visible, order)} LIMIT 1 OFFSET {entries}"
        each = self._for_each(model, values, f"{self.select(model, _NUMBER, visible, order)} LIMIT 1 OFFSET {entries}")
        nearest = f"{'MAX' if order.descending else 'MIN'}({order.column} + 0)"
        return self.select(model, {"time": nearest}, self._among(each))

    def _by_spread(self, shape: Shape) -> str:
        projection, lookups, indexed, _, order = shape
        assert order is not None
        model, slot, half = projection.model, slots(), len(lookups) // 2
        keys = projection_of(model, ("number", order.column))
        # The smallest spread, which most records have, has no index of its own. Its page limits the others' walks.
        closest = self._walk(Shape(keys, lookups[:half], indexed, "walk", order), slot)
        last = f"{'MIN' if order.descending else 'MAX'}({order.column})"
        horizon = f"SELECT CASE WHEN COUNT(*) = CAST({next(slot)} AS BIGINT) THEN {last} END FROM closest"
        walks: list[str] = []
        for spread in SPREADS[1:]:
            conditions = self.conditions(model, lookups[half:], frozenset({"org", order.column}), slot)
            conditions = _up_to(lookups[half:], conditions, order, horizon, next(slot))
            walks.append(self.select(model, _NUMBER, [*conditions, _Sql(f"spread = {spread}")], order))

        def numbers(limit: str) -> str:
            others = (f"SELECT number FROM ({walk} {limit}) AS walk" for walk in walks)
            return " UNION ALL ".join(("SELECT number FROM closest", *others))

        return f"WITH closest AS MATERIALIZED ({closest}) {self._merged(shape, numbers, slot)}"

    def _some(self, shape: Shape) -> str:
        model, slot, (column, operator) = shape.projection.model, slots(), shape.lookups[-1]
        if column == "number":
            numbers = self._side_numbers(operator, slot)
        else:
            numbers = self.select(model, _NUMBER, self.conditions(model, shape.lookups, shape.indexed, slot))
        values = next(slot) if operator == "each" else None
        limit = f"CAST({next(slot)} AS BIGINT)"
        if values:
            numbers = self._for_each(model, values, f"{numbers} LIMIT {limit}")
        listed = f"CASE WHEN COUNT(*) < {limit} THEN {self.dialect.as_list.format('number')} END"
        return f"SELECT COUNT(*) AS found, {listed} AS numbers FROM ({numbers} LIMIT {limit}) AS probed"

    def _pages(self, shape: Shape) -> str:
        projection, lookups, indexed, _, order = shape
        model, slot = projection.model, slots()
        conditions = self.conditions(model, lookups, indexed, slot)
        values, end = next(slot), f" LIMIT {next(slot)} OFFSET {next(slot)}"
        terms = self._terms(projection, slot)
        if self.dialect.has_lateral:
            return self._for_each(model, values, self.select(model, terms, conditions, order) + end)
        numbers = self._for_each(model, values, self.select(model, _NUMBER, conditions, order) + end)
        return self.select(model, terms, self._among(numbers), order, sorts=True)

    def _together(self, shape: Shape, *types: type) -> str:
        """A shape run several times, from a list for each of its parameters. PLACE counts the runs from 1."""
        arrays = ", ".join(f"${at}::{_SQL_TYPES[kind]}[]" for at, kind in enumerate(types, 1))
        names = "".join(f"value{at}, " for at in range(1, len(types) + 1))
        given = f"unnest({arrays}) WITH ORDINALITY AS given ({names}{PLACE})"
        return f"SELECT {PLACE}, one.* FROM {given}, LATERAL ({rename_parameters(self.rows(shape), 'given.value')}) one"

    def matching(self, model: Table, columns: Iterable[str], *lookups: tuple[str, str]) -> str:
        """Some columns of all rows that meet lookups which one index serves."""
        shape = tuple(Lookup(*lookup) for lookup in lookups)
        return self.rows(Shape(projection_of(model, columns), shape, frozenset(column for column, _ in shape)))
