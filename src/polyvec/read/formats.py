"""Which files can be read, by extension."""

import os
from contextlib import suppress
from pathlib import Path

from polyvec.read.item import Kind

_EXTENSIONS = {
    "plain": "txt text md markdown rst adoc org tex bib log json yaml yml toml xml "
    "py js ts java c h cpp hpp cs go rs rb php swift kt r sql sh css",
    "html": "html htm xhtml",
    "pdf": "pdf",
    "docx": "docx",
    "delimited": "csv tsv tab",
    "jsonl": "jsonl ndjson",
    "parquet": "parquet",
    "workbook": "xlsx xlsm xls xlsb ods",
    "image": "jpg jpeg jpe jfif png apng webp gif tif tiff heic heif avif bmp",
    "audio": "wav mp3 flac ogg oga opus m4a m4b aac wma aif aiff caf amr mka",
    "video": "mp4 m4v mov mkv webm avi wmv flv mpg mpeg mts m2ts 3gp ogv",
}
FORMATS = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
TABLES = {"delimited", "jsonl", "parquet", "workbook"}
_MAY_BE_GZIPPED = {"plain", "html", "delimited", "jsonl"}
_KINDS: dict[str, Kind] = {"image": "image", "audio": "audio", "video": "video"}


def format_of(path: Path | str) -> str | None:
    name = str(path).lower()
    if name.endswith(".ts") and is_broadcast(path):
        return "video"
    inner = name.removesuffix(".gz")
    found = FORMATS.get(inner.rpartition(".")[2])
    return found if inner == name or found in _MAY_BE_GZIPPED else None


def is_broadcast(path: Path | str) -> bool:
    """.ts is TypeScript, or else MPEG's transport stream, whose packets of 188 bytes each begin with a G."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(4 * 188)[::188] == b"GGGG"
    return False


def kind_of(path: Path | str) -> Kind | None:
    found = format_of(path)
    return _KINDS.get(found, "text") if found else None
