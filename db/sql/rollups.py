"""Keeping the rollups: running totals of tasks by hour, by day and for all time."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

from ..columns import MILLION
from ..engines.base import Insert
from ..models import Rollup, Row
from ..times import DAY, HOUR

SPANS = (HOUR, DAY, 0)

# Each measure, as SQL over tasks.
_TOOK = "(CASE WHEN finished_at < started_at THEN 0 ELSE finished_at - started_at END)"
MEASURES = {
    "tasks": "COUNT(*)",
    "credited": "COUNT(credits)",
    "credit_units": f"SUM(credits / {MILLION})",
    "credit_millionths": f"SUM(credits % {MILLION})",
    "timed": f"COUNT({_TOOK})",
    "timed_seconds": f"SUM({_TOOK} / {MILLION})",
    "timed_micros": f"SUM({_TOOK} % {MILLION})",
}
_SUMS = ", ".join(f"{name} = rollup.{name} + excluded.{name}" for name in MEASURES)
_ADD = f"ON CONFLICT (id, org) DO UPDATE SET {_SUMS}"

# Tasks, those with credits, millionths of credits, those with a duration, and microseconds.
Totals = tuple[int, int, int, int, int]
_Cell = tuple[int, str, bool, str | None, str | None]


def totals_of_sums(sums: Row) -> Totals:
    """From a row of measures."""
    tasks, credited, units, millionths, timed, seconds, micros = (int(sums.get(name) or 0) for name in MEASURES)
    return tasks, credited, units * MILLION + millionths, timed, seconds * MILLION + micros


def totals_of_task(task: Row) -> Totals:
    credits, started, finished = task["credits"], task["started_at"], task["finished_at"]
    took = None if started is None or finished is None else max(finished - started, 0)
    return 1, credits is not None, credits or 0, took is not None, took or 0


def _add(cells: dict[Any, Totals], cell: object, totals: Totals) -> None:
    a, b = cells.get(cell), totals
    cells[cell] = b if a is None else (a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4])


@lru_cache(maxsize=4096)
def _digest(status: str, type_: str | None, source: str | None) -> str:
    """Names are hashed, since two of them may not fit an index entry beside the rest."""
    return blake2b(f"{status}\0{type_ is None}{type_}\0{source is None}{source}".encode(), digest_size=12).hexdigest()


class RollupChanges:
    """What one transaction adds to an organization's rollups and takes from them."""

    def __init__(self, org: int) -> None:
        self._org = org
        self._hours: dict[_Cell, Totals] = {}

    def add(self, like: Row, totals: Totals, sign: int) -> None:
        """Add or subtract the totals of tasks that have the hour, status, heartbeat flag, type and source of `like`."""
        hour = like["created_at"] // HOUR * HOUR
        if sign < 0:
            totals = (-totals[0], -totals[1], -totals[2], -totals[3], -totals[4])
        _add(self._hours, (hour, like["status"], bool(like["is_heartbeat"]), like["type"], like["source"]), totals)

    def _cells(self) -> dict[tuple[Any, ...], Totals]:
        cells: dict[tuple[Any, ...], Totals] = {}
        for (hour, status, is_heartbeat, type_, source), totals in self._hours.items():
            for span in SPANS if any(totals) else ():
                start = hour // span * span if span else 0
                _add(cells, (False, span, start, status, is_heartbeat, None, None), totals)
                _add(cells, (True, span, start, status, is_heartbeat, type_, source), totals)
        return cells

    def insert(self) -> Insert:
        rows: list[Row] = []
        for cell, totals in self._cells().items():
            if any(totals):
                is_detailed, span, start, status, is_heartbeat, type_, source = cell
                tasks, credited, credits, timed, micros = totals
                period = f"{self._org}:{span // HOUR}:{start // HOUR}"
                rows.append(
                    {
                        "id": f"{period}:{+is_detailed}{+is_heartbeat}{_digest(status, type_, source)}",
                        "org": self._org,
                        "is_detailed": is_detailed,
                        "span": span,
                        "created_at": start,
                        "status": status,
                        "is_heartbeat": is_heartbeat,
                        "type": type_,
                        "source": source,
                        "tasks": tasks,
                        "credited": credited,
                        "credit_units": credits // MILLION,
                        "credit_millionths": credits % MILLION,
                        "timed": timed,
                        "timed_seconds": micros // MILLION,
                        "timed_micros": micros % MILLION,
                    }
                )
        return Insert(Rollup, rows, _ADD)
