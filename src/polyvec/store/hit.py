"""One result of a search."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from polyvec.core.places import located
from polyvec.core.sheets import write_sheet
from polyvec.read.item import INSIDE, Kind
from polyvec.store.table import real_path

COLUMNS = (
    *("query", "rank", "score", "path", "member", "kind", "match", "id", "page", "date", "quoted"),
    *("start_char", "end_char", "start_seconds", "end_seconds", "text"),
)


@dataclass(frozen=True)
class Hit:
    query: str
    rank: int  # from 1
    score: float  # from 0 to 1, comparable across kinds
    path: Path
    kind: Kind
    match: Literal["text", "picture", "speech", "sound"]
    id: str | None = None  # of a table's row
    page: int | None = None  # from 1
    start_char: int | None = None
    end_char: int | None = None
    start_seconds: float | None = None
    end_seconds: float | None = None
    text: str | None = None
    fields: dict[str, Any] | None = None
    member: str | None = None  # inside mail or an archive, as "message 12 > report.pdf"
    date: str | None = None
    quoted: bool | None = None  # true for what a reply quotes
    row: int | None = None  # of a table, from 1
    key: str = ""  # of its file, member or table row, for `Store.get`

    @classmethod
    def of(cls, query: str, rank: int, score: float, row: dict[str, Any]) -> "Hit":
        shown: dict[str, Any] = row | {
            "path": path_of(row["path"]),
            "fields": json.loads(row["fields"]) if row["fields"] else None,
        }
        return cls(query, rank, score, **shown)

    @property
    def parent(self) -> str | None:
        """The mail or archive that a member lies in."""
        return self.member and INSIDE.join([str(self.path), *self.member.split(INSIDE)[:-1]])

    def to_json(self) -> dict[str, Any]:
        """The attributes that apply, as JSON values."""
        told = vars(self) | {"path": str(self.path), "parent": self.parent, "key": None}
        return {name: value for name, value in told.items() if value is not None}


@lru_cache(1024)
def path_of(stored: str) -> Path:
    """Making a path takes longer than the rest of a hit, and many hits share one."""
    return located(real_path(stored))


def write_hits(path: Path, hits: Sequence[Hit]) -> None:
    """A row for each, with a column for each of their fields."""
    records = [own.to_json() for own in hits]
    names = [own for own in COLUMNS if own in COLUMNS[:4] or any(own in one for one in records)]
    fields = list({name: None for own in hits for name in own.fields or ()})
    rows = [
        [*map(record.get, names), *(joined((own.fields or {}).get(name)) for name in fields)]
        for own, record in zip(hits, records, strict=True)
    ]
    write_sheet(path, [*names, *(f"field {own}" if own in names else own for own in fields)], rows)


def joined(value: Any) -> Any:
    return "; ".join(map(str, value)) if isinstance(value, list) else value
