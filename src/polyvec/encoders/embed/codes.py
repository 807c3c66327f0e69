"""A file of vectors to a compressor's codes, and back."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import Progress
from polyvec.core.saving import write_npy
from polyvec.encoders.compressor import CODES
from polyvec.encoders.embed.result import Embedded
from polyvec.read.vectors import VectorSource


def convert(
    source: Path, output: Path, compressor: Any, column: str | None, inverse: bool, progress: Progress
) -> Embedded:
    """Parquet keeps its other columns and its nulls."""
    vectors = VectorSource(source, column)
    if output.suffix.lower() == ".parquet" and not vectors.column:
        raise UsageError("The rows of a .npy have no names. Write them to a .npy.")
    if not vectors.rows:
        raise PolyvecError(f"There is nothing in {source}.")
    made_by = vectors.model and vectors.model.removesuffix(compressor.mark * inverse)
    if inverse and CODES in (made_by or ""):
        raise PolyvecError(
            f"The codes in {source} are another compressor's. Only that one can turn them back."
        )
    compressor.check_takes(len(compressor.mean_), made_by)
    result = Embedded("compressor", vectors.rows, dim=compressor.components_.shape[inverse])
    kind = np.float32 if inverse else np.uint8

    def blocks() -> Iterator[tuple[np.ndarray, Any]]:
        change = compressor.decompress if inverse else compressor.compress
        for block, batch in vectors.raw_blocks():
            if block.dtype == np.uint8 and not inverse and block.shape[1] == len(compressor.steps_):
                raise UsageError(f"{source} holds codes already. Give --inverse for their vectors.")
            result.rows += len(block if batch is None else batch)
            progress(result.rows, result.inputs)
            yield change(block) if len(block) else np.empty((0, result.dim), kind), batch

    def whole(block: np.ndarray, batch: Any) -> np.ndarray:
        if batch is not None and len(block) < len(batch):
            raise PolyvecError(f"Some rows of {source} have no vector, and those of a .npy must line up.")
        return block

    def table(block: np.ndarray, batch: Any) -> Any:
        import pyarrow as pa

        present = batch[vectors.column].is_valid().to_numpy(zero_copy_only=False)
        starts = pa.array(np.append(0, present.cumsum()) * result.dim, pa.int32())
        changed = pa.ListArray.from_arrays(starts, block.ravel(), mask=pa.array(~present))
        notes = (batch.schema.metadata or {}) | (
            {str(vectors.column).encode(): made_by + compressor.mark * (not inverse)} if made_by else {}
        )
        place = batch.schema.get_field_index(vectors.column)
        return pa.table(batch).set_column(place, vectors.column, changed).replace_schema_metadata(notes)

    if output.suffix.lower() == ".npy":
        write_npy(output, (result.inputs, result.dim), (whole(*pair) for pair in blocks()), kind)
    else:
        from polyvec.encoders.embed.parquet import write_tables

        write_tables(output, (table(*pair) for pair in blocks()))
    return result
