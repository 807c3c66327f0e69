"""One result of a search."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from polyvec.read.item import Kind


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

    def to_json(self) -> dict[str, Any]:
        """The attributes that apply, as JSON values."""
        return {name: value for name, value in asdict(self).items() if value is not None} | {
            "path": str(self.path)
        }
