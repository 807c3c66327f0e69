"""Table files as named columns and rows of cells."""

import csv
import datetime
import io
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile
from polyvec.read.formats import format_of
from polyvec.read.text import MOST_BYTES, read_text, well_formed

NUMBER = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,\s']*([eE][-+]?\d+)?\s?[%$€£)]?")
USUAL_NAMES = {"text", "file", "label", "id"}
SAMPLE_ROWS = 200
TITLE_ROWS = 10


@dataclass
class Table:
    columns: list[str]
    rows: Callable[[], Iterable[Sequence[Any]]]  # can be called again; a cell is a JSON value
    sheet: str | None = None


def read_tables(path: Path, named: Iterable[str] = ()) -> list[Table]:
    """The file's table, or a workbook's sheets. `named` columns help to find the header."""
    known = USUAL_NAMES | {name.strip().casefold() for name in named}
    match format_of(path):
        case "delimited":
            tables = [delimited(path, known)]
        case "jsonl":
            tables = [json_lines(path)]
        case "parquet":
            tables = [parquet(path)]
        case _:
            tables = list(workbook(path, known))
    return [table for table in tables if table.columns]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(row: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in row)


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


def from_grid(
    grid: Callable[[], Iterable[Sequence[Any]]], known: set[str], sheet: str | None = None
) -> Table:
    """Find the header in rows of cells: below any title, and absent if the first row is data."""
    top = list(islice(filter(filled, grid()), SAMPLE_ROWS))
    if not top:
        return Table([], list)
    start = header_place(top, known)
    names = ["" if is_blank(cell) else str(cell).strip() for cell in top[start]]
    if known.isdisjoint(name.casefold() for name in names) and is_data(names):
        names = []
    else:
        start += 1
    names += [""] * (max(len(row) for row in grid()) - len(names))
    columns = [name or f"column {number}" for number, name in enumerate(names, 1)]
    columns = [f"{name} {n + 1}" if name in columns[:n] else name for n, name in enumerate(columns)]

    def rows() -> Iterator[list[Any]]:
        for row in islice(filter(filled, grid()), start, None):
            yield [*row, *[None] * (len(columns) - len(row))]

    return Table(columns, rows, sheet)


def header_place(top: list[Sequence[Any]], known: set[str]) -> int:
    """The first row with a known column name under narrower ones; else the first about as wide as most."""
    widths = [filled(row) for row in top]
    for place, row in enumerate(top[:TITLE_ROWS]):
        if widths[place] > max(widths[:place], default=0) and any(
            str(c).strip().casefold() in known for c in row
        ):
            return place
    usual = Counter(reversed(widths)).most_common(1)[0][0]
    least = usual if usual <= 2 else usual - 1 if usual <= 4 else usual // 2 + 1  # some columns have no name
    return next(place for place, width in enumerate(widths) if width >= least)


def is_data(names: list[str]) -> bool:
    """A header neither starts with a number nor holds a sentence that ends with a full stop."""
    return bool(NUMBER.fullmatch(names[0])) or any(
        len(name.split()) > 3 and name[-1] in ".!" for name in names
    )


def delimited(path: Path, known: set[str]) -> Table:
    import clevercsv

    text = read_text(path)
    csv.field_size_limit(MOST_BYTES)
    lines = [line for line in text[:100_000].splitlines()[:SAMPLE_ROWS] if line.strip()]
    if not lines:
        return Table([], list)
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=list(",;\t|"))
    separator = (dialect and dialect.delimiter) or ","
    one_column = lines[0].strip(' "').casefold() in known

    def parse(quoting: Any) -> Iterator[list[str]]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, quoting=quoting, strict=True)
        for row in reader:
            yield [separator.join(row)] if one_column else row

    # Tab-separated files are often written with no quoting, and then a quote mark is only text.
    may_be_unquoted = separator == "\t" or one_column
    quoting: Any = csv.QUOTE_MINIMAL
    widths: list[int] = []
    try:
        widths.extend(len(row) for row in parse(quoting) if row)
    except csv.Error as error:
        if not may_be_unquoted:
            raise UnreadableFile(path, f"a quote mark is out of place after row {len(widths)}") from error
        quoting = csv.QUOTE_NONE
    if separator == "\t" and '"' in text:
        unquoted = [len(row) for row in parse(csv.QUOTE_NONE) if row]
        if len(unquoted) > len(widths) and min(unquoted) == max(unquoted) > 1:
            quoting = csv.QUOTE_NONE
    return from_grid(lambda: parse(quoting), known)


def json_lines(path: Path) -> Table:
    text = read_text(path)

    def records() -> Iterator[dict[str, Any]]:
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if line.strip():
                try:
                    record = plain(json.loads(line))
                except json.JSONDecodeError as error:
                    raise UnreadableFile(path, f"line {number} is not JSON ({error.msg})") from error
                yield record if isinstance(record, dict) else {"text": record}

    columns = list({name: None for record in records() for name in record})
    return Table(columns, lambda: ([record.get(name) for name in columns] for record in records()))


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
