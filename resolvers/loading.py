"""Loading a selection level by level: one statement for each relation or connection, however many rows there are."""

from collections.abc import Collection, Sequence
from typing import Any

from ..db.models import Row, Table
from ..db.reads.counts import count, counts
from ..db.sql.conditions import where
from ..db.sql.cursors import encode_cursor
from ..db.sql.projections import TYPENAME, Projection
from ..schema.fields import Members, Relation
from .context import Context
from .paging import Paging
from .selections import Need, Selected

_AT_NODES = (("nodes",), ("edges", "node"))
_BY_ID = ("id",)


def _projection(context: Context, need: Need, *, with_scope: bool = False) -> Projection:
    return need.projections[with_scope, context.budget is not None]


def need_by_id(selected: Selected, model: Table | None, *path: str, extra: tuple[str, ...] = ()) -> Need:
    return selected.need(model.__name__ if model else "User", (path,), _BY_ID + extra)


async def read_by_ids(context: Context, need: Need, ids: Collection[str]) -> dict[str, Row]:
    """The records that the caller sees, without their relations. Others' ids may be among the keys."""
    reader = context.reader
    return await reader.by_ids(_projection(context, need, with_scope=reader.scope.is_narrowed), ids) if ids else {}


async def records(context: Context, need: Need, ids: Sequence[str]) -> dict[str, Row]:
    """The same, with all that is selected beneath them loaded."""
    found = await read_by_ids(context, need, ids)
    if need.related or context.budget:
        await load_related(context, need, [found[key] for key in ids if key in found])
    return found


async def users(context: Context, need: Need, ids: Sequence[str]) -> dict[str, Row]:
    """Any id names a user: it is another subgraph that knows which exist."""
    found: dict[str, Row] = {user_id: {"id": user_id, TYPENAME: "User"} for user_id in ids}
    await load_related(context, need, [found[user_id] for user_id in ids])
    return found


async def load_related(context: Context, need: Need, rows: Sequence[Row]) -> None:
    """Put the rows' relations and connections in the context. Give a row once for each time the response has it."""
    if context.budget is not None:
        context.budget.spend(rows, need.projections.get((False, True)))
    for field in need.related if rows else ():
        source, column = field.source, field.parent_column
        keys: list[str] = [key for row in rows if (key := row[column]) is not None]
        if isinstance(source, Members):
            context.related[field] = await connections(context, field, source.model, source.column, keys)
        else:
            assert isinstance(source, Relation)
            load = records if source.model else users
            context.related[field] = await load(context, need_by_id(field, source.model), keys)


async def connections(
    context: Context, selected: Selected, model: Table, column: str | None = None, parents: Sequence[str] = ("",)
) -> dict[str, Any]:
    """A connection for each parent, of the records that have it in `column`; without one, "" has all records."""
    reader, names, distinct = context.reader, selected.names, list(dict.fromkeys(parents))
    paging = Paging(model, context.arguments[selected], reader)
    order, has_cursors = paging.order, "edges.cursor" in names
    extra = (order.column, "number") if has_cursors or "pageInfo" in names else ()
    need = selected.need(model.__name__, _AT_NODES, extra if column is None else (*extra, column))

    async def fetch(projection: Projection, *page: Any) -> dict[str, Any]:
        if column is None:
            return {"": await reader.page(projection, *page)}
        return await reader.pages(projection, column, distinct, *page)

    result: dict[str, dict[str, Any]] = {parent: {} for parent in distinct}
    if "nodes" in names or "edges" in names or "pageInfo" in names:
        behind = None
        if (check := paging.other_side(names)) is not None:
            keys_only = selected.need(model.__name__, (), (column or "number",))
            behind = await fetch(keys_only.projections[False, False], *check)
        # Nothing may be awaited between this and `load_related`, which charges the rows to the allowance.
        fetched = await fetch(_projection(context, need), *paging.range(names))
        for parent, connection in result.items():
            nodes, has_previous, has_next = paging.cut(fetched[parent], behind is not None and bool(behind[parent]))
            connection["nodes"] = nodes
            if "edges" in names:
                connection["edges"] = [
                    {"node": row, "cursor": has_cursors and encode_cursor(row, order)} for row in nodes
                ]
            if "pageInfo" in names:
                connection["page_info"] = {
                    "has_previous_page": has_previous,
                    "has_next_page": has_next,
                    "start_cursor": encode_cursor(nodes[0], order)
                    if nodes and "pageInfo.startCursor" in names
                    else None,
                    "end_cursor": encode_cursor(nodes[-1], order) if nodes else None,
                }
        if need.related or context.budget:
            await load_related(context, need, [row for parent in parents for row in result[parent]["nodes"]])
    if "totalCount" in names:
        if column is None or len(distinct) == 1:
            within = [] if column is None else [where(column, "eq", distinct[0])]
            totals = {distinct[0]: await count(reader, model, [*within, *paging.conditions])}
        else:
            totals = await counts(reader, model, column, distinct, paging.conditions)
        for parent, connection in result.items():
            connection["total_count"] = totals[parent]
    return result
