"""The store's Lance table: one row for each item, one vector column for each space."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyvec.core.errors import PolyvecError
from polyvec.core.parallel import batches
from polyvec.core.places import is_remote
from polyvec.core.saving import sync
from polyvec.store.record import Record
from polyvec.store.versions import FAILURES, address_of, check_interruption, manifests_of, number_of, torn

Row: TypeAlias = dict[str, Any]  # by column, but with the one vector under "vector"

NAME = "items.lance"
SCHEMA = pa.schema(
    {
        "path": pa.string(),
        "kind": pa.string(),
        "match": pa.string(),  # null in the one row of a file that gave no item
        "id": pa.string(),
        "row": pa.int64(),
        "page": pa.int32(),
        "start_char": pa.int64(),
        "end_char": pa.int64(),
        "start_seconds": pa.float64(),
        "end_seconds": pa.float64(),
        "text": pa.string(),
        "fields": pa.string(),  # JSON
        "member": pa.string(),
        "date": pa.string(),
        "quoted": pa.bool_(),  # true or null
        "tags": pa.string(),  # the fields, for filters
        "keywords": pa.string(),  # the text, with its row's id and fields
        "space": pa.string(),  # the column that holds this row's vector
        "record": pa.string(),  # JSON, in a file's last row, so that it commits with the file's items
    }
)
SHOWN = [name for name in SCHEMA.names if name not in ("tags", "keywords", "space", "record")]
OWNER = ["path", "member", "row"]  # what the rows of one hit share
ROWS_AT_ONCE = 4096

# Python holds the bytes of a name that is not UTF-8 as lone surrogates, which Arrow refuses.
_ESCAPES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_UNESCAPES = {private: surrogate for surrogate, private in _ESCAPES.items()}


def stored_path(path: str) -> str:
    return path if path.isascii() else path.translate(_ESCAPES)


def real_path(stored: str) -> str:
    return stored if stored.isascii() else stored.translate(_UNESCAPES)


def literal(text: str) -> str:
    return "'" + stored_path(text).replace("'", "''") + "'"


def all_of(*conditions: str | None) -> str:
    return " AND ".join(filter(None, conditions))


def at_or_under(path: str) -> str:
    folder = path.rstrip(os.sep)
    first, beyond = literal(folder + os.sep), literal(folder + chr(ord(os.sep) + 1))
    return f"(path = {literal(path)} OR (path >= {first} AND path < {beyond}))"


def matrix(column: pa.ChunkedArray) -> np.ndarray:
    """A vector column's rows that are not null, as they are stored."""
    return column.combine_chunks().flatten().to_numpy().reshape(-1, column.type.list_size)


class Snapshot:
    """One version of the table. It does not see later commits."""

    def __init__(self, dataset: lance.LanceDataset) -> None:
        self.dataset = dataset
        self._editions: dict[str, str | None] | None = None

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The number of vectors in each space that has any."""
        counts = pc.value_counts(self.dataset.to_table(["space"])["space"].drop_null())
        return {entry["values"]: entry["counts"] for entry in counts.to_pylist()}

    @cached_property
    def names(self) -> str:
        """Those of its files and members, case-folded, in one text that is quick to look through."""
        rows = self.dataset.to_table(["path", "member"])
        distinct = (own for column in rows.columns for own in column.unique().drop_null().to_pylist())
        return "\n".join(map(os.path.basename, distinct)).casefold()

    def records(self, where: str = "true") -> dict[str, Record]:
        found = {}
        for batch in self.dataset.to_batches(["record"], f"record IS NOT NULL AND ({where})"):
            for text in batch["record"].to_pylist():
                record = Record(**json.loads(text))
                found[record.path] = record
        return found

    def scan(self, columns: list[str], where: str | None, **more: Any) -> Iterator[pa.RecordBatch]:
        """In the store's order. Left to itself, Lance reads gigabytes ahead."""
        more = {"batch_size": ROWS_AT_ONCE, "batch_readahead": 2, "io_buffer_size": 2**26} | more
        return self.dataset.to_batches(columns, where, scan_in_order=True, fragment_readahead=1, **more)

    def take(self, rows: Sequence[int], columns: list[str]) -> Any:
        """By their ids. A filter on those, which is Lance's public way, takes three times as long."""
        return self.dataset._take_rows(list(rows), ["_rowid", *columns])

    def shown(self, rows: Sequence[int]) -> dict[int, Row]:
        """What hits are made of, by row id."""
        found = self.take(rows, SHOWN).to_pylist() if rows else ()
        return {own.pop("_rowid"): own | {"key": self.key(*map(own.get, OWNER))} for own in found}

    def key(self, path: str, member: str | None, row: int | None) -> str:
        """A part's key changes with its file, so that an old one never names a neighbour that moved up."""
        if (member or row) and self._editions is None:
            self.digests("`row` IS NOT NULL OR member IS NOT NULL")
        edition = (self._editions or {}).get(path) if member or row else None
        return hashlib.blake2b(repr((path, member, row, edition)).encode(), digest_size=8).hexdigest()

    def digests(self, where: str = "true") -> dict[str, str | None]:
        """By stored path. Keys are then made without the table, which a writer may clear away."""
        self._editions = {stored_path(path): own.digest for path, own in self.records(where).items()}
        return self._editions

    def rows_of(self, paths: Sequence[str]) -> Iterator[Row]:
        """The items of each path in turn."""
        wanted, places, start = pa.array({stored_path(path) for path in paths}), defaultdict(list), 0
        for batch in self.dataset.to_batches(["path", "match"], scan_in_order=True):
            found = pc.indices_nonzero(pc.and_(pc.is_in(batch["path"], wanted), batch["match"].is_valid()))
            for place, path in zip(found.to_pylist(), batch["path"].take(found).to_pylist(), strict=True):
                places[path].append(start + place)
            start += len(batch)
        ordered = (place for path in paths for place in places[stored_path(path)])
        for batch in batches(ordered, lambda _: 1, ROWS_AT_ONCE):
            taken = self.dataset.take(batch)
            vectors = {column: iter(matrix(taken[column])) for column in taken["space"].unique().to_pylist()}
            for row in taken.select(SCHEMA.names).to_pylist():
                yield row | {"vector": next(vectors[row["space"]]), "record": None}


