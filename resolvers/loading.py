"""Loading a selection level by level: one statement for each relation or connection, however many rows there are."""

from collections.abc import Collection, Sequence
from typing import Any

from ..db.conditions import where
from ..db.cursors import cursor_of
from ..db.models import Row, Table, Task
from ..db.projections import Projection
from ..db.totals import count, counts
from ..schema.fields import Members, Relation
from .context import Context
from .paging import Paging
from .selections import Need, Selected

_AT_NODES = (("nodes",), ("edges", "node"))
_BY_ID = ("id",)


def _type_name(model: Table | None) -> str:
    return "User" if model is None else "Task" if model is Task else "Batch"


def _projection(context: Context, need: Need, *, with_view: bool = False) -> Projection:
    return need.projections[with_view, context.allowance is not None]


def need_by_id(selected: Selected, model: Table | None, *path: str, extra: tuple[str, ...] = ()) -> Need:
    return selected.need(_type_name(model), (path,), _BY_ID + extra)


async def read_by_ids(context: Context, need: Need, ids: Collection[str]) -> dict[str, Row]:
    """The records that the caller sees, without their relations. Others' ids may be among the keys."""
    reader = context.reader
    return await reader.by_ids(_projection(context, need, with_view=reader.view.is_narrowed), ids) if ids else {}


async def records(context: Context, need: Need, ids: Sequence[str | None]) -> list[Row | None]:
    """For each id the record with all that is selected beneath it, or None."""
    found = await read_by_ids(context, need, {record_id for record_id in ids if record_id is not None})
    return await with_related_or_none(context, need, [None if key is None else found.get(key) for key in ids])


async def with_related_or_none(context: Context, need: Need, rows: list[Row | None]) -> list[Row | None]:
    if not need.related and context.allowance is None:
        return rows
    loaded = iter(await with_related(context, need, [row for row in rows if row is not None]))
    return [None if row is None else next(loaded) for row in rows]


async def with_related(context: Context, need: Need, rows: Sequence[Row]) -> Sequence[Row]:
    """Rows with their relations and connections. A row is given once for each time that the response has it."""
    if context.allowance is not None:
        context.allowance.spend(rows)
    if not need.related or not rows:
        return rows
    copies = [dict(row.items()) for row in rows]
    for field in need.related:
        source = field.source
        values: Sequence[Row | None]
        if isinstance(source, Members):
            values = await connections(context, field, source.model, source.column, [row["id"] for row in rows])
        else:
            assert isinstance(source, Relation)
            ids: list[str | None] = [row[source.column] for row in rows]
            beneath = need_by_id(field, source.model)
            if source.model is None:
                values = await with_related_or_none(context, beneath, [None if i is None else {"id": i} for i in ids])
            else:
                values = await records(context, beneath, ids)
        slot = field.slot
        for copy, value in zip(copies, values, strict=True):
            copy[slot] = value
    return copies


async def connections(
    context: Context, selected: Selected, model: Table, column: str | None = None, parents: Sequence[str] = ("",)
) -> list[Row]:
    """A connection for each parent, of the records that have it in `column`; without a column, one of all records."""
    reader, names, distinct = context.reader, selected.names, list(dict.fromkeys(parents))
    paging = Paging(model, context.arguments[selected], reader)
    order, has_cursors = paging.order, "edges.cursor" in names
    extra = (order.column, "number") if has_cursors or "pageInfo" in names else ("number",)
    need = selected.need(_type_name(model), _AT_NODES, extra if column is None else (*extra, column))

    async def fetch(projection: Projection, *page: Any) -> dict[str, Any]:
        if column is None:
            return {"": await reader.page(projection, *page)}
        return await reader.pages(projection, column, distinct, *page)

    result: list[dict[str, Any]] = [{} for _ in parents]
    if "nodes" in names or "edges" in names or "pageInfo" in names:
        behind = None
        if (check := paging.other_side(names)) is not None:
            behind = await fetch(
                selected.need(_type_name(model), (), (column or "number",)).projections[False, False], *check
            )
        # Nothing may be awaited between this and `with_related`, which charges the rows to the allowance.
        fetched = await fetch(_projection(context, need), *paging.range(names))
        pages = [paging.cut(fetched[parent], behind is not None and bool(behind[parent])) for parent in parents]
        rows = pages[0][0] if len(pages) == 1 else [row for page, _, _ in pages for row in page]
        rows, start = await with_related(context, need, rows), 0
        for connection, (page, has_previous, has_next) in zip(result, pages, strict=True):
            nodes = connection["nodes"] = rows[start : start + len(page)]
            start += len(page)
            if "edges" in names:
                connection["edges"] = [{"node": row, "cursor": has_cursors and cursor_of(row, order)} for row in nodes]
            if "pageInfo" in names:
                connection["page_info"] = {
                    "has_previous_page": has_previous,
                    "has_next_page": has_next,
                    "start_cursor": cursor_of(nodes[0], order) if nodes and "pageInfo.startCursor" in names else None,
                    "end_cursor": cursor_of(nodes[-1], order) if nodes else None,
                }
    if "totalCount" in names:
        if column is None or len(distinct) == 1:
            within = [] if column is None else [where(column, "eq", distinct[0])]
            totals = {distinct[0]: await count(reader, model, [*within, *paging.conditions])}
        else:
            totals = await counts(reader, model, column, distinct, paging.conditions)
        for connection, parent in zip(result, parents, strict=True):
            connection["total_count"] = totals[parent]
    return list(result)
