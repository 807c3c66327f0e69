"""CSV and TSV text as a table."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from polyvec.read.grid import SAMPLE_ROWS, TITLE_ROWS, Rows, Table, filled, from_grid, names_a_column
from polyvec.read.room import ROW, Room
from polyvec.read.text import MOST_BYTES

SEPARATORS = "\t;,|"  # on a tie, the first wins: a comma is the likeliest to be part of a cell


def delimited(text: str, known: set[str], room: Room) -> Table:
    csv.field_size_limit(MOST_BYTES)
    room.take(ROW * text.count("\n"))

    def lines() -> io.StringIO:
        return io.StringIO(text, newline="")

    def records(separator: str, source: Any = None, **options: Any) -> Iterator[list[str]]:
        return csv.reader(source or lines(), delimiter=separator, **options)

    samples = {
        separator: list(islice(filter(filled, records(separator)), SAMPLE_ROWS)) for separator in SEPARATORS
    }
    separator = max(SEPARATORS, key=lambda separator: regularity(samples[separator]))
    if not samples[separator]:
        return Table([], list)
    one_column = is_one_column(samples[separator], known)
    options = {"skipinitialspace": not one_column}

    widths: list[int] = []
    try:
        widths.extend(len(row) for row in records(separator, strict=True, **options) if row)
        sound = True
    except csv.Error:
        sound = False

    def line_by_line() -> Iterator[list[str]]:
        # Tab-separated files are often written with no quoting, and then a quote mark is only text.
        quoting = csv.QUOTE_NONE if separator == "\t" or one_column else csv.QUOTE_MINIMAL
        return (
            next(records(separator, [line.rstrip("\r\n")], quoting=quoting, **options), [])
            for line in lines()
        )

    grid: Rows = lambda: records(separator, **options)  # noqa: E731
    problem = None
    if not sound or (separator == "\t" and '"' in text):
        line_widths = [len(row) for row in line_by_line() if row]
        if (one_column and not sound) or (len(set(line_widths)) == 1 and len(line_widths) > len(widths)):
            grid = line_by_line  # every line is a whole row, so no cell spans lines
        elif not sound:
            grid = lambda: islice(filter(None, records(separator, **options)), len(widths))  # noqa: E731
            problem = f"a quote mark is out of place after row {len(widths)}"
    table = from_grid(
        (lambda: ([separator.join(row)] for row in grid())) if one_column else grid, known, room
    )
    table.problem = problem
    return table


def regularity(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest number of cells above one."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def is_one_column(rows: list[list[str]], known: set[str]) -> bool:
    """Tell a lone header over prose, whose commas are text, from a title over a table."""
    first, *others = rows
    if len(first) > 1 or any(len(row) > 1 and names_a_column(row, known) for row in others[:TITLE_ROWS]):
        return False
    spaced = sum(cell.startswith(" ") for row in others for cell in row[1:2])
    return names_a_column(first, known) or 2 * spaced >= len(others) or regularity(others) < 0.6
