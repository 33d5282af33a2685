"""The first phase of an import: read every file into the staging area, and refuse what could not be stored."""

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
from ...db.transfer.snapshots import check_same_record, combined
from ...db.transfer.staging import PIECE_ROWS, Entry, StagingArea
from .detection import source_of, unknown_shape
from .documents import Document
from .exported import ExportReader
from .reading import Options, Record, RecordReader, Source
from .storing import Advance

# Bounds a record's length as a multiple of `max_value_bytes`. A record has up to five large values, and a JSON escape
# can take six characters for one byte.
_MAX_VALUES_PER_RECORD = 32
# Staged entries are stored in order of rank. Ranks count up from these bases, or down for a source that lists newest
# first, and the bases are far enough apart that every batch is stored before every task.
_BATCH_BASE_RANK, _TASK_BASE_RANK = 1 << 50, 1 << 60


class Checker:
    """Stages the records of some files and checks them, against each other and the database, without writing to it."""

    def __init__(self, paths: Sequence[str], options: Options, staging: StagingArea) -> None:
        self._paths = paths
        self._options = options
        self._staging = staging
        self._entry_count = 0
        # For checking `--batch`: the origins of the result lines read, and that batch's values if a file has it.
        self._result_origins: set[str] = set()
        self._batch: Row | None = None
        self.export: ExportReader | None = None
        self.duplicates = 0

    def _with_location(self, refusal: Refusal, file: int, record: int = 0, source: Source | None = None) -> Refusal:
        """The same refusal, prefixed with the name of the file and the number of the record."""
        name = "standard input" if self._paths[file] == "-" else self._paths[file]
        location = f"record {record}{f' ({source.title})' if source else ''}" if record else None
        return Refusal(refusal.code, refusal.reason, ", ".join(filter(None, (name, location, refusal.field))))

    def _records(self, file: int) -> Iterator[tuple[int, Record]]:
        path, count = self._paths[file], 0
        max_length = _MAX_VALUES_PER_RECORD * self._options.limits.max_value_bytes
        try:
            with io.TextIOWrapper(sys.stdin.buffer if path == "-" else Path(path).open("rb"), "utf-8-sig") as text:
                for record in Document(text, source_of, max_length).records():
                    if type(record) is not dict:
                        raise Refusal(Code.BAD_INPUT, f"Expected a JSON object, not {record!r:.40}.")
                    count += 1
                    yield count, cast(Record, record)
        except Refusal as refusal:
            raise self._with_location(refusal, file, count and count + 1) from None
        except UnicodeDecodeError:
            reason = "This is not UTF-8 text. Unpack it if it is compressed, or save it as UTF-8."
            raise self._with_location(Refusal(Code.BAD_INPUT, reason), file) from None
        except OSError as error:
            code = Code.NOT_FOUND if isinstance(error, FileNotFoundError) else Code.BAD_INPUT
            raise self._with_location(Refusal(code, f"Cannot read this file: {error.strerror}."), file) from None

    def _add(self, source: Source, record: Record, file: int, number: int) -> None:
        snapshots = source.read(RecordReader(record, source.model, source.origin, self._options))
        for snapshot in snapshots:
            self._entry_count += 1
            offset = -self._entry_count if source.newest_first and snapshot.model is source.model else self._entry_count
            self._staging.add(
                Entry(
                    (_TASK_BASE_RANK if snapshot.model is Task else _BATCH_BASE_RANK) + offset, file, number, snapshot
                )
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
                        self._staging.add(Entry(snapshot.values["number"], file, number, snapshot))
                elif HEADER_KEY in record:
                    if number > 1 or len(self._paths) > 1:
                        raise Refusal(Code.BAD_INPUT, "An export is imported by itself, with no other file or record.")
                    self.export = ExportReader(record, self._options.limits)
                else:
                    # A record that matches no source is read as the previous record's source, so that the error can
                    # name the key that it lacks.
                    source = source_of(record) or source
                    if source is None:
                        raise unknown_shape(record)
                    self._add(source, record, file, number)
            except Refusal as refusal:
                raise self._with_location(refusal, file, number, source) from None
            if number % PIECE_ROWS == 0:
                await advance(PIECE_ROWS)

    def _merge_duplicates(self) -> None:
        """Merge the staged entries that share an id into the first of them."""
        for group in self._staging.repeats("id"):
            first, *later = group
            for entry in later:
                try:
                    first = first._replace(snapshot=combined(first.snapshot, entry.snapshot, self._options.limits))
                except Refusal as refusal:
                    raise self._with_location(refusal, entry.file, entry.record) from None
                self._staging.remove(entry)
            self._staging.add(first)
            self.duplicates += len(later)

    def _check_export(self, export: ExportReader) -> None:
        try:
            export.check_complete()
        except Refusal as refusal:
            raise self._with_location(refusal, 0) from None
        for column, field in (("id", "id"), ("request", "request_id")):
            for first, second, *_ in self._staging.repeats(column):
                raise self._with_location(
                    Refusal(Code.CONFLICT, f"Record {first.record} has this too.", field), 0, second.record
                )

    async def _check_batch(self, database: Database, org: int, batch_id: str) -> None:
        if not self._result_origins:
            raise Refusal(Code.BAD_INPUT, "This is for the result lines of a batch, and there are none.", "--batch")
        batch = next(iter(await origins(database, org, Batch, [batch_id])), self._batch)
        for origin in sorted(self._result_origins):
            check_takes_results(batch, batch_id, origin)

    async def _check_ids(self, database: Database, org: int) -> None:
        """Refuse an id that already belongs to a stored record of another kind or origin."""
        for claims in self._staging.claims():
            for model in (Task, Batch):
                for stored in await origins(database, org, model, list(claims)):
                    claim = claims[stored["id"]]
                    try:
                        check_same_record(model, stored, claim.model, claim.values)
                    except Refusal as refusal:
                        raise self._with_location(refusal, claim.file, claim.record) from None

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
            self._merge_duplicates()
            if org["inserted"]:
                await self._check_ids(database, org["number"])
