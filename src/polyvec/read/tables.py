"""Table files as named columns and rows of cells."""

import datetime
import io
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from polyvec.read.delimited import delimited
from polyvec.read.formats import format_of
from polyvec.read.grid import Table, from_grid
from polyvec.read.text import read_text, well_formed

USUAL_NAMES = {"text", "file", "label", "id"}


def read_tables(path: Path, named: Iterable[str] = ()) -> list[Table]:
    """The file's table, or a workbook's sheets. `named` columns help to find the header."""
    known = USUAL_NAMES | {name.strip().casefold() for name in named}
    match format_of(path):
        case "delimited":
            tables = [delimited(read_text(path).replace("\0", ""), known)]
        case "jsonl":
            tables = [json_lines(path)]
        case "parquet":
            tables = [parquet(path)]
        case _:
            tables = list(workbook(path, known))
    return [table for table in tables if table.columns or table.problem]


def plain(cell: Any) -> Any:
    """A cell as a JSON value, written as its owner would write it."""
    if isinstance(cell, str):
        return well_formed(cell)
    if isinstance(cell, float):
        return None if not math.isfinite(cell) else int(cell) if cell.is_integer() else cell
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, list | tuple):
        return [plain(part) for part in cell]
    if isinstance(cell, dict):
        return {well_formed(str(name)): plain(part) for name, part in cell.items()}
    if cell is None or isinstance(cell, int):
        return cell
    return None if isinstance(cell, bytes) else str(cell)


def json_lines(path: Path) -> Table:
    text = read_text(path)
    broken: set[int] = set()

    def records() -> Iterator[dict[str, Any]]:
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if line.strip():
                try:
                    record = plain(json.loads(line))
                except json.JSONDecodeError:
                    broken.add(number)
                    continue
                yield record if isinstance(record, dict) else {"text": record}

    columns = list({name: None for record in records() for name in record})
    table = Table(columns, lambda: ([record.get(name) for name in columns] for record in records()))
    table.numbers = lambda: (n for n, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip())
    if broken:
        table.problem = f"line {min(broken)} is not JSON" + f", nor are {len(broken) - 1:,} more" * (
            len(broken) > 1
        )
    return table


def parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    def rows() -> Iterator[list[Any]]:
        with path.open("rb") as file:
            for batch in ParquetFile(file).iter_batches(4096):
                yield from map(plain, zip(*(column.to_pylist() for column in batch.columns), strict=True))

    with path.open("rb") as file:
        return Table(ParquetFile(file).schema_arrow.names, rows)


def workbook(path: Path, known: set[str]) -> Iterator[Table]:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for name in book.sheet_names:
        cells = plain(book.get_sheet_by_name(name, load_merged_cells=False).to_python())
        yield from_grid(cells.copy, known, name)
