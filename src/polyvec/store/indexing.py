"""One run of `index`: bringing the table in step with the files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeAlias

from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches, chain_reads, one_ahead
from polyvec.core.progress import Progress, count, notice
from polyvec.encoders.base import work
from polyvec.read.columns import Columns
from polyvec.read.files import read_file, unsupported
from polyvec.read.formats import TABLES, format_of, kind_of
from polyvec.read.item import Item
from polyvec.store.changes import Scan, has_moved_away
from polyvec.store.ingest import encode_items
from polyvec.store.languages import FOREIGN_SHARE, count_languages, foreign_share, foresee
from polyvec.store.record import READERS, Record, digest_of, stamp_now
from polyvec.store.spaces import Spaces
from polyvec.store.table import Row, Table
from polyvec.store.writer import Writer

# An item to encode, a row that is already encoded, or None for the end of the file.
Piece: TypeAlias = tuple[Record, Item | Row | None]

KIND_ORDER = [None, "text", "image", "audio", "video"]  # quickest first, so that search works early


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
    def __init__(self, table: Table, spaces: Spaces, records: dict[str, Record], progress: Progress) -> None:
        self._table, self._spaces, self._records, self._progress = table, spaces, records, progress
        self._outcomes: dict[str, str] = {}
        self._done = self._total = 0

    def run(self, scan: Scan, columns: dict[str, Any] | None) -> Summary:
        """`columns` is how to read tables; with None, each is read as it was before."""
        todo = [self._blank(path, stamp, columns) for path, stamp in scan.stamps.items()]
        todo = [record for record in todo if self._differs(record)]
        todo += self._stale(besides={record.path for record in todo})
        self._write((record, None) for record in self._closed(scan))
        removed = self._update(todo, scan.gone)
        if self._choose_language(self._records.values()):
            self._update(self._stale(), [])

        summary = Summary(removed=removed, offline=scan.offline)
        for path in sorted(
            scan.stamps.keys() | self._outcomes.keys() | (scan.closed.keys() - scan.offline.keys())
        ):
            record = self._records[path]
            if record.problem:
                (summary.partly_read if record.items else summary.skipped)[path] = record.problem
            if record.items:
                outcome = self._outcomes.get(path, "unchanged")
                setattr(summary, outcome, getattr(summary, outcome) + 1)
        return summary

    def _blank(self, path: str, stamp: list[int], columns: dict[str, Any] | None = None) -> Record:
        old = self._records.get(path)
        return Record(
            path, stamp, (columns or (old.columns if old else None)) if format_of(path) in TABLES else None
        )

    def _differs(self, new: Record) -> bool:
        old = self._records.get(new.path)
        return old is None or (old.stamp, old.columns, old.readers) != (new.stamp, new.columns, READERS)

    def _closed(self, scan: Scan) -> Iterator[Record]:
        for path, cause in scan.closed.items():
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
        return [self._blank(path, stamp) for path in paths if (stamp := stamp_now(path))]

    def _choose_language(self, records: Iterable[Record]) -> bool:
        if not self._spaces.may_turn_multilingual or (share := foreign_share(records)) < FOREIGN_SHARE:
            return False
        notice(
            f"About {share:.0%} of the text is not English, so this store now uses a multilingual text model."
        )
        self._spaces.turn_multilingual()
        return True

    def _update(self, todo: list[Record], gone: list[str]) -> int:
        """Give each file its rows, encoding each content once, and remove the files that are gone."""
        self._total += len(todo)
        removed = 0
        while todo or gone:
            copies, fresh, twins = self._sort_out(todo)
            if fresh and self._spaces.may_turn_multilingual:
                leaving = {*gone, *(record.path for record in fresh)}
                staying = [record for path, record in self._records.items() if path not in leaving]
                if self._choose_language(staying + foresee(fresh)):
                    todo += (stale := self._stale(besides={record.path for record in todo}))
                    self._total += len(stale)
                    continue
            self._write(self._copy(copies), "reused")
            sources = {source.path for _, source in copies}
            moved = {path for path in sources if has_moved_away(path, self._spaces.manifest.roots)}
            if leaving := moved.union(gone):
                self._table.commit(removed=leaving)
                removed += sum(self._records.pop(path).items > 0 and path not in sources for path in leaving)
            fresh.sort(key=lambda record: KIND_ORDER.index(kind_of(record.path)))
            threads = self._spaces.encoders.compute.threads or usable_cores()
            self._write(chain_reads(fresh, self._read, in_pool=is_picture, threads=threads), "encoded")
            todo, gone = twins, []
        return removed

    def _sort_out(self, todo: list[Record]) -> tuple[list[tuple[Record, Record]], list[Record], list[Record]]:
        """Files with a stored file of the same content; new contents; and further files with those."""
        known = {
            record.content: record
            for record in self._records.values()
            if record.digest
            and self._retired(record) <= (set() if kind_of(record.path) == "text" else {"text"})
        }
        sizes = Counter(record.size for record in (*known.values(), *todo))
        copies, fresh, twins, firsts = [], [], [], set()
        for record in todo:
            if kind_of(record.path) and sizes[record.size] > 1:  # a file of its own size cannot be a copy
                record.digest = record.digest or digest_of(record.path)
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
            record = replace(record, problem=source.problem, english=source.english, foreign=source.foreign)
            for row in islice(rows, source.items):
                if row["space"] in self._spaces.manifest.current.values():
                    yield record, row
                else:  # speech needs a new text vector, but not a new transcript
                    times = {name: row[name] for name in ("start_seconds", "end_seconds")}
                    yield record, Item("text", row["text"], **times)
            yield record, None

    def _read(self, record: Record) -> Iterator[Piece]:
        path, kind = Path(record.path), kind_of(record.path)
        try:
            if kind is None:
                raise UnreadableFile(path, unsupported(path))
            record.digest = record.digest or digest_of(record.path)
            side = self._spaces.current("picture")[1].picture_side if kind == "image" else None
            for item in read_file(path, columns=Columns(**record.columns or {}), side=side):
                if item.modality == "picture":
                    item.content = self._spaces.current("picture")[1].prepare_picture(item.content)
                yield record, item
        except UnreadableFile as error:
            record.problem = error.cause
            if error.passing:
                record.stamp = record.digest = None
        if record.stamp != stamp_now(record.path):  # it changed while we read it
            record.stamp = record.digest = None
        yield record, None

    def _write(self, pieces: Iterable[Piece], outcome: str | None = None) -> None:
        writer = Writer(self._table, set(self._records))
        for batch in one_ahead(batches(pieces, lambda piece: work(piece[1]), 1)):
            encoded = iter(
                encode_items([part for _, part in batch if isinstance(part, Item)], self._spaces.current)
            )
            self._spaces.add_columns()
            for _, own in groupby(batch, key=lambda piece: piece[0].path):
                records, parts = zip(*own, strict=True)
                record = records[0]
                rows = [
                    row
                    for part in parts
                    if part
                    for row in (next(encoded) if isinstance(part, Item) else [part])
                ]
                for row in rows:
                    writer.add(record, row)
                if outcome == "encoded":
                    count_languages(record, (row["text"] for row in rows if row.get("text")))
                if parts[-1] is None:
                    record.problem = record.problem or (None if record.items else "it is silent")
                    writer.finish(record)
                    self._records[record.path] = record
                    if outcome:
                        self._outcomes[record.path] = min(outcome, self._outcomes.get(record.path, outcome))
                        self._done += 1
            writer.commit_if_due()
            self._progress(self._done, self._total)
        writer.commit()


def is_picture(record: Record) -> bool:
    return kind_of(record.path) == "image"


def report_offline(scan: Scan) -> None:
    for root, files in scan.offline.items():
        notice(
            f"{root} is missing, empty or closed, so the store keeps its {count(files, 'file')}. "
            "If they are really gone, index it again with --prune."
        )
