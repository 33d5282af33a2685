"""Inputs as callers give them, checked and encoded before they queue for the writer."""

import secrets
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self

from ..columns import NAME, Json, canonical_json, receiver_of
from ..errors import Code, Refusal, api_name
from ..limits import Limits
from ..models import Row, Table, columns_of, encode_values
from ..times import SECOND

# Ten years. Without a bound a deadline could lie past the last time that can be written.
LONGEST_TIMEOUT_SECONDS = 315_360_000


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def checked_name(value: object, field: str | None, limits: Limits) -> str:
    try:
        return NAME.encode(value, limits)
    except Refusal as refusal:
        raise refusal.within(field) from None


def stored_values(model: Table, given: Row, limits: Limits) -> dict[str, Any]:
    values = encode_values(model, given, limits)
    for name in ("id", "request_id"):
        if values.get(name) == "":
            raise Refusal(Code.BAD_INPUT, "This cannot be empty.", api_name(name))
    return values


def _duration(given: Row, name: str) -> int | None:
    """Seconds as microseconds."""
    if (seconds := given.get(name)) is not None and not 0 < seconds <= LONGEST_TIMEOUT_SECONDS:
        reason = f"Expected more than 0 and at most {LONGEST_TIMEOUT_SECONDS:,} seconds."
        raise Refusal(Code.BAD_INPUT, reason, api_name(name))
    return None if seconds is None else round(seconds * SECOND)


@dataclass
class CheckedInput:
    """The input of a create or an update. `path` is where the caller put it, such as `inputs[3]`."""

    model: Table
    path: str
    given: Row
    values: dict[str, Any]
    # In microseconds.
    timeout: int | None
    # Why the input was refused, in a call whose other inputs go ahead all the same.
    refusal: Refusal | None = None

    @classmethod
    def of(cls, model: Table, path: str, given: Row, limits: Limits) -> Self:
        try:
            timeout = _duration(given, "timeout_seconds")
            columns = columns_of(model)
            values = stored_values(model, {name: value for name, value in given.items() if name in columns}, limits)
            if "lease_seconds" in given:
                values["lease_length"] = _duration(given, "lease_seconds")
            if values.get("callback_url") is not None:
                try:
                    values["callback_receiver"] = receiver_of(values["callback_url"])
                except Refusal as refusal:
                    raise refusal.within("callbackUrl") from None
                values |= {"callback_status": "WAITING", "callback_attempts": 0}
        except Refusal as refusal:
            raise refusal.within(path) from None
        return cls(model, path, given, values, timeout)

    @property
    def size(self) -> int:
        return size_of(self.values)

    def _decoded(self) -> Row:
        """With JSON values as they were given, so that a digest ignores the order of their keys."""
        columns = columns_of(self.model)
        return self.values | {name: self.given[name] for name in self.values if isinstance(columns[name], Json)}

    @cached_property
    def digest(self) -> str:
        """The same for inputs that mean the same. Defaults are left out, so that a new field changes no digest."""
        columns = columns_of(self.model)
        meaning = {
            name: value
            for name, value in self._decoded().items()
            if (name in self.given or name == "lease_length") and self.values[name] != columns[name].default
        }
        return digest_of([meaning, self.timeout])

    @property
    def exact_digest(self) -> str:
        """The same only for the very same update, with its nulls and its fences."""
        fences = [self.given.get(name) for name in ("expected_version", "expected_attempt")]
        return digest_of([self._decoded(), "timeout_seconds" in self.given, self.timeout, fences])[:20]

    def values_at(self, time: int) -> dict[str, Any]:
        """The values, with the deadline and the end of the lease counted from a time."""
        values = dict(self.values)
        if "timeout_seconds" in self.given:
            values["deadline"] = None if self.timeout is None else time + self.timeout
        if "lease_length" in values:
            values["lease_expires_at"] = None if values["lease_length"] is None else time + values["lease_length"]
        return values


def size_of(values: Row) -> int:
    return sum([len(value) for value in values.values() if type(value) is str])


def digest_of(meaning: object) -> str:
    return blake2b(canonical_json(meaning).encode(), digest_size=16).hexdigest()
