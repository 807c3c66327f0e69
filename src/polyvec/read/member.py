"""A file inside another, held in memory, which readers take for a path."""

import io
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any, cast


class Member:
    def __init__(self, name: str, data: bytes) -> None:
        self._path, self._data = PurePosixPath(name), data
        self.name, self.suffix = self._path.name, self._path.suffix

    def __str__(self) -> str:
        return str(self._path)

    def open(self, mode: str = "rb") -> io.BytesIO:
        return io.BytesIO(self._data)

    def stat(self) -> Any:
        return SimpleNamespace(st_size=len(self._data))


def in_memory(name: str, data: bytes) -> Path:
    return cast(Path, Member(name, data))
