"""The parts of a document that is a zip file, within bounds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from polyvec.core.errors import UnreadableFile
from polyvec.read.room import Room
from polyvec.read.text import check_size

MOST_TAGS = 10**7  # in one part, whose tree takes some hundred bytes for each


class Package(ZipFile):
    def __init__(self, file: IO[bytes], path: Path) -> None:
        super().__init__(file)
        self._path, self._room, self._taken = path, Room(path), 0

    def read(self, name: str | ZipInfo, pwd: bytes | None = None) -> bytes:
        """A part counts each time it is read, since a book can list one chapter over and over."""
        part = self.getinfo(name) if isinstance(name, str) else name
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile unpacks others with no bound
            raise UnreadableFile(self._path, "it is compressed in a way that its format does not allow")
        self._room.take(part.file_size)
        self._taken += part.file_size
        check_size(self._path, self._taken)
        with self.open(part, pwd=pwd) as file:
            data = file.read(part.file_size)
        if data.count(b"<") > MOST_TAGS:
            raise UnreadableFile(self._path, f"it has over {MOST_TAGS:,} tags in one part; split it")
        return data

    def xml(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(name))


@contextmanager
def unzipped(path: Path) -> Iterator[Package]:
    with path.open("rb") as file, Package(file, path) as archive:
        yield archive
