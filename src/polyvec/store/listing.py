"""A store's files, members and table rows, without a search: the newest, or by their keys."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from polyvec.store.hit import Hit
from polyvec.store.table import OWNER, Snapshot, all_of

_listing = threading.Lock()  # a page asks for many thumbnails at once


def beginnings(snapshot: Snapshot, where: str | None = None) -> Any:
    """Each one's place, first row and date."""
    condition = all_of("match IS NOT NULL", where)
    rows = snapshot.dataset.to_table([*OWNER, "date"], condition, with_row_id=True)
    return rows.group_by(OWNER, use_threads=False).aggregate([("_rowid", "min"), ("date", "max")])


def newest(snapshot: Snapshot, where: str | None, k: int) -> list[Hit]:
    order = [("date_max", "descending"), ("_rowid_min", "ascending")]
    return hits_at(snapshot, beginnings(snapshot, where).sort_by(order)["_rowid_min"][:k].to_pylist())


def by_keys(snapshot: Snapshot, keys: Sequence[str]) -> list[Hit]:
    with _listing:
        rows = rows_by_key(snapshot)
    return hits_at(snapshot, [rows[key] for key in keys if key in rows])


@lru_cache(1)
def rows_by_key(snapshot: Snapshot) -> dict[str, int]:
    table = beginnings(snapshot)
    columns = (table[name].to_pylist() for name in (*OWNER, "_rowid_min"))
    return {snapshot.key(*place): own for *place, own in zip(*columns, strict=True)}


def hits_at(snapshot: Snapshot, ids: list[int]) -> list[Hit]:
    rows = snapshot.shown(ids)
    return [Hit.of("", rank, 1.0, rows[own]) for rank, own in enumerate(ids, 1)]
