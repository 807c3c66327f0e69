"""Writing vectors in the formats that other programs read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import notice
from polyvec.core.saving import replacing, write_npy
from polyvec.read.text import well_formed

ROWS_AT_ONCE = 8192


def write_vectors(path: Path, names: Sequence[Any], vectors: Matrix, heading: str) -> int:
    form = path.suffix.lower()
    if form == ".npy":
        write_npy(path, (len(vectors), vectors.shape[1]), [vectors])
    elif form == ".parquet":
        import pyarrow.parquet as pq

        with replacing(path) as scratch:
            pq.write_table(table(names, vectors, heading), scratch)
    elif form in (".vec", ".txt", ".bin"):
        words = without_spaces(names)
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(b"%d %d\n" % vectors.shape)
            rows = (
                (row.astype("<f4").tobytes() for row in vectors) if form == ".bin" else decimal_rows(vectors)
            )
            file.writelines(b"%b %b\n" % pair for pair in zip(words, rows, strict=True))
    else:
        raise UsageError(f"Vectors export to .vec, .txt, .bin, .npy or .parquet, not {path.name}.")
    return len(vectors)


def table(names: Sequence[Any], vectors: Matrix, heading: str) -> Any:
    import pyarrow as pa

    keys = (
        names if all(isinstance(name, int) for name in names) else [well_formed(str(name)) for name in names]
    )
    return pa.table(
        {heading: keys, "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}
    )


def decimal_rows(vectors: Matrix) -> Iterator[bytes]:
    """Each number with the fewest digits that read back as the same float32."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for block in np.array_split(vectors, len(vectors) // ROWS_AT_ONCE + 1):
        rows = pa.FixedSizeListArray.from_arrays(pa.array(block.ravel()).cast(pa.string()), block.shape[1])
        yield from pc.binary_join(rows.cast(pa.list_(pa.string())), " ").cast(pa.binary()).to_pylist()


def without_spaces(names: Sequence[Any]) -> list[bytes]:
    """word2vec's formats end a word at the first space."""
    spelled = [str(name).encode(errors="replace") for name in names]
    words = [b"_".join(word.split()) or b"_" for word in spelled]
    if len(set(words)) < len(words):
        raise PolyvecError("Two names would be written alike in this format. Export to .parquet instead.")
    if changed := sum(word != before for word, before in zip(words, spelled, strict=True)):
        notice(f"Wrote underscores for the spaces in {changed:,} names; .parquet keeps them.")
    return words
