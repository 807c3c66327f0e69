"""The work behind `polyvec embed`: one row of vectors for each input, written as they come."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from polyvec.core.arrays import Vector
from polyvec.core.catalogue import DEFAULTS
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.parallel import batches
from polyvec.core.progress import Progress, silent
from polyvec.core.saving import replacing, write_npy
from polyvec.encoders.base import or_raise
from polyvec.encoders.load import load
from polyvec.read.columns import InputColumns
from polyvec.read.files import MODALITIES, modalities_in
from polyvec.read.formats import kind_of
from polyvec.read.inputs import Inputs, read_inputs
from polyvec.read.text import well_formed

NUMBERS_AT_ONCE = 2**21
MOST_DENSE = 2**29  # numbers, from a model whose rows are sparse


@dataclass
class Embedded:
    model: str
    rows: int
    dim: int
    unreadable: dict[str, str] = field(default_factory=dict)  # path to cause


def embed(
    source: Path,
    output: Path,
    model: str | None,
    columns: InputColumns,
    compute: Compute,
    progress: Progress = silent,
) -> Embedded:
    """Without a model, take the default for the commonest kind of input."""
    form = output.suffix.lower()
    encoder = load(model, **compute.get_params()) if model and form in (".npy", ".parquet", ".npz") else None
    if form not in (".npy", ".parquet") and not (encoder and encoder.sparse):
        raise UsageError(
            f"The output must be a .npy or .parquet file, or .npz for counts; not {output.name}."
        )
    inputs = read_inputs(source, columns, prefer_files=encoder is not None and encoder.takes != {"text"})
    files = [value for value in inputs.values if isinstance(value, Path)]
    if output.exists() and any(path.exists() and path.samefile(output) for path in (source, *files)):
        raise PolyvecError(f"{output} is one of the inputs. Choose another name for the output.")
    if encoder is None:
        kinds = Counter(MODALITIES[kind][0] for path in files if (kind := kind_of(path)))
        encoder = load(DEFAULTS[max(kinds, key=kinds.__getitem__, default="text")], **compute.get_params())

    def vectors() -> Iterator[Vector | UnreadableFile]:
        for done, vector in enumerate(encoder.encode_each(inputs.values), 1):
            progress(done, len(inputs.values))
            yield vector

    result = Embedded(encoder.files.name if hasattr(encoder, "files") else str(model), len(inputs.values), 0)
    if encoder.sparse and form != ".npz" and result.rows * encoder.dim > MOST_DENSE:
        raise UsageError(
            f"{result.rows:,} rows of {encoder.dim:,} numbers, nearly all zero, would take "
            f"{result.rows * encoder.dim * 4 / 1e9:,.0f} GB. Write a sparse .npz instead."
        )
    if form == ".parquet":
        write_parquet(output, inputs, vectors(), result)
        return result
    try:
        for path in files:  # what can be known before the slow work
            modalities_in(path, encoder.takes)
        if form == ".npz":
            from scipy.sparse import save_npz

            result.dim = encoder.dim
            with replacing(output) as scratch, scratch.open("wb") as file:
                save_npz(file, encoder.encode(inputs.values), compressed=False)
            return result
        rows = map(or_raise, vectors())
        first = next(rows)
        result.dim = len(first)
        write_npy(output, (result.rows, result.dim), chain([first], rows))
    except UnreadableFile as error:
        raise PolyvecError(
            f"{error} The rows of a {form} must line up; a .parquet takes a null instead."
        ) from error
    return result


def write_parquet(
    output: Path, inputs: Inputs, vectors: Iterable[Vector | UnreadableFile], result: Embedded
) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def rows() -> Iterator[dict[str, Any]]:
        for place, (value, vector) in enumerate(zip(inputs.values, vectors, strict=True)):
            row: dict[str, Any] = {"id": inputs.ids and inputs.ids[place], "input": well_formed(str(value))}
            if isinstance(vector, UnreadableFile):
                row["error"] = result.unreadable[str(value)] = vector.cause
            else:
                row["vector"], result.dim = vector, len(vector)
            yield row

    columns = {"id": pa.string()} if inputs.ids else {}
    columns |= {"input": pa.string(), "vector": pa.list_(pa.float32()), "error": pa.string()}
    schema = pa.schema(columns, metadata={"vector": result.model})
    with replacing(output) as scratch, ParquetWriter(scratch, schema) as writer:
        for batch in batches(rows(), lambda _: max(result.dim, 256), NUMBERS_AT_ONCE):
            writer.write_table(pa.Table.from_pylist(batch, schema))
        if not result.dim:
            path, cause = next(iter(result.unreadable.items()))
            raise PolyvecError(f"No input could be read. The first, {path}: {cause}.")
