"""The API's filters, as conditions."""

from collections.abc import Callable
from typing import Any

from ..columns import NAME, Choice, free_text, tag_line
from ..errors import Refusal, api_name
from ..limits import Limits
from ..models import Row, Table, Task, columns_of
from ..sql.conditions import NOTHING, Condition, one_of, where
from ..statuses import TERMINAL
from ..times import parse_time, to_micros

Filter = Callable[[Table, Any, Limits], list[Condition]]

NO_HEARTBEATS = where("is_heartbeat", "eq", False)


def _equal(column: str) -> Filter:
    return lambda model, value, limits: [where(column, "eq", columns_of(model)[column].encode(value, limits))]


def _any(column: str) -> Filter:
    def conditions(model: Table, values: list[Any], limits: Limits) -> list[Condition]:
        encode = columns_of(model)[column].encode
        return [one_of(column, [encode(value, limits) for value in values])]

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
    term = free_text(text).casefold()
    limits.check("max_value_bytes", len(term.encode()), "This text has {} bytes")
    return [where("search", "body_contains" if model is Task else "contains", term)] if term else []


FILTERS: dict[str, Filter] = {
    "ids": _any("id"),
    "trace_ids": _any("trace_id"),
    "external_ids": _any("external_id"),
    "request_ids": _any("request_id"),
    "status": _any("status"),
    "is_terminal": _terminal,
    "stage": _any("stage"),
    "type": _any("type"),
    "source": _any("source"),
    "error_code": _any("error_code"),
    "application_id": _equal("application_id"),
    "user_id": _equal("user_id"),
    "has_user": _present("user_id"),
    "agent_id": _equal("agent_id"),
    "schedule_id": _equal("schedule_id"),
    "batch_id": _equal("batch_id"),
    "has_batch": _present("batch_id"),
    "has_parent": _present("parent_id"),
    "key": _equal("key"),
    "key_prefix": _key_prefix,
    "tags": _tags,
    "search": _search,
    "has_callback": _present("callback_status"),
    "include_heartbeat": lambda _model, _include, _limits: [],
    "created_after": _time("created_at", "gt"),
    "created_before": _time("created_at", "lt"),
    "created_at_min": _time("created_at", "gte"),
    "created_at_max": _time("created_at", "lte"),
    "updated_after": _time("updated_at", "gt"),
    "updated_before": _time("updated_at", "lt"),
    "finished_after": _time("finished_at", "gt"),
    "finished_before": _time("finished_at", "lt"),
}


def filter_conditions(model: Table, given: Row, limits: Limits) -> list[Condition]:
    conditions: list[Condition] = []
    for name, value in given.items():
        if value is not None:
            try:
                if type(value) is list:
                    limits.check("max_list_values", len(value), "There are {} values")  # pyright: ignore[reportUnknownArgumentType]
                conditions += FILTERS[name](model, value, limits)
            except Refusal as refusal:
                raise refusal.within(f"filter.{api_name(name)}") from None
    if model is Task and not given.get("include_heartbeat") and given.get("ids") is None:
        conditions.append(NO_HEARTBEATS)
    return conditions
