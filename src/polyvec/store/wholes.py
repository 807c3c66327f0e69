"""One vector for each file or table row of a store: the mean of its passages, frames or stretches."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from polyvec.core.arrays import Matrix, unit
from polyvec.store.table import OWNER, ROWS_AT_ONCE, Snapshot, all_of, literal, matrix, real_path

OPENING = 2000  # characters kept of each


@dataclass
class Wholes:
    modality: str
    places: list[dict[str, Any]] = field(default_factory=list)  # path, kind, key, and any member, row and id
    texts: list[str] = field(default_factory=list)
    dates: list[str | None] = field(default_factory=list)
    digests: list[str | None] = field(default_factory=list)  # equal for exact copies, whatever the model
    vectors: Matrix = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    def take(self, chosen: list[int]) -> "Wholes":
        """`chosen` is in rising order."""
        if len(chosen) == len(self.places):
            return self
        lists = (self.places, self.texts, self.dates, self.digests)
        parts: Any = ([own[at] for at in chosen] for own in lists)
        return replace(Wholes(self.modality, *parts), vectors=self.vectors[chosen])


def wholes_of(snapshot: Snapshot, current: dict[str, str], where: str | None) -> list[Wholes]:
    """A video counts by its frames, and a recording by its sound."""
    records, found = snapshot.records(), []
    matches = {
        "text": "match = 'text'",
        "picture": "match = 'picture' AND kind != 'text'",
        "sound": "match = 'sound' AND kind = 'audio'",
    }
    for modality, column in current.items():
        if column not in snapshot.sizes:
            continue
        condition = all_of(f"space = {literal(column)}", matches[modality], where)
        wholes, numbers = Wholes(modality), defaultdict[Any, int]()
        numbers.default_factory = numbers.__len__
        sums: list[np.ndarray] = []
        names = ["path", "member", "kind", "id", "row", "text", "date"]
        wordings: dict[int, Any] = defaultdict(hashlib.sha256)
        for batch in snapshot.dataset.to_batches(
            [*names, column], condition, batch_size=ROWS_AT_ONCE, scan_in_order=True
        ):
            vectors = matrix(pa.chunked_array([batch[column]])).astype(np.float32)
            for row, vector in zip(batch.select(names).to_pylist(), vectors, strict=True):
                number, text, path = (
                    numbers[row["path"], row["member"], row["row"]],
                    row["text"] or "",
                    real_path(row["path"]),
                )
                is_file = row["row"] is None and not row["member"]
                if number == len(sums):
                    sums.append(np.zeros_like(vector))
                    wholes.places.append(
                        {"path": path, "kind": row["kind"], "key": snapshot.key(*map(row.get, OWNER))}
                        | {name: row[name] for name in ("member", "row", "id") if row[name]}
                    )
                    wholes.texts.append("")
                    wholes.dates.append(row["date"])
                    digest = getattr(records.get(path), "digest", None)
                    wholes.digests.append(digest and digest + (row["member"] or ""))
                sums[number] += vector * (len(text) or 1)
                wholes.texts[number] += f"{text} "[: max(0, OPENING - len(wholes.texts[number]))]
                if text and not is_file:  # without spaces, since models cut passages at different ones
                    wordings[number].update("".join(text.split()).encode())
        for number, wording in wordings.items():
            wholes.digests[number] = wording.hexdigest()
        if sums:
            wholes.vectors = unit(np.array(sums))
            found.append(wholes)
    return found
