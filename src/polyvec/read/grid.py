"""Rows of cells, as a spreadsheet or CSV file holds them, to a table with named columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, TypeAlias

from polyvec.read.room import Room

Rows: TypeAlias = Callable[[], Iterable[Sequence[Any]]]  # can be called again; a cell is a JSON value

NUMBER_OR_DATE = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,\s'/:T-]*([eE][-+]?\d+)?\s?[%$€£)Z]?")
SAMPLE_ROWS = 200
TITLE_ROWS = 10


@dataclass
class Table:
    columns: list[str]
    rows: Rows
    sheet: str | None = None
    empty_rows: int = 0  # that were passed over between the others
    problem: str | None = None  # why some rows could not be read
    numbers: Callable[[], Iterable[int]] = lambda: count(1)  # each row's line, or its row in a sheet


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(row: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in row)


def from_grid(grid: Rows, known: set[str], room: Room, sheet: str | None = None) -> Table:
    """Find the header: below any title, and absent if the first row is data. `known` are likely names."""
    top = [
        ["" if is_blank(c) else str(c).strip() for c in row]
        for row in islice(filter(filled, grid()), SAMPLE_ROWS)
    ]
    if not top:
        return Table([], list)
    start = header_place(top, known)
    names = [] if is_data(top[start]) else top[start]
    start += bool(names)

    width = seen = gap = empty_rows = 0
    for row in grid():
        # A separator at the end of each line makes no column.
        width = next((end for end in range(len(row), width, -1) if not is_blank(row[end - 1])), width)
        if filled(row):
            seen, gap, empty_rows = seen + 1, 0, empty_rows + gap * (seen >= start)
        else:
            gap += 1
    room.take_cells(seen, width)
    columns = [name or f"column {number}" for number, name in enumerate([*names, *[""] * width][:width], 1)]
    firsts: dict[str, int] = {}
    columns = [
        f"{name} {n + 1}" if firsts.setdefault(name, n) < n else name for n, name in enumerate(columns)
    ]

    def rows() -> Iterator[list[Any]]:
        for row in islice(filter(filled, grid()), start, None):
            yield [*row[:width], *[None] * (width - len(row))]

    def numbers() -> Iterator[int]:
        line, seen = 1, 0
        for row in grid():
            if filled(row) and (seen := seen + 1) > start:
                yield line
            line += 1 + (sum(cell.count("\n") for cell in row) if sheet is None else 0)

    return Table(columns, rows, sheet, empty_rows, numbers=numbers)


def header_place(top: list[list[str]], known: set[str]) -> int:
    """The first row with a known column name under narrower ones; else the first about as wide as most."""
    # pandas leaves the first column without a name.
    widths = [filled(row) + (not row[0] and filled(row) == len(row) - 1) for row in top]
    for place, row in enumerate(top[:TITLE_ROWS]):
        if widths[place] > max(widths[:place], default=0) and names_a_column(row, known):
            return place
    usual = Counter(reversed(widths)).most_common(1)[0][0]
    least = usual if usual <= 2 else usual - 1 if usual <= 4 else usual // 2 + 1  # some columns have no name
    return next(place for place, width in enumerate(widths) if width >= least)


def names_a_column(row: list[str], known: set[str]) -> bool:
    return not is_data(row) and any(cell.strip().casefold() in known for cell in row)


def is_data(row: list[str]) -> bool:
    """A header neither starts with a number or date, nor is made mostly of sentences."""
    sentences = sum(len(cell.split()) > 3 and cell[-1] in ".!" for cell in row)
    return bool(NUMBER_OR_DATE.fullmatch(row[0])) or 2 * sentences >= filled(row)
