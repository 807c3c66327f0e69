"""Tables for spreadsheets and data frames."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polyvec.core.arrays import Matrix
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.saving import replacing, write_npy

SHEETS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
EXCEL_ROWS, EXCEL_TEXT = 2**20, 2**15 - 1
FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d .,]+(?:[eE][-+]?\d+)?%?\Z))|[\t\r]")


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
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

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
        arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(quoting_header="none"))


def check_sheet(path: Path) -> str:
    if (form := path.suffix.lower()) not in SHEETS:
        raise UsageError(f"The output must end in one of {', '.join(SHEETS)}.")
    return form


def write_sheet(path: Path, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """A table of any JSON values. A spreadsheet runs none of its text, and a workbook keeps 007 as it is."""
    form = check_sheet(path)
    cells = [
        [json.dumps(own, ensure_ascii=False) if isinstance(own, list | dict) else own for own in row]
        for row in rows
    ]
    with replacing(path) as scratch:
        if form == ".xlsx":
            write_workbook(scratch, [names, *cells])
        elif form == ".jsonl":
            scratch.write_text("".join(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows))
        elif form == ".parquet":
            import pyarrow as pa
            from pyarrow import parquet

            columns = [uniform([row[place] for row in cells]) for place in range(len(names))]
            parquet.write_table(pa.table(columns, names=list(names)), scratch)
        else:
            scratch.write_bytes(as_csv([names, *cells], "\t" if form == ".tsv" else ","))


def as_csv(rows: Sequence[Sequence[Any]], separator: str = ",") -> bytes:
    lines = ([as_cell(own) if isinstance(own, str) else own for own in row] for row in rows)
    csv.writer(text := io.StringIO(newline=""), delimiter=separator).writerows(lines)
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def uniform(cells: list[Any]) -> list[Any]:
    kinds = set(map(type, cells)) - {type(None)}
    return (
        cells
        if kinds <= {int, float} or kinds == {bool}
        else [None if own is None else as_string(own) for own in cells]
    )


def write_workbook(path: Path, rows: Sequence[Sequence[Any]]) -> None:
    from xlsxwriter import Workbook

    if len(rows) > EXCEL_ROWS or any(
        isinstance(own, str) and len(own) > EXCEL_TEXT for row in rows for own in row
    ):
        raise PolyvecError(
            f"A workbook holds {EXCEL_ROWS:,} rows and {EXCEL_TEXT:,} characters a cell. Write a .csv."
        )
    with Workbook(path, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            for place, own in enumerate(row):
                own = None if own == "" else own
                is_text = isinstance(own, str) or (
                    isinstance(own, int) and abs(own) >= 10**15
                )  # Excel has 15 digits
                write = sheet.write_string if is_text else sheet.write
                write(number, place, as_string(own) if is_text else own, None if number else bold)
