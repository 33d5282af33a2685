"""The first half of an import: read every file into the spool, and refuse what could not be stored."""

import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from ...db.database import Database
from ...db.errors import Code, Refusal
from ...db.models import Batch, Row, Task
from ...db.transfer.exports import HEADER_KEY
from ...db.transfer.imports import check_takes_results, origins
from ...db.transfer.merging import check_same_record, combined
from ...db.transfer.staging import PIECE_ROWS, Entry, StagingArea
from .detection import source_of, unknown_shape
from .documents import Document
from .exported import Export
from .reading import Options, Reading, Record, Source
from .storing import Advance

# A record has five bulky values, and JSON may spell a byte with six characters.
_VALUES_IN_LONGEST_RECORD = 32
# Ranks count up and down from these, so that every batch is stored before every task.
_BATCH_RANKS, _TASK_RANKS = 1 << 50, 1 << 60


class Intake:
    def __init__(self, paths: Sequence[str], options: Options, spool: StagingArea) -> None:
        self._paths = paths
        self._options = options
        self._spool = spool
        self._entries = 0
        # Those of the result lines that `--batch` applies to, and the batch if it is among the records.
        self._result_origins: set[str] = set()
        self._batch: Row | None = None
        self.export: Export | None = None
        self.repeats = 0

    def _placed(self, refusal: Refusal, file: int, record: int = 0, source: Source | None = None) -> Refusal:
        name = "standard input" if self._paths[file] == "-" else self._paths[file]
        where = f"record {record}{f' ({source.title})' if source else ''}" if record else None
        return Refusal(refusal.code, refusal.reason, ", ".join(filter(None, (name, where, refusal.field))))

    def _records(self, file: int) -> Iterator[tuple[int, Record]]:
        path, count = self._paths[file], 0
        longest = _VALUES_IN_LONGEST_RECORD * self._options.limits.max_value_bytes
        try:
            with io.TextIOWrapper(sys.stdin.buffer if path == "-" else Path(path).open("rb"), "utf-8-sig") as text:
                for record in Document(text, source_of, longest).records():
                    if type(record) is not dict:
                        raise Refusal(Code.BAD_INPUT, f"Expected a JSON object, not {record!r:.40}.")
                    count += 1
                    yield count, cast(Record, record)
        except Refusal as refusal:
            raise self._placed(refusal, file, count and count + 1) from None
        except UnicodeDecodeError:
            reason = "This is not UTF-8 text. Unpack it if it is compressed, or save it as UTF-8."
            raise self._placed(Refusal(Code.BAD_INPUT, reason), file) from None
        except OSError as error:
            code = Code.NOT_FOUND if isinstance(error, FileNotFoundError) else Code.BAD_INPUT
            raise self._placed(Refusal(code, f"Cannot read this file: {error.strerror}."), file) from None

    def _add(self, source: Source, record: Record, file: int, number: int) -> None:
        snapshots = source.read(Reading(record, source.model, source.origin, self._options))
        for snapshot in snapshots:
            self._entries += 1
            step = -self._entries if source.newest_first and snapshot.model is source.model else self._entries
            self._spool.add(
                Entry((_TASK_RANKS if snapshot.model is Task else _BATCH_RANKS) + step, file, number, snapshot)
            )
        values = snapshots[0].values
        if "batch_id" in values:
            self._result_origins.add(source.origin)
        elif source.model is Batch and values["id"] == self._options.batch_id:
            self._batch = values

    async def _read(self, file: int, advance: Advance) -> None:
        source = None
        for number, record in self._records(file):
            try:
                if self.export:
                    for snapshot in self.export.read(record):
                        self._spool.add(Entry(snapshot.values["number"], file, number, snapshot))
                elif HEADER_KEY in record:
                    if number > 1 or len(self._paths) > 1:
                        raise Refusal(Code.BAD_INPUT, "An export is imported by itself, with no other file or record.")
                    self.export = Export(record, self._options.limits)
                else:
                    # A record that has lost the keys by which it is known is taken for one like the last.
                    source = source_of(record) or source
                    if source is None:
                        raise unknown_shape(record)
                    self._add(source, record, file, number)
            except Refusal as refusal:
                raise self._placed(refusal, file, number, source) from None
            if number % PIECE_ROWS == 0:
                await advance(PIECE_ROWS)

    def _combine_repeats(self) -> None:
        for group in self._spool.repeats("id"):
            first, *later = group
            for entry in later:
                try:
                    first = first._replace(snapshot=combined(first.snapshot, entry.snapshot, self._options.limits))
                except Refusal as refusal:
                    raise self._placed(refusal, entry.file, entry.record) from None
                self._spool.remove(entry)
            self._spool.add(first)
            self.repeats += len(later)

    def _check_export(self, export: Export) -> None:
        try:
            export.check_whole()
        except Refusal as refusal:
            raise self._placed(refusal, 0) from None
        for column, field in (("id", "id"), ("request", "request_id")):
            for first, second, *_ in self._spool.repeats(column):
                raise self._placed(
                    Refusal(Code.CONFLICT, f"Record {first.record} has this too.", field), 0, second.record
                )

    async def _check_batch(self, database: Database, org: int, batch_id: str) -> None:
        if not self._result_origins:
            raise Refusal(Code.BAD_INPUT, "This is for the result lines of a batch, and there are none.", "--batch")
        batch = next(iter(await origins(database, org, Batch, [batch_id])), self._batch)
        for origin in sorted(self._result_origins):
            check_takes_results(batch, batch_id, origin)

    async def _check_ids(self, database: Database, org: int) -> None:
        for claims in self._spool.claims():
            for model in (Task, Batch):
                for known in await origins(database, org, model, list(claims)):
                    claim = claims[known["id"]]
                    try:
                        check_same_record(model, known, claim.model, claim.values)
                    except Refusal as refusal:
                        raise self._placed(refusal, claim.file, claim.record) from None

    async def check(self, database: Database, org: Row, advance: Advance) -> None:
        if self._paths.count("-") > bool(sys.stdin):
            raise Refusal(Code.BAD_INPUT, "Standard input (-) must be open, and can be read only once.")
        for file in range(len(self._paths)):
            await self._read(file, advance)
        if self._options.batch_id is not None:
            await self._check_batch(database, org["number"], self._options.batch_id)
        if self.export:
            self._check_export(self.export)
        else:
            self._combine_repeats()
            if org["inserted"]:
                await self._check_ids(database, org["number"])
