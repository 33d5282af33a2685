"""The one exception that callers are meant to see, and its stable codes."""

from enum import StrEnum, auto
from typing import Any, Self


class NamedEnum(StrEnum):
    """A string enum whose values are its members' names."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name


class Code(NamedEnum):
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()
    BAD_INPUT = auto()
    BAD_CURSOR = auto()
    NOT_FOUND = auto()
    CONFLICT = auto()
    ALREADY_TERMINAL = auto()
    CONCURRENCY_LIMIT_REACHED = auto()
    LIMIT_EXCEEDED = auto()
    UNAVAILABLE = auto()
    INTERNAL = auto()


class Refusal(Exception):
    """A request that was not carried out. `field` is the input at fault, as the caller spells it."""

    def __init__(self, code: Code, reason: str, field: str | None = None, **details: Any) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.field = field
        self.details = details

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    def within(self, path: str | None) -> Self:
        """The same refusal, with `path` put before the name of its field."""
        field = ".".join(part for part in (path, self.field) if part)
        return type(self)(self.code, self.reason, field or None, **self.details)


def over_limit(what: str, setting: str, limit: int | float, field: str | None = None) -> Refusal:
    reason = f"{what}; the limit is {limit:,} (TASKTRAIL_{setting.upper()})."
    return Refusal(Code.LIMIT_EXCEEDED, reason, field, limit=limit)


def api_name(name: str) -> str:
    """`result_url` as callers know it: `resultUrl`."""
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
