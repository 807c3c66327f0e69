"""The user's labels. They lie beside the table, so that nothing which `index` does can touch them."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from polyvec.core.errors import PolyvecError
from polyvec.core.places import is_remote

NAME = "labels.sqlite"
TABLE = "CREATE TABLE IF NOT EXISTS labels (content TEXT PRIMARY KEY, home TEXT, place TEXT, label TEXT)"


class Label(NamedTuple):
    content: str  # which a move does not change
    home: str | None  # which an edit does not change; None for what is known only by its position
    place: dict[str, Any]  # where it was last seen
    label: str


class LabelBook:
    def __init__(self, store: Path) -> None:
        self._store = store

    @property
    def path(self) -> Path:
        return self._store / NAME

    def read(self) -> list[Label]:
        if not self.path.exists():
            return []
        with self._opened() as book:
            rows = book.execute("SELECT * FROM labels ORDER BY rowid").fetchall()
        return [Label(content, home, json.loads(place), label) for content, home, place, label in rows]

    def write(self, labels: Collection[Label], instead_of: Collection[str] = ()) -> None:
        """In one step, which is on the disk when it returns. `instead_of` are contents."""
        if labels or instead_of:
            with self._opened() as book:
                book.executemany("DELETE FROM labels WHERE content = ?", ([own] for own in instead_of))
                rows = (own._replace(place=json.dumps(own.place)) for own in labels)  # type: ignore[arg-type]
                book.executemany("REPLACE INTO labels VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with connected(self.path) as book, book:
                book.execute(TABLE)
                yield book
        except sqlite3.Error as error:
            raise PolyvecError(f"Cannot use the labels in {self.path}: {error}.") from error


@contextmanager
def connected(path: Any) -> Iterator[sqlite3.Connection]:
    """A book in a bucket is changed in memory, and put back only if nobody has replaced it meanwhile."""
    with closing(sqlite3.connect(":memory:" if is_remote(path) else path, timeout=30)) as book:
        if tag := path.stat().tag if is_remote(path) and path.exists() else "":
            book.deserialize(path.read_bytes())
        yield book
        if is_remote(path) and book.total_changes:
            path.put(book.serialize(), instead_of=tag)
