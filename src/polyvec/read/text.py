"""Plain text files."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from polyvec.core.errors import UnreadableFile

MOST_BYTES = 2**30  # of text in one file, after decompression
SECTION = 50_000  # characters


def read_text(path: Path) -> str:
    """The file's text in whatever encoding it has, without a byte-order mark. Line ends are kept."""
    import chardet

    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        check_size(path, path.stat().st_size)
        data = file.read(MOST_BYTES + 1)
    check_size(path, len(data))
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1)[
        "encoding"
    ]
    if encoding is None:
        raise UnreadableFile(path, "it holds binary data, not text")
    return data.decode(encoding, "replace").removeprefix("\ufeff")


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise UnreadableFile(path, f"it holds more than {MOST_BYTES >> 20:,} MB of text; split it")


def sections(text: str) -> Iterator[tuple[int, str]]:
    """Tile a text with pieces of a size that is safe to tokenise, each with its offset."""
    start = 0
    while len(text) - start > SECTION:
        breaks = (text.rfind(gap, start + SECTION // 2, start + SECTION) for gap in ("\n\n", "\n", ". ", " "))
        end = next((at + 1 for at in breaks if at >= 0), start + SECTION)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def well_formed(text: str) -> str:
    """Replace each half of a surrogate pair, which JSON and file names can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
