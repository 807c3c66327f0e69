"""The files in zip and tar archives, one at a time and never on the disk."""

import io
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from polyvec.core.errors import UnreadableFile
from polyvec.read.text import well_formed

UTF8_NAMES, ENCRYPTED = 0x800, 0x1  # flags of a zip entry
SIP = 128  # bytes, which bzip2 can unpack to 200 MB


class Entry(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes]  # gives no more than that, and only until the next entry is asked for
    is_inline: bool = False  # shown inside a message's text, as a logo is

    @classmethod
    def of(cls, name: str, data: bytes, is_inline: bool = False) -> "Entry":
        return cls(name, len(data), partial(bytes, data), is_inline)


def zip_entries(path: Path) -> Iterator[Entry]:
    def read(own: zipfile.ZipInfo) -> bytes:
        if own.flag_bits & ENCRYPTED:
            raise UnreadableFile(path, "it needs a password")
        with archive.open(own) as file:
            if own.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                return file.read(own.file_size)
            # Of bzip2 and LZMA, zipfile unpacks all that it takes in, whatever size the entry claims.
            file.MIN_READ_SIZE = SIP  # type: ignore[attr-defined]
            shutil.copyfileobj(file, held := io.BytesIO(), SIP)
            return held.getvalue()

    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        for own in archive.infolist():
            name = own.filename
            with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so
                name = name if own.flag_bits & UTF8_NAMES else name.encode("cp437").decode()
            if not own.is_dir():
                yield Entry(name.replace("\\", "/"), own.file_size, partial(read, own))


def tar_entries(path: Path) -> Iterator[Entry]:
    archive: Any
    with path.open("rb") as file, tarfile.open(fileobj=file) as archive:
        for own in archive:
            if own.isfile():
                yield Entry(well_formed(own.name).removeprefix("./"), own.size, archive.extractfile(own).read)
        archive.fileobj.seek(archive.offset)  # tarfile takes any bad header for the end, which is zeros
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise UnreadableFile(path, "it is damaged or cut short")
