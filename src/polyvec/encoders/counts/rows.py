"""Sparse rows as three plain arrays, so that counting needs no SciPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np


class Rows(NamedTuple):
    starts: np.ndarray  # row n is `starts[n] : starts[n + 1]` of the others
    columns: np.ndarray  # int32, rising within a row
    values: np.ndarray  # float32

    @classmethod
    def tally(cls, rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> Self:
        """How often each (row, column) occurs. NumPy sorts plain numbers with vector instructions."""
        bits = width.bit_length()
        kind: Any = np.int32 if height << bits < 2**31 else np.int64
        keys = rows.astype(kind, copy=False) << bits | columns
        keys.sort()
        is_edge = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        edges = np.flatnonzero(is_edge)
        keys = keys[edges[:-1]]
        starts = keys.searchsorted(np.arange(height + 1, dtype=kind) << bits)
        counts = (edges[1:] - edges[:-1]).astype(np.float32)
        return cls(starts, (keys & (1 << bits) - 1).astype(np.int32, copy=False), counts)

    @classmethod
    def stack(cls, parts: list[Self]) -> Self:
        """One under the other. The list is emptied as it is copied, so the rows are never held twice."""
        starts = np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)]), dtype=np.int64)
        whole, end = cls(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)), starts[-1]
        while parts:
            part = parts.pop()
            place = slice(end - len(part.values), end)
            whole.columns[place], whole.values[place], end = part.columns, part.values, place.start
        return whole

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.sizes)

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """For each row, the sum of its own values or of others that line up with them."""
        padded = np.append(self.values if values is None else values, np.float32(0))
        return np.add.reduceat(padded, self.starts[:-1], dtype=np.float64) * (self.sizes > 0)

    def where(self, kept: np.ndarray) -> Self:
        """The same rows, with only some of their values."""
        places = np.flatnonzero(kept)
        return type(self)(places.searchsorted(self.starts), self.columns[places], self.values[places])

    def renumbered(self, columns: np.ndarray, in_order: bool) -> Self:
        """Move each column to its new place, or drop it for -1. `in_order` promises that none overtakes."""
        moved = self._replace(columns=columns.take(self.columns))
        if not (kept := moved.columns >= 0).all():
            moved = moved.where(kept)
        if in_order:
            return moved
        order = (moved.owners.astype(np.int64) << 32 | moved.columns).argsort()
        return type(self)(moved.starts, moved.columns[order], moved.values[order])

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        sizes = self.sizes[rows]
        starts = np.concatenate([[0], sizes.cumsum()])
        places = np.repeat(self.starts[:-1][rows] - starts[:-1], sizes) + np.arange(starts[-1])
        return type(self)(starts, self.columns[places], self.values[places])

    def to_scipy(self, width: int) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        return csr_array((self.values, self.columns, starts), (self.height, width))
