"""Tables for spreadsheets and data frames."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any

from polyvec.core.arrays import Matrix
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.saving import replacing, write_npy

SHEETS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
EXCEL_ROWS, EXCEL_TEXT = 2**20, 2**15 - 1
EXCEL_FIRST_DAY = "1900-03-01"  # it has no earlier year, and counts a 29 February in this one
CLOCK = re.compile(r"\d\d:\d\d:\d\d(?:\.\d{3}0*)?")
DAY = re.compile(rf"\d{{4}}-\d\d-\d\d([T ](?:{CLOCK.pattern}|\d\d:\d\d))?")  # Excel has no time zones
TIME_STYLES = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d .,]+(?:[eE][-+]?\d+)?%?\Z))|[\t\r]")


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run. Numbers with a sign stay as they are."""
    return "'" * bool(FORMULA.match(text)) + as_string(text)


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
    with replacing(path) as scratch:
        if form == ".parquet":
            write_parquet(scratch, [*labels, *names], [*map(uniform, labels.values()), *numbers.T])
        else:
            with scratch.open("wb") as file:
                rows = list(zip(*labels.values(), strict=True)) or [()] * len(numbers)
                write_csv(file, [[*labels, *names], *rows], ",", chain([()], numbers))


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
            columns = [uniform([row[place] for row in cells]) for place in range(len(names))]
            write_parquet(scratch, names, columns)
        else:
            scratch.write_bytes(as_csv([names, *cells], "\t" if form == ".tsv" else ","))


def as_csv(rows: Sequence[Sequence[Any]], separator: str = ",") -> bytes:
    write_csv(file := io.BytesIO(), rows, separator, repeat(()))
    return file.getvalue()


def write_csv(
    file: IO[bytes], rows: Sequence[Sequence[Any]], separator: str, numbers: Iterable[Iterable[Any]]
) -> None:
    """Each row goes on with a row of `numbers`, which may be too many to hold as text."""
    is_ascii = all(own.isascii() for row in rows for own in row if isinstance(own, str))
    encoding = "ascii" if is_ascii else "utf-8-sig"  # without the mark, Excel garbles accents
    csv.writer(codecs.getwriter(encoding)(file), delimiter=separator).writerows(
        [*(as_cell(own) if isinstance(own, str) else own for own in row), *more]
        for row, more in zip(rows, numbers, strict=False)
    )


def write_parquet(path: Path, names: Sequence[str], columns: Sequence[Any]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    with path.open("wb") as file:
        parquet.write_table(pa.table(columns, names=list(names)), file)


def uniform(cells: Sequence[Any]) -> Sequence[Any]:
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
    widths: dict[int, int] = {}  # a date in too narrow a column shows as ####
    with Workbook(path, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        styles = {kind: book.add_format({"num_format": shown}) for kind, shown in TIME_STYLES.items()}
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            for place, own in enumerate(row):
                if number and isinstance(own, str) and (moment := as_moment(own)) is not None:
                    sheet.write_datetime(number, place, moment, styles[type(moment)])
                    widths[place] = max(widths.get(place, 0), len(own) + 2)
                    continue
                own = None if own == "" else own
                is_text = isinstance(own, str) or (
                    isinstance(own, int) and abs(own) >= 10**15
                )  # Excel has 15 digits
                write = sheet.write_string if is_text else sheet.write
                write(number, place, as_string(own) if is_text else own, None if number else bold)
        for place, width in widths.items():
            sheet.set_column(place, place, width)


def as_moment(text: str) -> date | time | None:
    """A date or time in ISO's form, as the readers give them, if Excel can hold it."""
    with suppress(ValueError):
        if CLOCK.fullmatch(text):
            return time.fromisoformat(text)
        if (found := DAY.fullmatch(text)) and text >= EXCEL_FIRST_DAY:
            return (datetime if found[1] else date).fromisoformat(text)
    return None
