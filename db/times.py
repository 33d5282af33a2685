"""Times are whole microseconds since 1970 in UTC, in the code and in both databases."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from .errors import Code, Refusal

Clock = Callable[[], int]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# As seconds this is the year 5138, and as milliseconds 1973.
_LARGEST_UNIX_SECONDS = 10**11
_MINUTES = [f"{hour:02}:{minute:02}:" for hour in range(24) for minute in range(60)]


def system_clock() -> int:
    return time.time_ns() // 1000


def parse_time(value: object) -> datetime:
    """Read ISO 8601 with an offset, or Unix seconds as a number."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not abs(value) < _LARGEST_UNIX_SECONDS:
            raise Refusal(Code.BAD_INPUT, f"{value} looks like Unix milliseconds; give Unix seconds.")
        moment = _EPOCH + round(Decimal(repr(max(value, -(10**10)))) * SECOND) * _MICROSECOND
    elif isinstance(value, datetime):
        moment = value
    elif isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value.upper())
        except ValueError:
            reason = f"{value[:60]!r} is not an ISO 8601 time such as 2026-03-01T09:00:00Z. Unix seconds go unquoted."
            raise Refusal(Code.BAD_INPUT, reason) from None
    else:
        raise Refusal(Code.BAD_INPUT, "A time is an ISO 8601 string or a number of Unix seconds.")
    if moment.tzinfo is None:
        raise Refusal(Code.BAD_INPUT, f"{str(value)!r} has no UTC offset; end it with Z or an offset such as +09:00.")
    return moment


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


@lru_cache(maxsize=4096)
def _day(days: int) -> str:
    return f"{date(1970, 1, 1) + timedelta(days)}T"


def format_time(micros: int) -> str:
    """RFC 3339 with six decimals, so that the strings sort as the times do. Tables beat `isoformat` threefold."""
    digits = str(100 * SECOND + micros % MINUTE)
    return f"{_day(micros // DAY)}{_MINUTES[micros // MINUTE % 1440]}{digits[1:3]}.{digits[3:]}Z"
