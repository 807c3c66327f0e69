"""Committing whole files, often enough that an interrupted run loses little."""

import time
from collections.abc import Container
from typing import Any

from polyvec.read.formats import kind_of
from polyvec.store.record import Record
from polyvec.store.table import ROWS_AT_ONCE, Row, Table, record_json, stored_path

COMMIT_SECONDS = 5


class Writer:
    """Takes the rows of one file after another. A file's old rows go in the commit that adds its new ones."""

    def __init__(self, table: Table, stored: Container[str]) -> None:
        self._table, self._stored = table, stored
        self._finished: list[Row] = []
        self._finished_paths: list[str] = []
        self._finished_staged: list[Any] = []
        self._open: list[Row] = []  # of the file being read
        self._open_staged: list[Any] = []
        self._committed_at = time.monotonic()

    def add(self, record: Record, row: Row) -> None:
        if len(self._open) >= 4 * ROWS_AT_ONCE:  # a huge file waits on the disk, not in memory
            self._open_staged += self._table.stage(self._open)
            self._open = []
        record.items += 1
        if row["space"] not in record.spaces:
            record.spaces.append(row["space"])
        self._open.append(row | place_of(record, row.get("kind")))

    def finish(self, record: Record) -> None:
        rows = self._open or [place_of(record)]
        rows[-1]["record"] = record_json(record)
        if self._open_staged:
            self._finished_staged += self._open_staged + self._table.stage(rows)
        else:
            self._finished += rows
        self._finished_paths.append(record.path)
        self._open, self._open_staged = [], []

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at > COMMIT_SECONDS or len(self._finished) >= 4 * ROWS_AT_ONCE:
            self.commit()

    def commit(self) -> None:
        if self._finished_paths:
            staged = self._finished_staged + (self._table.stage(self._finished) if self._finished else [])
            self._table.commit(staged, [path for path in self._finished_paths if path in self._stored])
            self._finished, self._finished_paths, self._finished_staged = [], [], []
            self._committed_at = time.monotonic()


def place_of(record: Record, kind: str | None = None) -> Row:
    return {"path": stored_path(record.path), "kind": kind or kind_of(record.path)}
