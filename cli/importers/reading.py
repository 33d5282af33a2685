"""Taking one source record apart into columns. A refusal names the field as the source spells it."""

import math
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, TypeVar, cast
from zoneinfo import ZoneInfo

from ...db.errors import Code, Refusal
from ...db.limits import Limits
from ...db.models import Batch, Table, Task, columns_of
from ...db.times import read_iso
from ...db.transfer.merging import Snapshot
from ...db.writes.inputs import digest_of

T = TypeVar("T")
Record = dict[str, Any]
# The API gives metrics as GraphQL Ints.
_LARGEST_COUNT = 2**31 - 1


class Options(NamedTuple):
    limits: Limits
    batch_id: str | None
    timezone: ZoneInfo | None


class Source(NamedTuple):
    """One shape of record. It is recognised by having all the keys of any of its `signs`."""

    origin: str
    title: str
    signs: list[set[str]]
    read: Callable[["Reading"], list[Snapshot]]
    model: Table = Task
    # Its lists are newest first, so they are stored from the end: records of one instant then keep their order.
    newest_first: bool = False


def bad(field: str, reason: str) -> Refusal:
    return Refusal(Code.BAD_INPUT, reason, field)


class Reading:
    """What is read is removed from `record`, and what is left there becomes the metadata."""

    def __init__(self, record: Record, model: Table, origin: str, options: Options) -> None:
        self.record = record
        self.model = model
        self.options = options
        self.values: dict[str, Any] = {"origin": origin}
        self._columns = columns_of(model)

    def require(self, *keys: str) -> None:
        for key in keys:
            if self.record.get(key) in (None, ""):
                raise bad(key, "This is missing or empty.")

    def set(self, column: str, value: object, field: str) -> None:
        kind = self._columns[column]
        try:
            self.values[column] = kind.default if value is None else kind.encode(value, self.options.limits)
        except Refusal as refusal:
            raise refusal.within(field) from None

    def take(self, **keys: str) -> None:
        """Give each column the value of a key, where the record has that key."""
        record = self.record
        for column, key in keys.items():
            if key in record:
                self.set(column, record.pop(key), key)

    def take_times(self, **keys: str) -> None:
        for column, key in keys.items():
            if (value := self.record.pop(key, None)) is not None:
                self.set_time(column, value, key)

    def set_time(self, column: str, value: object, field: str) -> None:
        if isinstance(value, str):
            try:
                moment = read_iso(value)
                value = moment if moment.tzinfo else self._in_zone(moment, field)
            except ValueError:
                # The column says what is wrong with a string that is no time.
                pass
        elif isinstance(value, float) and not math.isfinite(value):
            raise bad(field, f"{value} is not a time.")
        self.set(column, value, field)

    def _in_zone(self, moment: datetime, field: str) -> datetime:
        zone = self.options.timezone
        if zone is None:
            raise bad(field, f"{moment} has no UTC offset. Name its zone with --timezone, such as --timezone UTC.")
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise bad(field, f"{moment:%F %T} is skipped or repeated by a clock change in {zone}. Give its offset.")
        return moment

    def set_text(self, text: object, field: str) -> None:
        self.set("text", text, field)
        self.set("preview", text, field)

    def set_link(self, column: str, url: object, field: str) -> None:
        """For the sources, an empty link is none."""
        self.set(column, None if url == "" else url, field)

    def set_callback(self, url: object, field: str) -> None:
        if url not in (None, ""):
            self.set("callback_url", url, field)
            self.values |= {"callback_status": "SKIPPED", "callback_attempts": 0}

    def set_error(self, error: object, field: str, code_key: str = "code") -> None:
        """From `{code, message}`, or from a bare message."""
        if isinstance(error, dict):
            code, message = cast(Record, error).get(code_key), cast(Record, error).get("message")
            self.set("error_code", str(code) if type(code) is int else code, f"{field}.{code_key}")
            self.set("failure_reason", message, f"{field}.message")
        elif error:
            self.set("failure_reason", error, field)

    def take_request(self, key: str, batch_id: str | None = None) -> None:
        """A result line has no id of its own that lasts, so it gets one from its batch and its name there."""
        batch_id = batch_id or self.options.batch_id
        if batch_id is None:
            raise Refusal(Code.BAD_INPUT, "A result line does not say which batch it is from. Name it with --batch ID.")
        self.require(key)
        self.take(request_id=key)
        self.values |= {"batch_id": batch_id, "id": f"task_{digest_of([batch_id, self.values['request_id']])[:24]}"}

    def set_metrics(self, total: int | None, rest: str, field: str, **counts: int) -> int:
        """Gives how many of the total no count covers. They go to the metric `rest`, so that the metrics add up."""
        counted = sum(counts.values())
        total = counted if total is None else total
        if not counted <= total <= _LARGEST_COUNT:
            raise bad(field, f"The counts add up to {counted:,}, which does not fit a total of {total:,}.")
        self.values |= dict.fromkeys(("pending", "processing", "completed", "failed", "cancelled"), 0) | counts
        self.values["total"] = total
        self.values[rest] += total - counted
        return total - counted

    def snapshot(self, unsets: tuple[str, ...] = ()) -> Snapshot:
        if self.record:
            try:
                self.set("metadata", self.record, "the keys that go into metadata")
            except Refusal:
                for key, value in self.record.items():
                    self.set("metadata", value, key)
                raise
        return Snapshot(self.model, self.values, unsets)


def batch_source(origin: str, title: str, signs: list[set[str]], read: Callable[[Reading], list[Snapshot]]) -> Source:
    return Source(origin, title, signs, read, Batch, newest_first=True)


def object_in(value: object, field: str) -> Record:
    """Null reads as an empty object."""
    if value is not None and not isinstance(value, dict):
        raise bad(field, f"Expected an object, not {type(value).__name__}.")
    return cast(Record, value or {})


def word_in(value: object, field: str, meanings: Mapping[str, T]) -> tuple[str, T]:
    """A keyword in lower case, and its meaning."""
    word = value.strip().lower() if isinstance(value, str) else None
    if word is None or word not in meanings:
        found = "nothing" if value is None else repr(value)[:60]
        raise bad(field, f"Expected one of {', '.join(meanings)}; found {found}.")
    return word, meanings[word]


def count_in(counts: Record, field: str, *spellings: str) -> int:
    key = next((key for key in spellings if key in counts), spellings[0])
    count = counts.get(key)
    if isinstance(count, bool) or not isinstance(count, int | float) or not 0 <= count <= _LARGEST_COUNT or count % 1:
        raise bad(f"{field}.{key}", f"Expected a count, not {'nothing' if count is None else repr(count)[:60]}.")
    return int(count)
