"""SELECT statements, compiled from a shape through the models' querysets and cached. None ever sees a value.

A shape names the columns on whose index the statement is to run. Conditions on the others are wrapped in `IS TRUE`,
which hides them from both planners: otherwise a planner would choose the index once, without knowing the values.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pypika_tortoise.context import SqlContext
from pypika_tortoise.terms import Criterion, ValueWrapper
from tortoise.expressions import Q, RawSQL, ResolveContext
from tortoise.query_utils import QueryModifier

from ..engines.base import Dialect, placeholders, rename_parameters
from ..engines.querysets import SQL_ONLY, Using
from ..models import Table, TaskTag, columns_of, table_of
from .conditions import Lookup
from .cursors import Order
from .projections import TYPENAME, Projection, projection_of
from .tag_table import BY_TAG, tagged_numbers

CACHED_SHAPES = 2048
ORDINAL = "ordinal"
NUMBER: dict[str, str | None] = {"number": None}
_TORTOISE_OPERATORS = {"eq": "", "gt": "__gt", "gte": "__gte", "lt": "__lt", "lte": "__lte"}


class Shape(NamedTuple):
    """All that decides a statement's text.

    Its parameters are the lookups' values, then those of its form, then the value limit of a measured projection.

    - `all`: every row, in no order.
    - `probe`: one row, with how many rows were `found` and, if they are fewer than the limit, their `numbers`.
      Takes the limit.
    - `scan`: a page along an index that gives the order. Takes limit and offset. If the last lookup is an `each`, the
      scans of its values are merged; if it is `BY_TAG`, the tag table's index is scanned.
    - `capped_scan`: a scan that stops after a number of index entries, or else at a time. Takes those two, limit and
      offset.
    - `sort`: fetch, then sort. Takes limit and offset.
    - `scan_each`: a page for each value of the `each` lookup, in order. Takes their limit and offset.
    - A function that builds the statement, for a form that a higher layer defines.
    """

    projection: Projection
    lookups: tuple[Lookup, ...]
    indexed: frozenset[str]
    form: 'Literal["all", "probe", "scan", "capped_scan", "sort", "scan_each"] | Builder' = "all"
    order: Order | None = None


Builder = Callable[["Statements", Shape], str]


class _Text(Criterion):
    is_aggregate = None

    def __init__(self, render: Callable[[SqlContext], str]) -> None:
        super().__init__()
        self._render = render

    def get_sql(self, ctx: SqlContext) -> str:
        return self._render(ctx)


class Sql(Q):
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


def stopping_at(lookups: Iterable[Lookup], conditions: list[Q], order: Order, cutoff: str, end: str) -> list[Q]:
    """The conditions, with one that stops a scan at the time that the query `cutoff` gives, or else at `end`."""
    # SQLite stops at only one bound a side, so it must not choose the caller's far bound over the cutoff.
    far = order.far_bound
    kept = [Unindexed(one) if lookup == far else one for lookup, one in zip(lookups, conditions, strict=True)]
    return [*kept, Sql(f"{order.column} {'>=' if order.descending else '<='} COALESCE(({cutoff}), {end})")]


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
                # An expression keeps the planner from scanning an index for the order's sake.
                queryset = queryset.annotate(_order=RawSQL(order.column + " + 0" * sorts))
                sign = "-" * order.descending
                queryset = queryset.order_by(f"{sign}_order", f"{sign}number")
            return queryset.values(**{name: f"_{name}" if sql else name for name, sql in terms.items()}).sql()

    def any_of(self, column: str, values: list[Any]) -> Q:
        """For a queryset's filter on thousands of values. It binds one parameter, where `__in` binds one a value."""
        return Sql(lambda ctx: self.dialect.any_of.format(column=column, values=ValueWrapper(values).get_sql(ctx)))

    def conditions(
        self, model: Table, lookups: Iterable[Lookup], indexed: frozenset[str], placeholder: Iterator[str]
    ) -> list[Q]:
        conditions = [(lookup.column, self._condition(model, lookup, placeholder)) for lookup in lookups]
        return [condition if column in indexed else Unindexed(condition) for column, condition in conditions]

    def _condition(self, model: Table, lookup: Lookup, placeholder: Iterator[str]) -> Q:
        column, operator = lookup
        dialect = self.dialect
        match operator:
            case "null" | "not_null":
                # Tortoise writes `NOT x IS NULL`, for which SQLite passes over a partial index and scans the table.
                return Sql(f"{column} IS {'NULL' if operator == 'null' else 'NOT NULL'}")
            case "any":
                return Sql(dialect.any_of.format(column=column, values=next(placeholder)))
            case "null_or_lte":
                return Sql(f"COALESCE({column}, 0) <= {next(placeholder)}")
            case "or_erased":
                return Sql(f"({column} = {next(placeholder)} OR erased_user = {next(placeholder)})")
            case "each":
                return Sql(f"{column} = each.value")
            case "past" | "short_of":
                sign = ">" if operator == "past" else "<"
                return Sql(f"({column}, number) {sign} ({next(placeholder)}, {next(placeholder)})")
            case "contains":
                return Sql(dialect.contains.format(text=self._read(model, column), part=next(placeholder)))
            case "body_contains":
                body = "(SELECT body FROM task_search WHERE task_search.number = task.number)"
                return Sql(dialect.contains.format(text=body, part=next(placeholder)))
            case "tagged" | "found" | "scanned":
                return Sql(dialect.among.format(column=column, query=self._side_numbers(operator, placeholder)))
            case _:
                return Q(**{column + _TORTOISE_OPERATORS[operator]: RawSQL(next(placeholder))})  # pyright: ignore[reportArgumentType]

    def _side_numbers(self, operator: str, placeholder: Iterator[str]) -> str:
        """A query of a side table for task numbers.

        `tagged` takes an organization and a tag. `scanned` takes a search term and the lowest and highest number, and
        `found`, which uses the trigram index, also takes the term's pattern.
        """
        if operator == "tagged":
            return tagged_numbers(next(placeholder), next(placeholder))
        term, low, high = next(placeholder), next(placeholder), next(placeholder)
        contains = self.dialect.contains.format(text="body", part=term)
        scan = f"SELECT number FROM task_search WHERE number BETWEEN {low} AND {high} AND {contains}"
        if operator == "scanned":
            return scan
        candidates = self.dialect.candidates.format(term=term, low=low, high=high, pattern=next(placeholder))
        return f"{candidates} UNION ALL {scan} AND is_long"

    def _read(self, model: Table, name: str) -> str:
        column = f"{table_of(model)}.{name}"
        return self.dialect.read_bulky.format(column) if columns_of(model)[name].bulky else column

    def _terms(self, projection: Projection, placeholder: Iterator[str]) -> dict[str, str | None]:
        model, dialect = projection.model, self.dialect
        columns = columns_of(model)
        stored = [name for name in projection.columns if name != TYPENAME]
        terms = {name: self._read(model, name) if columns[name].bulky else None for name in stored}
        if TYPENAME in projection.columns:
            terms[TYPENAME] = f"'{model.__name__}'"
        if projection.measured:
            value_limit = f"CAST({next(placeholder)} AS BIGINT)"
            sizes: list[str] = []
            for name, times in projection.measured:
                column = f"{table_of(model)}.{name}"
                size = (dialect.size if columns[name].bulky else dialect.text_size).format(column)
                terms[name] = f"CASE WHEN {size} <= {value_limit} THEN {self._read(model, name)} END"
                sizes.append(f"COALESCE({size}, 0) * CAST({times} AS BIGINT)")
            terms["value_bytes"] = " + ".join(sizes)
        return terms

    def _rows(self, shape: Shape) -> str:
        projection, lookups, indexed, form, order = shape
        model, placeholder = projection.model, placeholders()
        if callable(form):
            return form(self, shape)
        if form == "probe":
            return self._probe(shape)
        if form == "scan_each":
            return self._pages(shape)
        if form in ("scan", "capped_scan"):
            return self.scan(shape, placeholder)
        conditions = self.conditions(model, lookups, indexed, placeholder)
        end = "" if form == "all" else f" LIMIT {next(placeholder)} OFFSET {next(placeholder)}"
        return self.select(model, self._terms(projection, placeholder), conditions, order, sorts=True) + end

    def _list_of(self, model: Table, column: str, placeholder: str) -> str:
        """A parameter that holds a list of a column's values."""
        return self.dialect.typed_list.format(values=placeholder, type=columns_of(model)[column].SQL_TYPE)

    def _for_each(self, model: Table, values: str, query: str) -> str:
        return self.dialect.for_each.format(values=values, table=table_of(model), query=query)

    def _among(self, numbers: str) -> list[Q]:
        return [Sql(self.dialect.among.format(column="number", query=numbers))]

    def merged(self, shape: Shape, scans: Callable[[str], str], placeholder: Iterator[str]) -> str:
        """A page of the rows whose numbers a query gives. `scans` builds it from the LIMIT that each scan needs."""
        limit, offset = (f"CAST({next(placeholder)} AS BIGINT)" for _ in range(2))
        among, terms = self._among(scans(f"LIMIT {limit} + {offset}")), self._terms(shape.projection, placeholder)
        page = self.select(shape.projection.model, terms, among, shape.order, sorts=True)
        return f"{page} LIMIT {limit} OFFSET {offset}"

    def scan(self, shape: Shape, placeholder: Iterator[str]) -> str:
        projection, lookups, indexed, form, order = shape
        assert order is not None
        model = projection.model
        scanned = TaskTag if lookups[-1] == BY_TAG else model
        conditions = self.conditions(model, lookups, indexed, placeholder)
        column, operator = lookups[-1]
        values = self._list_of(model, column, next(placeholder)) if operator == "each" else None
        if form == "capped_scan":
            visible = [condition for condition in conditions if not isinstance(condition, Unindexed)]
            cutoff = self._cutoff(scanned, visible, order, values, next(placeholder))
            conditions = stopping_at(lookups, conditions, order, cutoff, next(placeholder))
        if scanned is model and not values:
            end = f" LIMIT {next(placeholder)} OFFSET {next(placeholder)}"
            return self.select(model, self._terms(projection, placeholder), conditions, order) + end
        if scanned is TaskTag and (hidden := [one for one in conditions if isinstance(one, Unindexed)]):
            task = self.select(model, NUMBER, [Sql(f"task.number = {table_of(scanned)}.number"), *hidden])
            conditions = [*(one for one in conditions if not isinstance(one, Unindexed)), Sql(f"({task}) IS NOT NULL")]
        scan = self.select(scanned, NUMBER, conditions, order)
        if values:
            return self.merged(shape, lambda limit: self._for_each(model, values, f"{scan} {limit}"), placeholder)
        return self.merged(shape, lambda limit: f"{scan} {limit}", placeholder)

    def _cutoff(self, model: Table, visible: list[Q], order: Order, values: str | None, entries: str) -> str:
        """A query for the time at which a scan, or the first of several, has passed this many index entries."""
        if not values:
            return f"{self.select(model, {order.column: None}, visible, order)} LIMIT 1 OFFSET {entries}"
        each = self._for_each(model, values, f"{self.select(model, NUMBER, visible, order)} LIMIT 1 OFFSET {entries}")
        nearest = f"{'MAX' if order.descending else 'MIN'}({order.column} + 0)"
        return self.select(model, {"time": nearest}, self._among(each))

    def _probe(self, shape: Shape) -> str:
        model, placeholder, (column, operator) = shape.projection.model, placeholders(), shape.lookups[-1]
        if column == "number":
            numbers = self._side_numbers(operator, placeholder)
        else:
            numbers = self.select(model, NUMBER, self.conditions(model, shape.lookups, shape.indexed, placeholder))
        values = self._list_of(model, column, next(placeholder)) if operator == "each" else None
        limit = f"CAST({next(placeholder)} AS BIGINT)"
        if values:
            numbers = self._for_each(model, values, f"{numbers} LIMIT {limit}")
        listed = f"CASE WHEN COUNT(*) < {limit} THEN {self.dialect.as_list.format('number')} END"
        return f"SELECT COUNT(*) AS found, {listed} AS numbers FROM ({numbers} LIMIT {limit}) AS probed"

    def _pages(self, shape: Shape) -> str:
        projection, lookups, indexed, _, order = shape
        model, placeholder = projection.model, placeholders()
        conditions = self.conditions(model, lookups, indexed, placeholder)
        values = self._list_of(model, lookups[-1].column, next(placeholder))
        end = f" LIMIT {next(placeholder)} OFFSET {next(placeholder)}"
        terms = self._terms(projection, placeholder)
        if self.dialect.has_lateral:
            return self._for_each(model, values, self.select(model, terms, conditions, order) + end)
        numbers = self._for_each(model, values, self.select(model, NUMBER, conditions, order) + end)
        return self.select(model, terms, self._among(numbers), order, sorts=True)

    def _together(self, shape: Shape) -> str:
        """A scan of one index range, run several times from a list for each parameter. ORDINAL numbers the runs."""
        model, typed_as = shape.projection.model, list[str]()
        for column, operator in shape.lookups:
            # A keyset bound has two parameters.
            typed_as += [column] if operator == "eq" else [column, "number"]
        # The limit and offset are integers, as `number` is.
        typed_as += ["number", "number"]
        arrays = ", ".join(
            self._list_of(model, column, placeholder)
            for column, placeholder in zip(typed_as, placeholders(), strict=False)
        )
        names = "".join(f"value{at}, " for at in range(1, len(typed_as) + 1))
        given = f"unnest({arrays}) WITH ORDINALITY AS given ({names}{ORDINAL})"
        one = rename_parameters(self.rows(shape), "given.value")
        return f"SELECT {ORDINAL}, one.* FROM {given}, LATERAL ({one}) one"

    def matching(self, model: Table, columns: Iterable[str], *lookups: tuple[str, str]) -> str:
        """Some columns of all rows that meet lookups which one index serves."""
        shape = tuple(Lookup(*lookup) for lookup in lookups)
        return self.rows(Shape(projection_of(model, columns), shape, frozenset(column for column, _ in shape)))
