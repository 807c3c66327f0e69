"""Plain text files."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile
from polyvec.core.progress import notice
from polyvec.read.room import Room

MOST_BYTES = 2**30  # of text in one file, after decompression
BLOCK = 2**21  # bytes
SECTION = 50_000  # characters


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file


def encoding_of(path: Path, data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    data = data.replace(b"\x1b[", b"[")  # a log's colour codes would make it look binary
    found = chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1)
    if (encoding := found["encoding"]) is None:
        raise UnreadableFile(path, "it holds binary data, not text")
    return encoding


def blocks_of(path: Path) -> Iterator[bytes]:
    room = Room(path)
    with open_bytes(path) as file:
        for block in iter(lambda: file.read(BLOCK), b""):
            room.take(len(block))
            yield block


def read_text(path: Path) -> str:
    """The file's text in whatever encoding it has, without a byte-order mark. Line ends are kept."""
    check_size(path, path.stat().st_size)
    held = io.BytesIO()
    for block in blocks_of(path):
        check_size(path, held.tell() + len(block))
        held.write(block)
    data = held.getvalue()
    return data.decode(encoding_of(path, data), "replace").removeprefix("\ufeff")


def stream_text(path: Path) -> Iterator[str]:
    """Like `read_text`, in blocks, for a file of any size."""
    for block in (blocks := blocks_of(path)):
        if not block.isascii() or b"\0" in block:  # the first that says anything about the encoding
            encoding = encoding_of(path, block)
            if len(block) == BLOCK and not encoding.lower().startswith("utf"):
                notice(f"Reading {path} as {encoding}.")
            yield from codecs.iterdecode(chain([block], blocks), encoding, "replace")
            return
        yield block.decode()


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise UnreadableFile(path, f"it holds more than {MOST_BYTES >> 20:,} MB of text; split it")


def split_lines(text: str) -> list[str]:
    """`str.splitlines` also breaks at characters that a word may hold."""
    return with_line_feeds(text).split("\n")


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def sections(text: str, size: int = SECTION) -> Iterator[tuple[int, str]]:
    """Tile a text with pieces, each with its offset. The default size is safe to tokenise at once."""
    start = 0
    while len(text) - start > size:
        breaks = (text.rfind(gap, start + size // 2, start + size) for gap in ("\n\n", "\n", ". ", " "))
        end = next((at + 1 for at in breaks if at >= 0), start + size)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def well_formed(text: str) -> str:
    """Replace each half of a surrogate pair, which JSON and file names can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