class Table:
    def __init__(self, store: Path) -> None:
        self.path = store / NAME
        self.check_lock: Callable[[], None] = lambda: None
        self._latest: Snapshot | None = None
        self._newest = ""
        self._synced: set[Path] = set()

    def create(self) -> None:
        lance.write_dataset(SCHEMA.empty_table(), **address_of(self.path), data_storage_version="2.2")

    def newest(self) -> Snapshot | None:
        """The newest whole version, whoever committed it. None before the first."""
        while manifests := manifests_of(self.path):
            try:
                # By the file's name and time, since a store that was made anew counts its versions from one.
                newest = f"{manifests[0].name} {manifests[0].stat().st_mtime_ns}"
                if self._latest is None or newest != self._newest:
                    # No process that saw the table before a power cut is left after it.
                    broken = [] if self._latest else torn(self.path)
                    if not (whole := [own for own in manifests if own not in broken]):
                        return None
                    self._latest, self._newest = Snapshot(self._open(number_of(whole[0]))), newest
                return self._latest
            except FAILURES as error:
                check_interruption(error)
                if manifests_of(self.path) == manifests:  # otherwise a writer has just cleared it away
                    raise self.failure(error) from error
        return None

    def latest(self) -> Snapshot:
        if (snapshot := self.newest()) is None:
            raise PolyvecError(f"The store {self.path.parent} holds nothing yet. Run `polyvec index FOLDER`.")
        return snapshot

    def failure(self, error: Exception) -> PolyvecError:
        """What to tell the user of an error of Lance's."""
        store, told = self.path.parent, re.sub(r",? (location: )?/\S+\.rs:\d+:\d+", "", str(error))
        if found := re.search(r"\(os error (\d+)\)", told):
            told = os.strerror(int(found[1]))
        elif not is_remote(store) and not getattr(error, "errno", None):
            return PolyvecError(
                f"The store {store} is damaged ({told}). Restore it, or index into a new one."
            )
        return PolyvecError(
            f"Cannot use the store {store}: {told.rstrip('.')}. What it has committed is safe; "
            "remove the cause, and run the command again."
        )

    def editable(self) -> lance.LanceDataset:
        """A handle of its own, for the Lance calls that move a handle to the version they make."""
        self.check_lock()
        return self._open()

    def _open(self, version: int | None = None) -> lance.LanceDataset:
        return lance.dataset(**address_of(self.path), version=version)

    def sync(self) -> None:
        """Wait until its files are on the disk, which Lance never does."""
        if not is_remote(self.path):
            files = {self.path, *self.path.rglob("*")}
            for path in files:
                if path not in self._synced or path.is_dir():
                    sync(path)
            self._synced = files

    def add_space(self, column: str, dim: int) -> None:
        if column not in self.latest().dataset.schema.names:
            self.editable().add_columns(pa.field(column, pa.list_(pa.float16(), dim)))

    def stage(self, rows: Sequence[Row]) -> list[Any]:
        """Write rows to disk. They stay invisible until `commit` is given the result."""
        schema = (dataset := self.latest().dataset).schema
        columns = []
        for field in schema:
            if field.name in SCHEMA.names:
                columns.append(pa.array([row.get(field.name) for row in rows], field.type))
                continue
            mine = np.array([row.get("space") == field.name for row in rows])
            vectors = np.zeros((len(rows), field.type.list_size), np.float16)
            if mine.any():
                vectors[mine] = [row["vector"] for row in rows if row.get("space") == field.name]
            columns.append(
                pa.FixedSizeListArray.from_arrays(vectors.ravel(), type=field.type, mask=pa.array(~mine))
            )
        options = address_of(self.path).get("storage_options")
        return lance.fragment.write_fragments(
            pa.table(columns, schema=schema), dataset, storage_options=options
        )

    def commit(self, staged: Iterable[Any] = (), removed: Collection[str] = ()) -> None:
        """Remove every row of some paths and add the staged rows, in one step."""
        dataset = self.latest().dataset
        emptied, thinned = [], []
        if removed:
            condition = f"path IN ({', '.join(map(literal, removed))})"
            addresses = (
                dataset.scanner([], condition, with_row_address=True).to_table()["_rowaddr"].to_numpy()
            )
            for number in np.unique(addresses >> 32).tolist():
                if (left := dataset.get_fragment(number).delete(condition)) is None:
                    emptied.append(number)
                else:
                    thinned.append(left)
        change = lance.LanceOperation.Update(emptied, thinned, list(staged))
        self.sync()
        self.check_lock()
        lance.LanceDataset.commit(dataset, change, read_version=dataset.version)


def record_json(record: Record) -> str:
    return json.dumps(asdict(record))
