"""A PDF's text, page by page, and its scanned pages as pictures."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium

from polyvec.core.errors import UnreadableFile
from polyvec.core.progress import pages_named
from polyvec.read.documents import text_items
from polyvec.read.item import Item
from polyvec.read.text import well_formed

DOTS, MOST_DOTS = 300 / 72, 4200  # for each point, and along a page
STAMP = 200  # characters; a page with no more, over a large picture, is a scan with a heading or a number
MARGIN = 0.15  # of the height, above and below, where a longer header or footer may stand
OUTLINES = 100  # shapes on a page without text, which are then probably letters

lock = threading.RLock()  # PDFium must never run on two threads at once


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Hold the lock for each use of the document."""
    with path.open("rb") as file:
        try:
            with lock:
                document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise UnreadableFile(path, "it needs a password") from error
            raise
        try:
            yield document
        finally:
            with lock:
                document.close()


def text_of(page: Any) -> tuple[str, bool]:
    """Also whether it is a scan."""
    # U+FFFE stands where a word was hyphenated at the end of a line.
    letters, (_, low, _, high) = page.get_textpage(), page.get_bbox()
    text = well_formed(letters.get_text_range().replace("\ufffe", "").replace("\r\n", "\n"))
    margin = MARGIN * (high - low)
    body = (
        text if len(text) > 10 * STAMP else letters.get_text_bounded(None, low + margin, None, high - margin)
    )
    if len(body.strip()) > STAMP:
        return text, False
    objects = list(page.get_objects())
    boxes = [own.get_bounds() for own in objects if own.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE]
    if not text.strip():
        return text, bool(boxes) or len(objects) >= OUTLINES
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return text, 2 * area > page.get_width() * page.get_height()


def scanned_pages(path: Path) -> int:
    """Going by its first."""
    with opened(path) as document, lock:
        return len(document) * text_of(document[0])[1]


def rendered(page: Any, side: int) -> Any:
    with closing(page.render(min(DOTS, side / max(page.get_size())))) as bitmap:
        return bitmap.to_pil().convert("RGB")


def page_at(path: Path, number: int, side: int) -> Any:
    with opened(path) as document, lock, closing(document[number - 1]) as page:
        return rendered(page, side)


def pages_of(path: Path, renders: bool = True) -> Iterator[Item]:
    """A scanned page also gives a picture that `is_scan`, which is empty unless it `renders`."""
    with opened(path) as document:
        for number in range(1, len(document) + 1):
            with lock, closing(document[number - 1]) as page:
                (text, is_scan), picture = text_of(page), None
                if is_scan and renders:
                    picture = rendered(page, MOST_DOTS)
            yield from text_items(text, number)
            if is_scan:
                yield Item("picture", picture, page=number, is_scan=True)


def read_pdf(path: Path) -> Iterator[Item]:
    """Only the text. Pages that have none are named at the end."""
    read, scanned = set(), []
    for item in pages_of(path, renders=False):
        if not item.is_scan:
            read.add(item.page)
            yield item
        elif item.page not in read:
            scanned.append(item.page or 0)
    if scanned:
        raise UnreadableFile(
            path,
            f"no text, only pictures, on {pages_named(scanned)}"
            if read
            else "it has no text, only pictures (a scan)",
        )
