"""Tables for spreadsheets and data frames."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UsageError
from polyvec.core.saving import replacing, write_npy

FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d.]+\Z))|[\t\r]")


def as_cell(value: Any) -> str | None:
    """Text that a spreadsheet will not run. Numbers with a sign stay as they are."""
    if value is None:
        return None
    return "'" * bool(FORMULA.match(str(value))) + as_string(value)


def as_string(value: Any) -> str:
    return str(value).encode(errors="replace").decode()


def write_table(
    path: Path, labels: Mapping[str, Sequence[Any]], names: Sequence[str], numbers: Matrix
) -> None:
    """Columns of labels, then a named column for each of `numbers`. A .npy gets only the numbers."""
    form = path.suffix.lower()
    if form == ".npy" and names:
        return write_npy(path, (len(numbers), len(names)), [numbers])
    if form not in (".csv", ".parquet"):
        raise UsageError(
            f"This table exports to .csv or .parquet{', or to .npy' * bool(names)}; not {path.name}."
        )
    import pyarrow as pa
    from pyarrow import csv, parquet

    spell = as_cell if form == ".csv" else as_string
    cells = {
        name: list(map(spell, values)) if any(isinstance(value, str) for value in values) else values
        for name, values in labels.items()
    }
    table = pa.table(cells | dict(zip(names, numbers.T, strict=True)))
    with replacing(path) as scratch, scratch.open("wb") as file:
        if form == ".parquet":
            return parquet.write_table(table, file)
        if not all(str(cell).isascii() for column in cells.values() for cell in column):
            file.write(b"\xef\xbb\xbf")  # without the mark, Excel garbles accents
        csv.write_csv(table, file, csv.WriteOptions(quoting_header="none"))
