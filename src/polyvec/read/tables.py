"""Table files as named columns and rows of cells."""

import datetime
import io
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from polyvec.read.apart import once_apart
from polyvec.read.delimited import delimited
from polyvec.read.formats import format_of
from polyvec.read.grid import Table, from_grid
from polyvec.read.room import ROW, Room
from polyvec.read.text import read_text, well_formed
from polyvec.read.workbooks import sheets_of

USUAL_NAMES = {"text", "file", "label", "id"}
ROWS_AT_ONCE = 4096


def read_tables(path: Path, named: Iterable[str] = ()) -> list[Table]:
    """The file's table, or a workbook's sheets. `named` columns help to find the header."""
    known = USUAL_NAMES | {name.strip().casefold() for name in named}
    match format_of(path):
        case "delimited":
            tables = [delimited(read_text(path).replace("\0", ""), known, Room(path))]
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
    text, room = read_text(path), Room(path)
    room.take(ROW * (lines := text.count("\n")))
    broken: set[int] = set()

    def records() -> Iterator[dict[str, Any]]:
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if line.strip():
                try:
                    record = plain(json.loads(line))
                except (ValueError, RecursionError):
                    broken.add(number)
                    continue
                yield record if isinstance(record, dict) else {"text": record}

    columns = list({name: None for record in records() for name in record})
    room.take_cells(lines, len(columns))
    table = Table(columns, lambda: ([record.get(name) for name in columns] for record in records()))
    table.numbers = lambda: (n for n, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip())
    table.unit = "line"
    if broken:
        table.problem = f"line {min(broken)} is not JSON" + f", nor are {len(broken) - 1:,} more" * (
            len(broken) > 1
        )
    return table


def parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile
    from pyarrow.types import is_dictionary

    with path.open("rb") as file:
        source, room = ParquetFile(file), Room(path)
        groups = list(map(source.metadata.row_group, range(source.num_row_groups)))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        room.take(ROW * source.metadata.num_rows + sum(own.num_values for own in chunks))
        # A long text that is stored once may stand in every row.
        longest = max((own.total_uncompressed_size for own in chunks), default=0)
        Room(path).take(longest)
        at_once = min(ROWS_AT_ONCE, room.left // (longest + 1) + 1)
        for batch in source.iter_batches(at_once):
            room.take(
                sum(
                    (own.dictionary_decode() if is_dictionary(own.type) else own).nbytes
                    for own in batch.columns
                )
            )

    def rows() -> Iterator[list[Any]]:
        with path.open("rb") as file:
            for batch in ParquetFile(file).iter_batches(ROWS_AT_ONCE):
                yield from map(plain, zip(*(column.to_pylist() for column in batch.columns), strict=True))

    return Table(source.schema_arrow.names, rows)


def workbook(path: Path, known: set[str]) -> Iterator[Table]:
    room = Room(path)
    for name, rows in once_apart(path, sheets_of).items():
        rows[:] = map(plain, rows)
        yield from_grid(rows.copy, known, room, name)
