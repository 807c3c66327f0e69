"""What the store remembers about a file."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Any

from polyvec.core.places import located
from polyvec.read.formats import CONTAINERS, TABLES, format_of

READERS = 4  # raise this when a reader starts to give other items, and files are read again


@dataclass(slots=True)
class Record:
    path: str
    stamp: list[int] | None  # None if the file is to be tried again, changed or not
    columns: dict[str, Any] | None = None  # how its tables were read
    inode: int = 0
    digest: str | None = None
    readers: int = READERS
    items: int = 0
    spaces: list[str] = field(default_factory=list)
    problem: str | None = None  # a line for each
    options: dict[str, Any] = field(default_factory=dict)  # that its reading depended on
    english: float = 0.0  # characters
    foreign: float = 0.0

    @property
    def size(self) -> int | None:
        return self.stamp[0] if self.stamp else None

    @property
    def content(self) -> tuple[Any, ...]:
        """Files for which this is equal give equal items."""
        form = format_of(self.path)
        return self.digest, self.readers, form, repr(self.columns) if form in TABLES | CONTAINERS else None


def stamp_of(status: os.stat_result) -> list[int]:
    """The change time catches an edit that keeps the size and restores the modification time."""
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def status_now(path: str) -> os.stat_result | None:
    try:
        return located(path).stat()
    except OSError:
        return None


def digest_of(path: str) -> str | None:
    try:
        with located(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None  # the reader meets the same error, and reports it
