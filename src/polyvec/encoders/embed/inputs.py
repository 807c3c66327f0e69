"""One row of numbers for each input, written as they come."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from polyvec.core.arrays import Vector
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError, or_raise
from polyvec.core.parallel import batches
from polyvec.core.progress import Progress
from polyvec.core.saving import replacing, write_npy
from polyvec.encoders.embed.result import Embedded
from polyvec.read.inputs import Inputs
from polyvec.read.text import well_formed

MOST_DENSE = 2**29  # numbers, from a model whose rows are sparse
COMPRESSED_AT_ONCE = 256  # rows


def embed_inputs(
    inputs: Inputs, output: Path, encoder: Any, name: str, compressor: Any, progress: Progress
) -> Embedded:
    form, result = output.suffix.lower(), Embedded(name, len(inputs.values), len(inputs.values))
    if encoder.sparse and form != ".npz" and result.rows * encoder.dim > MOST_DENSE:
        raise UsageError(
            f"{result.rows:,} rows of {encoder.dim:,} numbers, nearly all zero, would take "
            f"{result.rows * encoder.dim * 4 / 1e9:,.0f} GB. Write a sparse .npz instead."
        )

    def vectors() -> Iterator[Vector | UnreadableFile]:
        each = encoder.encode_each(inputs.values)
        for done, vector in enumerate(compressed(each, compressor) if compressor else each, 1):
            progress(done, result.rows)
            yield vector

    if form == ".parquet":
        write_parquet(output, inputs, vectors(), result, compressor)
        return result
    try:
        for path in inputs.values:  # what can be known before the slow work
            if isinstance(path, Path):
                encoder.check_file(path)
        if form == ".npz":
            from scipy.sparse import save_npz

            result.dim = encoder.dim
            with replacing(output) as scratch, scratch.open("wb") as file:
                save_npz(file, encoder.encode(inputs.values), compressed=False)
            return result
        rows = map(or_raise, vectors())
        first = next(rows)
        result.dim = len(first)
        write_npy(output, (result.rows, result.dim), chain([first], rows), first.dtype.type)
    except UnreadableFile as error:
        raise PolyvecError(
            f"{error} The rows of a {form} must line up; a .parquet takes a null instead."
        ) from error
    return result


def compressed(vectors: Iterable[Any], compressor: Any) -> Iterator[Any]:
    for batch in batches(vectors, lambda _: 1, COMPRESSED_AT_ONCE):
        codes = iter(compressor.compress([own for own in batch if not isinstance(own, UnreadableFile)]))
        yield from (own if isinstance(own, UnreadableFile) else next(codes) for own in batch)


def write_parquet(
    output: Path,
    inputs: Inputs,
    vectors: Iterable[Vector | UnreadableFile],
    result: Embedded,
    compressor: Any,
) -> None:
    import pyarrow as pa

    from polyvec.encoders.embed.parquet import vector_type, write_rows

    def rows() -> Iterator[dict[str, Any]]:
        for place, (value, vector) in enumerate(zip(inputs.values, vectors, strict=True)):
            row: dict[str, Any] = {"id": inputs.ids and inputs.ids[place], "input": well_formed(str(value))}
            if isinstance(vector, UnreadableFile):
                row["error"] = result.unreadable[str(value)] = vector.cause
            else:
                row["vector"], result.dim = vector, len(vector)
            yield row
        result.check_any()

    columns = {"id": pa.string()} if inputs.ids else {}
    columns |= {"input": pa.string(), "vector": vector_type(compressor), "error": pa.string()}
    write_rows(output, columns, {"vector": result.model + getattr(compressor, "mark", "")}, rows())
