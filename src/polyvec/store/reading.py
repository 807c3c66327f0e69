"""A file's items, ready to encode: pictures shrunk, and scans on their way through Tesseract."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError
from polyvec.core.progress import pages_named
from polyvec.read.columns import DatedColumns
from polyvec.read.contents import Contents
from polyvec.read.documents import text_items
from polyvec.read.formats import format_of
from polyvec.read.item import Item
from polyvec.store.changes import Exclusion
from polyvec.store.record import Record, digest_of, stamp_of, status_now
from polyvec.store.spaces import Spaces
from polyvec.vision.ocr import INSTALL, Tesseract

LEAST_SIDE = 224  # whatever the model needs, lines of print must still show


@dataclass
class Scanned:
    """A page whose words are still to come."""

    page: Item
    words: Future[Any]


class Reading:
    def __init__(self, spaces: Spaces, threads: int) -> None:
        self._spaces, self._manifest = spaces, spaces.manifest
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

    def pieces(self, record: Record) -> Iterator[Item | Scanned]:
        """Afterward, the record says whether the file has to be read again."""
        path = Path(record.path)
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
            self.complain(record, error.cause, member)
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
            return self.complain(record, f"its words are unread; {INSTALL}", item.member, item.page)
        self._room.acquire()
        words = self._pool.submit(lambda: self.tesseract.read(item.in_full() if item.in_full else page))
        words.add_done_callback(lambda _: self._room.release())
        yield Scanned(item, words)

    def words_of(self, record: Record, scan: Scanned) -> Iterator[Item]:
        try:
            text, _, problem = scan.words.result()
        except (PolyvecError, OSError) as error:  # so the next run tries again
            text, problem, record.stamp, record.digest = "", str(error), None, None
        if problem:
            self.complain(record, problem, scan.page.member, scan.page.page)
        for own in text_items(text):
            yield replace(scan.page, modality="text", content=own.content, start_char=own.start_char)

    def complain(
        self, record: Record, cause: str, member: str | None = None, page: int | None = None
    ) -> None:
        self._problems[record.path][member or "", cause].extend([page] if page else [])

    def problem_of(self, record: Record) -> str | None:
        """All that went wrong with a file, once its last item has been encoded."""
        told = []
        for (member, cause), pages in self._problems.pop(record.path, {}).items():
            place = ", ".join(filter(None, (member, pages_named(pages) if pages else "")))
            told.append(f"{place}: {cause}" if place else cause)
        return "\n".join(told) or None
