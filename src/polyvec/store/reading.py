"""Files to rows. It writes nothing, so it runs the same in `index` and on a worker."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from polyvec.core.compute import usable_cores
from polyvec.core.errors import PolyvecError
from polyvec.core.parallel import batches, chain_reads, one_ahead
from polyvec.core.places import is_remote, located
from polyvec.core.progress import pages_named
from polyvec.encoders.base import work
from polyvec.read.columns import DatedColumns
from polyvec.read.contents import Contents
from polyvec.read.documents import text_items
from polyvec.read.formats import format_of, kind_of
from polyvec.read.item import Item
from polyvec.store.changes import Exclusion
from polyvec.store.ingest import encode_items
from polyvec.store.languages import count_languages
from polyvec.store.record import Record, digest_of, stamp_of, status_now
from polyvec.store.spaces import Spaces
from polyvec.store.table import Row
from polyvec.vision.ocr import INSTALL, Tesseract

LEAST_SIDE = 224  # whatever the model needs, lines of print must still show
SMALL_OBJECT = 2**18  # bytes


@dataclass
class Scanned:
    """A page whose words are still to come."""

    page: Item
    words: Future[Any]


# An item to encode, a row that is already encoded, a page being read, or None for the end of the file.
Piece: TypeAlias = tuple[Record, Item | Row | Scanned | None]
# For each batch of items, each item's rows.
Encode: TypeAlias = Callable[[Iterator[list[Item]]], Iterator[list[list[Row]]]]


class Encoded(NamedTuple):
    record: Record
    rows: list[Row]
    is_last: bool  # of its file, whose record is then complete


class Reading:
    def __init__(self, spaces: Spaces) -> None:
        self._spaces, self._manifest = spaces, spaces.manifest
        self.threads = threads = spaces.encoders.compute.threads or usable_cores()
        self.tesseract, self._exclusion = (
            Tesseract(self._manifest.language),
            Exclusion(self._manifest.exclude),
        )
        self._pool, self._room = (
            ThreadPoolExecutor(threads),
            threading.Semaphore(2 * threads),
        )  # for whole pages
        self._problems: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))

    def option(self, name: str) -> Any:
        """What a file's items can depend on besides its content."""
        if name == "ocr":
            return self.tesseract.installed and [*self.tesseract.installed, self._manifest.language]
        return getattr(self._manifest, name)

    def is_outdated(self, record: Record) -> bool:
        """Words that Tesseract has read stay, even when it is gone."""
        now = ((name, own, self.option(name)) for name, own in record.options.items())
        return any(own != new and (bool(new) or name != "ocr") for name, own, new in now)

    def files(self, records: Iterable[Record], encode: Encode | None = None) -> Iterator[list[Encoded]]:
        """Read and encode them, in order."""
        pieces = chain_reads(records, self._pieces, in_pool=is_worth_a_thread, threads=self.threads)
        return self.encoded(pieces, encode, counts_languages=True)

    def encoded(
        self, pieces: Iterable[Piece], encode: Encode | None = None, counts_languages: bool = False
    ) -> Iterator[list[Encoded]]:
        sent: deque[list[Any]] = deque()

        def items() -> Iterator[list[Item]]:
            for batch in one_ahead(batches(pieces, cost_of, 1)):
                sent.append(list(self._with_words(batch)))
                yield [part for _, part in sent[-1] if isinstance(part, Item)]

        for found in encode(items()) if encode else map(self.rows_of, items()):
            rows_of_items, done = iter(found), []
            for _, own in groupby(sent.popleft(), key=lambda piece: piece[0].path):
                (record, *_), parts = zip(*own, strict=True)
                rows = [
                    row
                    for part in filter(None, parts)
                    for row in (next(rows_of_items) if isinstance(part, Item) else [part])
                ]
                for row in rows:
                    if "problem" in row:
                        self._complain(record, row["problem"], row["member"])
                if counts_languages:
                    count_languages(record, (row["text"] for row in rows if row.get("text")))
                if parts[-1] is None:
                    record.problem = record.problem or self._problem_of(record)
                done.append(Encoded(record, rows, parts[-1] is None))
            yield done

    def rows_of(self, items: list[Item]) -> list[list[Row]]:
        return encode_items(items, self._spaces.current, self._manifest.language)

    def _with_words(self, batch: list[Piece]) -> Iterator[Piece]:
        for record, part in batch:
            if isinstance(part, Scanned):
                yield from ((record, own) for own in self._words_of(record, part))
            else:
                yield record, part

    def _pieces(self, record: Record) -> Iterator[Piece]:
        yield from ((record, own) for own in self._items(record))
        yield record, None

    def _items(self, record: Record) -> Iterator[Item | Scanned]:
        """Afterward, the record says whether the file has to be read again."""
        path = located(record.path)
        record.digest = record.digest or (digest_of(record.path) if format_of(path) else None)
        contents = Contents(path, DatedColumns(**record.columns or {}), self._view, self._exclusion.covers)
        for item in contents:
            if item.modality == "sound":
                record.options["language"] = self.option("language")
            if item.modality == "picture":
                page, item.content = (
                    item.content,
                    self._spaces.current("picture")[1].prepare_picture(item.content),
                )
                yield item
                yield from self._scan(record, item, page)
            else:
                yield item
        if contents.has_named_members:
            record.options["exclude"] = self.option("exclude")
        for member, error in contents.problems.items():
            self._complain(record, error.cause, member)
        is_passing = "" in contents.problems and contents.problems[""].passing
        if is_passing or (status := status_now(record.path)) is None or record.stamp != stamp_of(status):
            record.stamp = record.digest = None  # such as when it changed while we read it

    def _view(self) -> dict[str, Any]:
        seer = self._spaces.current("picture")[1]
        return {"side": seer.picture_side and max(seer.picture_side, LEAST_SIDE), "moving": seer.moving}

    def _scan(self, record: Record, item: Item, page: Any) -> Iterator[Scanned]:
        from polyvec.vision.pages import looks_printed

        if item.start_seconds is not None or not (item.is_scan or item.page or looks_printed(page)):
            return
        record.options["ocr"] = self.option("ocr")
        if not self.tesseract.installed:
            return self._complain(record, f"its words are unread; {INSTALL}", item.member, item.page)
        self._room.acquire()
        words = self._pool.submit(lambda: self.tesseract.read(item.in_full() if item.in_full else page))
        words.add_done_callback(lambda _: self._room.release())
        yield Scanned(item, words)

    def _words_of(self, record: Record, scan: Scanned) -> Iterator[Item]:
        try:
            text, _, problem = scan.words.result()
        except (PolyvecError, OSError) as error:  # so the next run tries again
            text, problem, record.stamp, record.digest = "", str(error), None, None
        if problem:
            self._complain(record, problem, scan.page.member, scan.page.page)
        for own in text_items(text):
            yield replace(scan.page, modality="text", content=own.content, start_char=own.start_char)

    def _complain(
        self, record: Record, cause: str, member: str | None = None, page: int | None = None
    ) -> None:
        self._problems[record.path][member or "", cause].extend([page] if page else [])

    def _problem_of(self, record: Record) -> str | None:
        """All that went wrong with a file, once its last item has been encoded."""
        told = []
        for (member, cause), pages in self._problems.pop(record.path, {}).items():
            place = ", ".join(filter(None, (member, pages_named(pages) if pages else "")))
            told.append(f"{place}: {cause}" if place else cause)
        return "\n".join(told) or None


def cost_of(piece: Piece) -> float:
    return 1 / 16 if isinstance(piece[1], Scanned) else work(piece[1])


def is_worth_a_thread(record: Record) -> bool:
    """Pictures are, and small texts in a bucket, which mostly wait for the network."""
    if is_remote(record.path) and (record.size or 0) < SMALL_OBJECT and kind_of(record.path) == "text":
        return True
    return kind_of(record.path) == "image"
