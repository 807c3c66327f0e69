"""Writing a store's items and vectors for other programs."""

from pathlib import Path

import pyarrow as pa

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.saving import replacing, write_npy
from polyvec.store.manifest import Manifest
from polyvec.store.table import ROWS_AT_ONCE, SHOWN, Snapshot, all_of, literal, matrix


def export(
    snapshot: Snapshot, manifest: Manifest, output: Path, modality: str | None, only: str | None
) -> int:
    """Write the items, in the same order in both formats, and return their number."""
    if output.suffix.lower() not in (".npy", ".parquet"):
        raise UsageError(
            f"A store exports to .parquet or .npy, and its speech to .srt or .txt; not {output.name}."
        )
    spaces = [s for s in manifest.spaces if s.column in snapshot.sizes and modality in (None, s.modality)]
    if not spaces:
        raise PolyvecError(f"The store has no {f'{modality} ' if modality else ''}vectors to export.")
    # A model that the store has left keeps its full column name, so that its vectors stay apart.
    names = {
        s.column: f"{s.modality}_vector" if s.column in manifest.current.values() else s.column
        for s in spaces
    }
    where = all_of(f"space IN ({', '.join(map(literal, names))})", only)
    total = snapshot.dataset.count_rows(where)
    batches = snapshot.dataset.to_batches(
        [*SHOWN, *names], where, batch_size=ROWS_AT_ONCE, scan_in_order=True
    )

    if output.suffix.lower() == ".npy":
        if len(spaces) > 1:
            held = " and ".join(f"{space.modality} ({space.model})" for space in spaces)
            raise UsageError(
                f"A .npy file holds one space, and the store has {held}. Give --space, or use .parquet."
            )
        [space] = spaces
        write_npy(output, (total, space.dim), (matrix(pa.chunked_array([b[space.column]])) for b in batches))
        return total

    from pyarrow.parquet import ParquetWriter

    fields = [snapshot.dataset.schema.field(name) for name in SHOWN]
    schema = pa.schema([*fields, *(pa.field(name, pa.list_(pa.float32())) for name in names.values())])
    schema = schema.with_metadata({names[space.column]: space.model for space in spaces})
    with replacing(output) as scratch, ParquetWriter(scratch, schema) as writer:
        for batch in batches:
            writer.write_batch(batch.rename_columns(schema.names).cast(schema))
    return total
