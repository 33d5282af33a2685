"""What an operation may cost at most, worked out before it runs."""

# graphql-core leaves the parameters of its generic types unknown.
# pyright: reportUnknownVariableType=false, reportUnknownMemberType=false

from collections import defaultdict
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple, cast

from graphql import get_nullable_type, is_list_type

from ...db.columns import NAME
from ...db.limits import Limits
from ...db.models import Row
from ...db.sql.projections import heaviest_row
from ...db.sql.response_budget import too_large
from ...resolvers.paging import page_size
from ...resolvers.selections import FIELD_BYTES, MODELS, Selected, weights_of
from ...schema.enums import TaskGroupKey, TaskStatus
from ...schema.fields import Members, Relation

Sizer = Callable[[Row, Limits], int]

# The lists whose length the arguments of their field, or of the field above, decide.
_SIZED_LISTS = frozenset({"nodes", "edges", "changes", "createTasks", "updateTasks", "_entities", "taskStats"})
# About how long introspection's lists are, and how large the few long values that are no columns.
_USUAL_LENGTHS = {"types": 70, "fields": 10, "inputFields": 10, "args": 3, "enumValues": 3, "directives": 10}
_LONG_VALUES = {
    "sdl": 50_000,
    "deletedIds": 1_000_000,
    "organizations": 2_000,
    "taskId": 1_000,
    "message": 1_000,
    "outputUrl": 400,
    "description": 100,
    **dict.fromkeys(("cursor", "createdAt", "updatedAt", "startedAt", "finishedAt", "deadline", "start"), 24),
}
# The names in these types are not weighed as they are read, so each further alias of one counts at its longest.
_UNWEIGHED = frozenset({"TaskGroup", "User"})


def _groups(given: Row, limits: Limits) -> int:
    if given.get("interval") or any(key != TaskGroupKey.STATUS for key in given["group_by"]):
        return limits.max_groups
    return len(TaskStatus) if given["group_by"] else 1


def _sizer(field: Selected) -> Sizer | None:
    arguments = field.definition.args
    if "first" in arguments:
        return page_size
    if field.name == "taskStats":
        return _groups
    name = next((name for name in ("inputs", "representations") if name in arguments), None)
    return None if name is None else lambda given, _limits: len(given[name])


class Estimate(NamedTuple):
    rows: int
    # Bytes of field names and small values, and the most that stored values can add.
    outline: int
    stored: int


class Cost:
    def __init__(self, roots: list[Selected], limits: Limits) -> None:
        self._limits = limits
        self._sizers: dict[Selected, Sizer] = {}
        self._reads = 0
        # The cost of one item, for each chain of lists around it.
        self._terms: defaultdict[tuple[Selected, ...], list[int]] = defaultdict(lambda: [0, 0, 0])
        for root in roots:
            self._reads += 1
            self._add(root, (), None, 1)
        limits.check("max_operation_reads", self._reads, "This operation has {} root fields, relations and connections")
        # The latest lengths of the lists, which a client mostly repeats, and their cost.
        self._latest: tuple[list[int], Estimate] | None = None

    def _add(self, field: Selected, chain: tuple[Selected, ...], sized_by: Selected | None, times: int) -> None:
        self._terms[chain][1] += times * (len(field.key) + FIELD_BYTES + _LONG_VALUES.get(field.name, 0))
        self._reads += isinstance(field.source, Relation | Members)
        if sizer := _sizer(field):
            self._sizers[sized_by := field] = sizer
        if sized_by and field.name in _SIZED_LISTS:
            chain = (*chain, sized_by)
        elif is_list_type(get_nullable_type(field.definition.type)):
            times *= _USUAL_LENGTHS.get(field.name, 1)
        term = self._terms[chain]
        term[0] += times * any(name in MODELS or name == "TaskGroup" or name[:2] == "__" for name in field.beneath)
        for type_name, fields in field.beneath.items():
            if model := MODELS.get(type_name):
                term[2] += heaviest_row(model, weights_of(model, fields), self._limits)
            elif type_name in _UNWEIGHED:
                names = [one.name for one in fields if str(cast(Any, one.definition).type) in ("ID!", "String")]
                term[1] += (len(names) - len(set(names))) * NAME.most_bytes(self._limits)
            for inner in fields:
                self._add(inner, chain, sized_by, times)

    def _estimate(self, lengths: list[int]) -> Estimate:
        limits, sizes = self._limits, dict(zip(self._sizers, lengths, strict=True))
        rows = outline = stored = 0
        for chain, (item_rows, item_outline, item_stored) in self._terms.items():
            items = prod([sizes[field] for field in chain])
            rows, outline, stored = (
                rows + items * item_rows,
                outline + items * item_outline,
                stored + items * item_stored,
            )
        if rows > limits.max_operation_rows:
            limits.check("max_operation_rows", rows, "This operation could ask for {} rows")
        if outline > limits.max_response_bytes:
            raise too_large(limits)
        return Estimate(rows, outline, stored)

    def check(self, arguments: dict[Selected, Any]) -> Estimate:
        lengths = [sizer(arguments[field], self._limits) for field, sizer in self._sizers.items()]
        if self._latest is None or self._latest[0] != lengths:
            self._latest = lengths, self._estimate(lengths)
        return self._latest[1]
