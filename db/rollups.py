"""Keeping the rollups: running totals of tasks by hour, by day and for all time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

from .columns import MILLION
from .engine import Transaction
from .models import Rollup, Row
from .times import DAY, HOUR

SPANS = (HOUR, DAY, 0)

# Each measure, as SQL over tasks.
_TOOK = "(finished_at - started_at)"
MEASURES = {
    "tasks": "COUNT(*)",
    "credited": "COUNT(credits)",
    "credit_units": f"SUM(credits / {MILLION})",
    "credit_millionths": f"SUM(credits % {MILLION})",
    "timed": f"COUNT({_TOOK})",
    "timed_seconds": f"SUM({_TOOK} / {MILLION})",
    "timed_micros": f"SUM({_TOOK} % {MILLION})",
}
_ADD = "ON CONFLICT (id) DO UPDATE SET " + ", ".join(f"{name} = rollup.{name} + excluded.{name}" for name in MEASURES)

# Tasks, those with credits, millionths of credits, those with a duration, and microseconds.
Totals = tuple[int, int, int, int, int]
_Cell = tuple[int, str, bool, str | None, str | None]


def totals_of_sums(sums: Row) -> Totals:
    """From a row of measures."""
    tasks, credited, units, millionths, timed, seconds, micros = (int(sums.get(name) or 0) for name in MEASURES)
    return tasks, credited, units * MILLION + millionths, timed, seconds * MILLION + micros


def totals_of_task(task: Row) -> Totals:
    credits, started, finished = task["credits"], task["started_at"], task["finished_at"]
    took = None if started is None or finished is None else finished - started
    return 1, credits is not None, credits or 0, took is not None, took or 0


def _add(sums: list[int], totals: Sequence[int], sign: int = 1) -> None:
    for at, amount in enumerate(totals):
        sums[at] += sign * amount


class RollupChanges:
    """What one transaction adds to an organization's rollups and takes from them."""

    def __init__(self, org: int) -> None:
        self._org = org
        self._hours: defaultdict[_Cell, list[int]] = defaultdict(lambda: [0] * 5)

    def add(self, like: Row, totals: Totals, sign: int) -> None:
        """Count tasks that share their hour, status, heartbeat flag, type and source with a row."""
        hour = like["created_at"] // HOUR * HOUR
        _add(self._hours[hour, like["status"], bool(like["is_heartbeat"]), like["type"], like["source"]], totals, sign)

    def _rows(self) -> Iterable[Row]:
        cells: defaultdict[tuple[Any, ...], list[int]] = defaultdict(lambda: [0] * 5)
        for (hour, status, is_heartbeat, type_, source), totals in self._hours.items():
            if any(totals):
                for span in SPANS:
                    start = hour // span * span if span else 0
                    _add(cells[False, span, start, status, is_heartbeat, None, None], totals)
                    _add(cells[True, span, start, status, is_heartbeat, type_, source], totals)
        for cell, (tasks, credited, credits, timed, micros) in cells.items():
            is_detailed, span, start, status, is_heartbeat, type_, source = cell
            # Names are hashed, since two of them may not fit an index entry beside the rest.
            names = blake2b(f"{status}\0{type_ is None}{type_}\0{source is None}{source}".encode(), digest_size=12)
            measures = (tasks, credited, *divmod(credits, MILLION), timed, *divmod(micros, MILLION))
            yield {
                "id": f"{self._org}:{span // HOUR}:{start // HOUR}:{is_detailed:d}{is_heartbeat:d}{names.hexdigest()}",
                "org": self._org,
                "is_detailed": is_detailed,
                "span": span,
                "created_at": start,
                "status": status,
                "is_heartbeat": is_heartbeat,
                "type": type_,
                "source": source,
                **dict(zip(MEASURES, measures, strict=True)),
            }

    async def write(self, transaction: Transaction) -> None:
        if rows := list(self._rows()):
            await transaction.insert(Rollup, rows, _ADD)
