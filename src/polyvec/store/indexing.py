"""One run of `index`: bringing the table in step with the files."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from polyvec.core.errors import UnreadableFile
from polyvec.core.places import located
from polyvec.core.progress import Progress, count, notice
from polyvec.core.workers import Workers
from polyvec.read.columns import DatedColumns
from polyvec.read.files import read_file
from polyvec.read.formats import CONTAINERS, TABLES, format_of, kind_of
from polyvec.read.item import Item
from polyvec.store.changes import Scan, left_behind, nearest_of
from polyvec.store.ingest import PLACE
from polyvec.store.languages import FOREIGN_SHARE, SURELY_FOREIGN, foreign_share, foresee
from polyvec.store.reading import Encoded, Piece, Reading
from polyvec.store.record import READERS, Record, digest_of, stamp_of, status_now
from polyvec.store.scattering import scattered
from polyvec.store.spaces import Spaces
from polyvec.store.survey import in_order
from polyvec.store.table import Table
from polyvec.store.writer import Writer


@dataclass
class Summary:
    """What a run did. Every file that was found is encoded, reused, unchanged or skipped."""

    encoded: int = 0
    reused: int = 0  # moved, copied or touched, with the same content
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path to cause
    partly_read: dict[str, str] = field(default_factory=dict)
    offline: dict[str, int] = field(default_factory=dict)  # a root out of reach, to the files kept for it


class Indexing:
    def __init__(
        self,
        table: Table,
        spaces: Spaces,
        records: dict[str, Record],
        scan: Scan,
        progress: Progress,
        workers: Workers | None,
    ) -> None:
        self._table, self._spaces, self._records = table, spaces, records
        self._scan, self._progress, self._workers = scan, progress, workers
        self._outcomes: dict[str, str] = {}
        self._done = self._total = self._removed = 0
        self._reading = Reading(spaces)

    def run(self, columns: dict[str, Any] | None) -> Summary:
        """`columns` is how to read tables; with None, each is read as it was before."""
        todo = [self._blank(path, status, columns) for path, status in self._scan.files.items()]
        todo = [record for record in todo if self._differs(record)]
        if todo and self._spaces.may_turn_multilingual:
            leaving = {*self._scan.gone, *(record.path for record in todo)}
            staying = [record for path, record in self._records.items() if path not in leaving]
            self._choose_language(staying + foresee(todo), SURELY_FOREIGN)
        self._update(todo + self._stale(besides={record.path for record in todo}), self._scan.gone)
        if self._choose_language(self._records.values(), FOREIGN_SHARE):
            self._update(self._stale(), [])
        self._write([[Encoded(record, [], True) for record in self._closed()]])
        return self._summary()

    def _summary(self) -> Summary:
        summary = Summary(removed=self._removed)
        for path, record in sorted(self._records.items()):
            if (
                path in self._scan.files
                or path in self._outcomes
                or (path in self._scan.closed and not record.items)
            ):
                if record.problem:
                    (summary.partly_read if record.items else summary.skipped)[path] = record.problem
                if record.items:
                    outcome = self._outcomes.get(path, "unchanged")
                    setattr(summary, outcome, getattr(summary, outcome) + 1)
            elif record.items and (root := nearest_of(path, self._scan.out_of_reach)):
                summary.offline[root] = summary.offline.get(root, 0) + 1
        for root, files in summary.offline.items():
            notice(
                f"{root} is missing, empty or closed, so the store keeps its {count(files, 'file')}. "
                "If they are really gone, index that path with --prune."
            )
        return summary

    def _blank(self, path: str, status: os.stat_result, columns: dict[str, Any] | None = None) -> Record:
        record, old = Record(path, stamp_of(status), inode=status.st_ino), self._records.get(path)
        if format_of(path) in TABLES | CONTAINERS:
            record.columns = before = old.columns if old and old.items else None
            # Options meant for one table of a folder must not cost another its rows.
            if columns and columns != before and (not (old and old.items) or can_read(path, columns)):
                record.columns = columns
        return record

    def _differs(self, new: Record) -> bool:
        old = self._records.get(new.path)
        if old is None or (old.stamp, old.columns, old.readers) != (new.stamp, new.columns, READERS):
            return True
        return self._reading.is_outdated(old)

    def _closed(self) -> Iterator[Record]:
        for path, cause in self._scan.closed.items():
            old = self._records.get(path)
            if old is None or (not old.items and old.problem != cause):
                yield Record(path, None, problem=cause)

    def _retired(self, record: Record) -> set[str]:
        """The modalities for which a file has vectors of a model that the store has left."""
        manifest = self._spaces.manifest
        return {manifest.space(c).modality for c in record.spaces if c not in manifest.current.values()}

    def _stale(self, besides: Iterable[str] = ()) -> list[Record]:
        """Files anywhere in the store that wait for a new model. Those out of reach keep the old one."""
        paths = [
            path for path, record in self._records.items() if path not in besides and self._retired(record)
        ]
        return [self._blank(path, status) for path in paths if (status := status_now(path))]

    def _choose_language(self, records: Iterable[Record], least: float) -> bool:
        if not self._spaces.may_turn_multilingual or (share := foreign_share(records)) < least:
            return False
        notice(
            f"About {share:.0%} of the text is not English, so this store now uses a multilingual text model."
        )
        self._spaces.turn_multilingual()
        return True

    def _update(self, todo: list[Record], gone: list[str]) -> None:
        """Give each file its rows, encoding each content once, and remove the files that are gone."""
        self._total += len(todo)
        while todo or gone:
            self._progress(self._done, self._total)
            copies, fresh, twins = self._sort_out(todo)
            self._write(self._reading.encoded(self._copy(copies)), "reused")
            self._remove(gone, [record for record, _ in copies])
            fresh = in_order(fresh, self._reading.threads, self._reading.tesseract)
            if self._workers:
                self._write(scattered(fresh, self._reading, self._spaces, self._workers), "encoded")
            else:
                self._write(self._reading.files(fresh), "encoded")
            todo, gone = twins, []

    def _remove(self, gone: list[str], copies: list[Record]) -> None:
        if leaving := left_behind(copies, self._records, self._scan).union(gone):
            self._table.commit(removed=leaving)
            moved = {record.digest for record in copies}
            for old in map(self._records.pop, leaving):
                self._removed += old.items > 0 and old.digest not in moved

    def _sort_out(self, todo: list[Record]) -> tuple[list[tuple[Record, Record]], list[Record], list[Record]]:
        """Files with a stored file of the same content; new contents; and further files with those."""
        known = {
            record.content: record
            for record in self._records.values()
            if record.digest
            and not self._reading.is_outdated(record)
            and self._retired(record) <= (set() if kind_of(record.path) == "text" else {"text"})
        }
        sizes = Counter(record.size for record in (*known.values(), *todo))
        columns_of = {record.digest: record.columns for record in known.values() if record.items}
        copies, fresh, twins, firsts = [], [], [], set()
        for record in todo:
            if kind_of(record.path) and sizes[record.size] > 1:  # a file of its own size cannot be a copy
                record.digest = record.digest or digest_of(record.path)
                if format_of(record.path) in TABLES | CONTAINERS:  # a moved table is read as it was
                    record.columns = record.columns or columns_of.get(record.digest)
            if record.digest and record.content in known:
                copies.append((record, known[record.content]))
            elif record.digest and record.content in firsts:
                twins.append(record)
            else:
                fresh.append(record)
                firsts.add(record.content)
        return copies, fresh, twins

    def _copy(self, copies: list[tuple[Record, Record]]) -> Iterator[Piece]:
        rows = self._table.latest().rows_of([source.path for _, source in copies])
        for record, source in copies:
            record = replace(
                record,
                problem=source.problem,
                english=source.english,
                foreign=source.foreign,
                options=source.options,
            )
            for row in islice(rows, source.items):
                if row["space"] in self._spaces.manifest.current.values():
                    yield record, row
                else:  # speech and scans need a new text vector, but need not be read again
                    place = {name: row[name] for name in (*PLACE, "start_char")}
                    yield (
                        record,
                        Item("text", row["text"], fields=json.loads(row["fields"] or "null"), **place),
                    )
            yield record, None

    def _write(self, batches: Iterable[list[Encoded]], outcome: str | None = None) -> None:
        writer = Writer(self._table, set(self._records))
        for batch in batches:
            self._spaces.add_columns(self._table)
            for record, rows, is_last in batch:
                for row in rows:
                    writer.add(record, row)
                if not is_last:
                    continue
                if not (record.problem or record.items):
                    record.problem = "it has no text" if kind_of(record.path) == "text" else "it is silent"
                writer.finish(record)
                self._records[record.path] = record
                if outcome:
                    self._outcomes[record.path] = min(outcome, self._outcomes.get(record.path, outcome))
                    self._done += 1
            writer.commit_if_due()
            self._progress(self._done, self._total)
        writer.commit()


def can_read(path: str, columns: dict[str, Any]) -> bool:
    try:
        next(read_file(located(path), columns=DatedColumns(**columns)))
    except UnreadableFile as error:
        notice(f"Reading {path} as before: {error.cause}.")
        return False
    return True
