"""Reads tasktrail's own export, and checks that it is complete, in order and consistent."""

from hashlib import blake2b

from ...db.errors import Code, Refusal
from ...db.lifecycle import is_terminal, recounted_batch
from ...db.limits import Limits
from ...db.models import ORDER_MASK, Batch, Outbox, Row, Task
from ...db.statuses import METRIC_OF
from ...db.transfer.exports import COUNTERS, FORMAT_VERSION, HEADER_KEY, KINDS, restored_row
from ...db.transfer.restores import FINGERPRINT_BITS
from ...db.transfer.snapshots import Snapshot
from .reading import Record, bad_input, parse_keyword

_METRICS = tuple(dict.fromkeys(METRIC_OF.values()))
_ZERO_METRICS: Row = {**dict.fromkeys(("total", *_METRICS, "credited"), 0), "credits": None}
_LINE_KINDS = {**KINDS, "end": None}
_MAX_COUNTERS = {"inserted": ORDER_MASK, "stamp": 2**57}


class ExportReader:
    """Construct it from the header line, call `read` with each later line in order, and then `check_complete`."""

    def __init__(self, header: Record, limits: Limits) -> None:
        version = header[HEADER_KEY]
        if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
            reason = f"This export has format {version!r:.20}, and this tasktrail reads formats up to {FORMAT_VERSION}."
            raise bad_input(
                HEADER_KEY, f"{reason} Upgrade tasktrail." if type(version) is int else "Expected a number."
            )
        for name in COUNTERS:
            if type(header.get(name)) is not int or not 0 <= header[name] <= _MAX_COUNTERS[name]:
                raise bad_input(name, f"Expected a whole number from 0 to {_MAX_COUNTERS[name]:,}.")
        self.version: int = version
        self.counters: Row = {name: header[name] for name in COUNTERS}
        self._limits = limits
        self._digest = blake2b(repr(self.counters).encode(), digest_size=8)
        self._count = self._last_number = 0
        self._ended = False
        # The batches whose tasks have not all been read, by id: the metrics on the batch's line, and those counted from
        # its tasks so far.
        self._incomplete_batches: dict[str, tuple[Row, Row]] = {}
        # Batches that came from another system have the metrics that it reported, so their tasks are not counted.
        self._imported_batches: set[str] = set()

    @property
    def fingerprint(self) -> int:
        """Identifies this export, so that an interrupted restore is resumed only from the same one."""
        return int.from_bytes(self._digest.digest()) >> 64 - FINGERPRINT_BITS

    def read(self, line: Record) -> list[Snapshot]:
        if self._ended:
            raise Refusal(Code.BAD_INPUT, "The export has ended, and nothing may follow its count.")
        _, model = parse_keyword(line.pop("kind", None), "kind", _LINE_KINDS)
        if model is None:
            if line.get("count") != self._count:
                raise bad_input(
                    "count", f"The export had {line.get('count')!r:.20} records, and this file has {self._count}."
                )
            self._ended = True
            return []
        row = restored_row(model, line, self._limits)
        if not self._last_number < row["number"] <= self.counters["inserted"]:
            raise bad_input("number", "The numbers must rise from line to line, up to the header's `inserted` at most.")
        if model is not Outbox and is_terminal(row) != (row["finished_at"] is not None):
            raise bad_input(
                "finished_at", f"This is set exactly when the status is terminal, and that is {row['status']}."
            )
        if (row["callback_url"] is None) != (row["callback_attempts"] is None) or (
            model is not Outbox and (row["callback_url"] is None) != (row["callback_status"] is None)
        ):
            raise bad_input("callback_url", "This goes with callback_status and callback_attempts: all three, or none.")
        if model is Batch:
            self._expect_tasks(row)
        elif model is Task and row["batch_id"] is not None and row["batch_id"] not in self._imported_batches:
            self._count_task(row)
        self._count, self._last_number = self._count + 1, row["number"]
        self._digest.update(f"{row['number']} {row['id']} {row.get('updated_at')}\n".encode())
        return [Snapshot(model, row)]

    def _expect_tasks(self, batch: Row) -> None:
        if batch["total"] != sum(batch[name] for name in _METRICS):
            raise bad_input("total", f"This is not the sum of {', '.join(_METRICS)}.")
        if batch["origin"] is not None:
            self._imported_batches.add(batch["id"])
        elif batch["total"]:
            self._incomplete_batches[batch["id"]] = {name: batch[name] for name in _ZERO_METRICS}, _ZERO_METRICS

    def _count_task(self, task: Row) -> None:
        batch_id = task["batch_id"]
        if batch_id not in self._incomplete_batches:
            raise bad_input("batch_id", f"No earlier line has a batch {batch_id!r} that counts this task.")
        stated, counted = self._incomplete_batches.pop(batch_id)
        counted = recounted_batch(counted, None, task)
        if counted != stated:
            self._incomplete_batches[batch_id] = stated, counted

    def check_complete(self) -> None:
        if not self._ended:
            raise Refusal(Code.BAD_INPUT, "The export lacks its last line, which has the count. It was cut short.")
        for batch_id in self._incomplete_batches:
            raise Refusal(Code.BAD_INPUT, f"The metrics of the batch {batch_id!r} do not match its tasks.")
