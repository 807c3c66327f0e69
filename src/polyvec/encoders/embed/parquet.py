"""Writing rows with vectors to Parquet as they come."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from polyvec.core.parallel import batches
from polyvec.core.saving import replacing

NUMBERS_AT_ONCE = 2**19


def vector_type(compressed: Any) -> Any:
    return pa.list_(pa.uint8() if compressed else pa.float32())


def write_rows(
    output: Path, columns: dict[str, Any], models: dict[str, str], rows: Iterable[dict[str, Any]]
) -> None:
    """Stream rows to Parquet. `models` says which model made each column of vectors."""

    def size(row: dict[str, Any]) -> int:
        return 100 + sum(value.size for value in row.values() if isinstance(value, np.ndarray))

    schema = pa.schema(columns, metadata=models)
    write_tables(
        output, (pa.Table.from_pylist(batch, schema) for batch in batches(rows, size, NUMBERS_AT_ONCE))
    )


def write_tables(output: Path, tables: Iterator[Any]) -> None:
    first = next(tables)
    # A dictionary makes bytes take one byte each, and floats more than their four.
    plain = {own.name for own in first.schema if own.type == vector_type(False)}
    coded = [
        own.name + ".list.element" * pa.types.is_list(own.type)
        for own in first.schema
        if own.name not in plain
    ]
    with (
        replacing(output) as scratch,
        pq.ParquetWriter(scratch, first.schema, use_dictionary=coded) as writer,
    ):
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
