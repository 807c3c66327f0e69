"""One vector for each file or table row of a store: the mean of its passages, frames or stretches."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyvec.core.arrays import Matrix, objects, unit
from polyvec.store.table import OWNER, ROWS_AT_ONCE, Snapshot, all_of, literal, matrix, real_path

Batches: TypeAlias = Iterator[tuple[np.ndarray, pa.RecordBatch]]

OPENING = 2000  # characters kept of each
PLACE = ["path", "member", "row", "kind", "id"]
MATCHES = {
    "text": "match = 'text'",
    "picture": "match = 'picture' AND kind != 'text'",
    "sound": "match = 'sound' AND kind = 'audio'",
}


class Places(Sequence[dict[str, Any]]):
    """Each one's path, kind, key, and any member, row and id. A dictionary is made when it is asked for."""

    def __init__(self, columns: np.ndarray, key: Callable[..., str]) -> None:
        self._columns, self._key = columns, key  # (n, PLACE)

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, at: Any) -> Any:
        return self._place(*self._columns[at].tolist())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self._place, *self._columns.T)

    def take(self, chosen: Any) -> "Places":
        return Places(self._columns[chosen], self._key)

    def _place(self, path: str, member: str | None, row: int | None, kind: str, id: str | None) -> Any:
        place: dict[str, Any] = {"path": real_path(path), "kind": kind, "key": self._key(path, member, row)}
        if member:
            place["member"] = member
        if row:
            place["row"] = row
        if id:
            place["id"] = id
        return place


@dataclass
class Wholes:
    modality: str
    places: Places
    texts: list[str]
    dates: list[str | None]
    digests: list[str | None]  # equal for exact copies, whatever the model
    vectors: Matrix

    def take(self, chosen: list[int]) -> "Wholes":
        """`chosen` is in rising order."""
        if len(chosen) == len(self.places):
            return self
        lists: list[Any] = [self.texts, self.dates, self.digests]
        texts, dates, digests = ([own[at] for at in chosen] for own in lists)
        return Wholes(self.modality, self.places.take(chosen), texts, dates, digests, self.vectors[chosen])


def wholes_of(snapshot: Snapshot, current: dict[str, str], where: str | None) -> list[Wholes]:
    """A video counts by its frames, and a recording by its sound."""
    digests, found = snapshot.digests(), []
    for modality, column in current.items():
        if column not in snapshot.sizes:
            continue
        condition = all_of(f"space = {literal(column)}", MATCHES[modality], where)
        owners, firsts = owners_of(snapshot.dataset.to_table([*PLACE, "date"], condition, scan_in_order=True))
        if not len(owners):
            continue
        places = np.stack([values_of(firsts[name]) for name in PLACE], 1)
        paths, members, rows = places.T[:3]
        is_part = members.astype(bool) | rows.astype(bool)
        vectors = np.zeros((len(places), snapshot.dataset.schema.field(column).type.list_size), np.float32)
        batches = averaged(owned(snapshot, [column, "text"], condition, owners), vectors)
        texts, wordings = texts_of(batches, is_part, np.bincount(owners))
        contents = [
            wording or ((digest := digests.get(path)) and digest + (member or ""))
            for wording, path, member in zip(wordings, paths, members, strict=True)
        ]
        dates = values_of(firsts["date"]).tolist()
        found.append(Wholes(modality, Places(places, snapshot.key), texts, dates, contents, vectors))
    return found


def owners_of(rows: pa.Table) -> tuple[np.ndarray, pa.Table]:
    """For each row the number of its whole, counted as they come; and the first row of each."""
    codes = np.zeros(len(rows), np.int64)
    for name in OWNER:
        own = rows[name].combine_chunks().dictionary_encode("encode")
        combined = pa.array(codes * len(own.dictionary) + own.indices.to_numpy())
        codes = combined.dictionary_encode().indices.to_numpy().astype(np.int64)
    return codes, rows.filter(np.diff(np.maximum.accumulate(codes), prepend=-1) > 0)


def values_of(column: pa.ChunkedArray) -> np.ndarray:
    """Equal values are one Python object."""
    coded = column.combine_chunks().dictionary_encode("encode")
    return objects(coded.dictionary.to_pylist())[coded.indices.to_numpy()]


def owned(snapshot: Snapshot, columns: list[str], condition: str, owners: np.ndarray) -> Batches:
    """Each batch of rows, after the numbers of their wholes."""
    first = 0
    for batch in snapshot.scan(columns, condition):
        yield owners[first : (first := first + len(batch))], batch


def texts_of(batches: Batches, is_part: np.ndarray, sizes: np.ndarray) -> tuple[list[str], list[str | None]]:
    """Each whole's opening, and for a member or table row with text, a hash of all of that."""
    texts, wordings = [""] * len(sizes), list[str | None]([None]) * len(sizes)
    left, unfinished = sizes.tolist(), dict[int, Any]()
    for owners, batch in batches:
        parts, passages = is_part[owners].tolist(), batch["text"].fill_null("").to_pylist()
        for owner, part, text in zip(owners.tolist(), parts, passages, strict=True):
            if len(texts[owner]) < OPENING:
                texts[owner] = f"{texts[owner]}{text} "[:OPENING]
            left[owner] -= 1
            wording = unfinished.pop(owner, None)
            if part and text:  # without spaces, since models cut passages at different ones
                wording = wording or hashlib.sha256()
                wording.update("".join(text.split()).encode())
            if wording and left[owner]:
                unfinished[owner] = wording
            elif wording:
                wordings[owner] = wording.hexdigest()
    return texts, wordings


def averaged(batches: Batches, sums: Matrix) -> Batches:
    """Pass them on, and leave in `sums` means of length one. A passage weighs as much as it is long."""
    for owners, batch in batches:
        lengths = pc.utf8_length(batch["text"]).fill_null(1).to_numpy().clip(1).astype(np.float32)
        vectors = matrix(pa.chunked_array([batch[0]])).astype(np.float32)
        steps = np.diff(owners, prepend=-1)
        if (steps > 0).all():  # as in a table of short rows
            sums[owners] += lengths[:, None] * vectors
        else:
            for start, end in pairwise([*np.flatnonzero(steps).tolist(), len(owners)]):
                sums[owners[start]] += lengths[start:end] @ vectors[start:end]
        yield owners, batch
    for first in range(0, len(sums), ROWS_AT_ONCE):  # in place, since they are most of the memory
        sums[first : first + ROWS_AT_ONCE] = unit(sums[first : first + ROWS_AT_ONCE])
