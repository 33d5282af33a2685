"""The API's filters, as conditions. The schema decides which of them callers can use.

A plain filter needs no code here, because its name says what it does:

- `stage` or `trace_ids`: the column of that name, or of its singular, has the value or any of a list's values.
- `has_user`: `user` or `user_id` is not null, or is null.
- `created_after`, `created_before`: exclusive bounds on `created_at`. `created_at_min`, `created_at_max`: inclusive.
"""

from collections.abc import Callable, Iterator
from typing import Any, cast

from ..columns import NAME, Choice, Column, Time, free_text, tag_line
from ..errors import Refusal, api_name
from ..limits import Limits
from ..models import Batch, Row, Table, Task, columns_of
from ..search import fold
from ..sql.conditions import NOTHING, Condition, one_of, where
from ..statuses import TERMINAL
from ..times import parse_time, to_micros

Filter = Callable[[Table, Any, Limits], list[Condition]]

NO_HEARTBEATS = where("is_heartbeat", "eq", False)


def _matching(name: str, column: Column) -> Filter:
    def conditions(_model: Table, given: Any, limits: Limits) -> list[Condition]:
        if isinstance(given, list):
            return [one_of(name, [column.encode(value, limits) for value in cast(list[object], given)])]
        return [where(name, "eq", column.encode(given, limits))]

    return conditions


def _present(column: str) -> Filter:
    return lambda _model, present, _limits: [where(column, "not_null" if present else "null")]


def _time(column: str, operator: str) -> Filter:
    return lambda _model, moment, _limits: [where(column, operator, to_micros(parse_time(moment)))]


def _terminal(model: Table, terminal: bool, _limits: Limits) -> list[Condition]:
    status = columns_of(model)["status"]
    assert isinstance(status, Choice)
    return [one_of("status", [choice for choice in status.choices if (choice in TERMINAL) == terminal])]


def _key_prefix(model: Table, value: str, limits: Limits) -> list[Condition]:
    prefix = columns_of(model)["key"].encode(value, limits)
    # "0" is the character after "/".
    return [where("key", "gte", prefix), where("key", "lt", prefix[:-1] + "0")]


def _tags(model: Table, tags: list[str], limits: Limits) -> list[Condition]:
    limits.check("max_tags", len(tags), "There are {} tags")
    return [where("tags", "contains", tag_line(NAME.encode(tag, limits))) for tag in dict.fromkeys(tags)] or [NOTHING]


def _search(model: Table, text: str, limits: Limits) -> list[Condition]:
    term = fold(free_text(text))
    limits.check("max_value_bytes", len(term.encode()), "This text has {} bytes")
    return [where("search", "body_contains" if model is Task else "contains", term)] if term else []


def _plain_filters(model: Table) -> Iterator[tuple[str, Filter]]:
    for name, column in columns_of(model).items():
        yield name, _matching(name, column)
        yield f"{name}s", _matching(name, column)
        yield f"has_{name.removesuffix('_id')}", _present(name)
        if isinstance(column, Time):
            event = name.removesuffix("_at")
            bounds = {f"{event}_after": "gt", f"{event}_before": "lt", f"{name}_min": "gte", f"{name}_max": "lte"}
            yield from ((bound, _time(name, operator)) for bound, operator in bounds.items())


_SPECIAL: dict[str, Filter] = {
    "is_terminal": _terminal,
    "key_prefix": _key_prefix,
    "tags": _tags,
    "search": _search,
    "has_callback": _present("callback_status"),
    "has_late_report": _present("late_status"),
    "min_attempts": lambda _model, fewest, _limits: [where("attempt", "gte", fewest)] if fewest > 0 else [],
    "include_heartbeat": lambda _model, _include, _limits: [],
}
FILTERS: dict[Table, dict[str, Filter]] = {model: dict(_plain_filters(model)) | _SPECIAL for model in (Task, Batch)}


def filter_conditions(model: Table, given: Row, limits: Limits) -> list[Condition]:
    conditions: list[Condition] = []
    for name, value in given.items():
        if value is not None:
            try:
                if type(value) is list:
                    limits.check("max_list_values", len(value), "There are {} values")  # pyright: ignore[reportUnknownArgumentType]
                conditions += FILTERS[model][name](model, value, limits)
            except Refusal as refusal:
                raise refusal.within(f"filter.{api_name(name)}") from None
    if model is Task and not given.get("include_heartbeat") and given.get("ids") is None:
        conditions.append(NO_HEARTBEATS)
    return conditions
