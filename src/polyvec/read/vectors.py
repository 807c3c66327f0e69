"""Vectors from arrays, .npy and .parquet files, in blocks of bounded size."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.parallel import batches
from polyvec.core.progress import count, notice
from polyvec.read.blame import reading
from polyvec.read.rows import require

NUMBERS_AT_ONCE = 2**21
ROWS_AT_ONCE = 2048  # from Parquet


class VectorSource:
    def __init__(self, data: Any, column: str | None = None) -> None:
        self.rows: int | None = None
        self.model: str | None = None  # that made them, as `polyvec embed` notes in Parquet
        self.path = Path(data).expanduser() if isinstance(data, os.PathLike) else None
        self.column, self._data = column, data
        if self.path:
            with reading(self.path):
                self._open(self.path)
        elif isinstance(data, str | bytes) or not isinstance(data, Iterable):
            raise UsageError("Give an array of vectors, an iterable of them, or a pathlib.Path.")

    def _open(self, path: Path) -> None:
        if path.suffix.lower() == ".npy":
            self._data = as_matrix(np.load(path, mmap_mode="r"))
            self.rows = len(self._data)
            return
        if path.suffix.lower() != ".parquet":
            raise UnreadableFile(path, "it is not .npy or .parquet; make vectors with `polyvec embed`")
        import pyarrow.parquet as pq

        self._data = pq.ParquetFile(path, pre_buffer=False)
        schema, self.rows = self._data.schema_arrow, self._data.metadata.num_rows
        lists = [
            own.name for own in schema if re.match(r"\w*list<\w+: (half|float|double|u?int)", str(own.type))
        ]
        if self.column is None and len(lists) != 1:
            raise UsageError(
                f"give --vector-column, one of {', '.join(lists)}" if lists else "it has no vectors"
            )
        self.column = lists[require(lists, self.column or lists[0], "column of vectors")]
        self.model = (schema.metadata or {}).get(self.column.encode(), b"").decode() or None

    def raw_blocks(self) -> Iterator[tuple[np.ndarray, Any]]:
        """Blocks in their own number type, each with its batch of the table if there is one."""
        if self.path and self.column:
            with reading(self.path):
                for batch in self._data.iter_batches(ROWS_AT_ONCE):
                    vectors = batch[self.column].drop_null()
                    if len(vectors.value_lengths().unique()) > 1:
                        raise UsageError("its vectors differ in length")
                    yield (
                        vectors.flatten()
                        .to_numpy(zero_copy_only=False)
                        .reshape(len(vectors), -1 if len(vectors) else 0),
                        batch,
                    )
        elif self.path:  # mapped anew for each block, since pages that were read count as memory
            step = max(1, NUMBERS_AT_ONCE // self._data.shape[1])
            for start in range(0, len(self._data), step):
                yield np.array(np.load(self.path, mmap_mode="r")[start : start + step]), None
        elif hasattr(self._data, "shape"):
            yield from ((block, None) for block in blocks_of(as_matrix(self._data)))
        else:
            copies = (np.array(part, ndmin=2) for part in self._data)  # a stream may reuse its buffer
            for parts in batches(copies, np.size, NUMBERS_AT_ONCE):
                if len({part.shape[1:] for part in parts}) > 1:
                    raise UsageError("The vectors differ in length.")
                yield from ((block, None) for block in blocks_of(as_matrix(np.concatenate(parts))))

    def blocks(self) -> Iterator[Matrix]:
        """Finite float32 rows of one width. Nulls are passed over."""
        widths, rows = set(), 0
        for block, _ in self.raw_blocks():
            if len(block):
                widths.add(block.shape[1])
                if len(widths) > 1:
                    raise UsageError("The vectors differ in length.")
                rows += len(block)
                yield from blocks_of(block)
        if self.rows and rows < self.rows:
            notice(f"Passed over {count(self.rows - rows, 'row')} with no vector.")


def as_matrix(vectors: Any, width: int = 1) -> np.ndarray:
    try:
        matrix = np.asarray(list(vectors) if isinstance(vectors, Iterator) else vectors)
    except ValueError as error:
        raise UsageError("The vectors differ in length.") from error
    matrix = matrix.reshape(0, width) if matrix.shape == (0,) else matrix
    if matrix.ndim != 2 or matrix.dtype.kind not in "buif" or not matrix.shape[1]:
        raise UsageError(
            f"Vectors are the rows of a dense matrix of numbers, not {matrix.dtype} {matrix.shape}."
        )
    return matrix


def blocks_of(matrix: np.ndarray) -> Iterator[Matrix]:
    step = max(1, NUMBERS_AT_ONCE // matrix.shape[1])
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        if not -1e15 < float(block.min()) <= float(block.max()) < 1e15:
            raise PolyvecError("A vector holds a number that is not finite, or is beyond 1e15.")
        yield block.astype(np.float32, copy=False)
