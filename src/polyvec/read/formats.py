"""Which files can be read, by extension or a well-known name; where that is not enough, by how they begin."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from polyvec.core.places import located
from polyvec.read.item import Kind
from polyvec.read.member import Member

_EXTENSIONS = {
    "plain": "txt text md markdown rst adoc org tex bib log json yaml yml toml xml ics vcf "
    "py js ts java c h cpp hpp cs go rs rb php swift kt r sql sh css pl pm rmd qmd lua scala",
    "html": "html htm xhtml",
    "pdf": "pdf",
    "docx": "docx docm",
    "pptx": "pptx pptm ppsx",
    "odt": "odt odp",
    "epub": "epub",
    "subtitles": "srt vtt ass ssa",
    "eml": "eml",
    "mbox": "mbox mbx",
    "zip": "zip",
    "tar": "tar tgz tbz2 txz",
    "delimited": "csv tsv tab",
    "jsonl": "jsonl ndjson",
    "parquet": "parquet",
    "workbook": "xlsx xlsm xls xlsb ods",
    "image": "jpg jpeg jpe jfif png apng webp gif tif tiff heic heif avif bmp ppm pgm pbm",
    "audio": "wav mp3 flac ogg oga opus m4a m4b aac wma aif aiff caf amr mka",
    "video": "mp4 m4v mov mkv webm avi wmv flv mpg mpeg mts m2ts 3gp ogv",
}
FORMATS = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
# Other files with no extension are left alone, since keys and passwords are kept in such files.
TEXT_NAMES = re.compile(
    r"readme|licen[cs]e|copying|copyright|notice|authors|contributors|contributing|credits|thanks|changelog"
    r"|changes|news|todo|faq|install|description|(gnu)?makefile"
)
TABLES = {"delimited", "jsonl", "parquet", "workbook"}
CONTAINERS = {"eml", "mbox", "zip", "tar"}
MBOX_START = re.compile(rb"From (.{0,320}\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [\w ]+ \d\d?:\d\d|- |\r?\n)")
_HEADERS = re.compile(rb"([!-9;-~]+:.*\n([ \t].*\n)*){3}")
_MAIL_HEADER = re.compile(rb"(?im)^(message-id|received|return-path|mime-version|from):")
# A Maildir's files, and those with no ending or a number for one, as mail programs keep theirs.
_MAY_BE_MAIL = re.compile(r"(^|[/\\])((cur|new)[/\\][^/\\]+|[^./\\]+(\.\d*)?)$")
_MAY_BE_GZIPPED = {"plain", "html", "delimited", "jsonl", "mbox", "tar"}
_KINDS: dict[str, Kind] = {"image": "image", "audio": "audio", "video": "video"}


def format_of(path: Path | str) -> str | None:
    name = str(path).lower()
    if (name.endswith(".ts") and is_broadcast(path)) or (name.endswith(".ogg") and has_frames(path)):
        return "video"
    if name.endswith((".tar.bz2", ".tar.xz")):
        return "tar"
    inner = name.removesuffix(".gz")
    found = by_extension = FORMATS.get(inner.rpartition(".")[2]) if "." in inner else None
    if not found and TEXT_NAMES.fullmatch(os.path.basename(inner)):
        found = "plain"
    if (not by_extension or name.rpartition(os.sep)[2][:9].isdecimal()) and _MAY_BE_MAIL.search(name):
        return mail_format(path) or found
    return found if inner == name or found in _MAY_BE_GZIPPED else None


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_broadcast(path: Path | str) -> bool:
    """.ts is TypeScript, or else MPEG's transport stream, whose packets of 188 bytes each begin with a G."""
    return first_bytes(path, 4 * 188)[::188] == b"GGGG"


def has_frames(path: Path | str) -> bool:
    """.ogg is sound, but older videos have it too. Each stream's header comes at the start."""
    return b"\x80theora" in first_bytes(path, 512)


def mail_format(path: Path | str) -> str | None:
    start = first_bytes(path, 4096)
    return (
        "mbox"
        if MBOX_START.match(start)
        else "eml"
        if _HEADERS.match(start) and _MAIL_HEADER.search(start)
        else None
    )


def first_bytes(path: Path | str, size: int) -> bytes:
    with suppress(OSError, ValueError):
        source: Any = path if isinstance(path, Member) else located(path)
        if isinstance(source, Member) or source.is_file():
            with source.open("rb") as file:
                return file.read(size)
    return b""


def kind_of(path: Path | str) -> Kind | None:
    found = format_of(path)
    return _KINDS.get(found, "text") if found else None
