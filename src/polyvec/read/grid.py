"""Rows of cells, as a spreadsheet or CSV file holds them, to a table with named columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, islice
from typing import Any, TypeAlias

from polyvec.read.dates import MISSING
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
    unit: str = "row"  # what those numbers count

    def where(self, kept: Sequence[bool]) -> "Table":
        return replace(
            self, rows=lambda: compress(self.rows(), kept), numbers=lambda: compress(self.numbers(), kept)
        )

    def places(self) -> list[str]:
        """Where a person finds each row in the file."""
        return [f"{self.unit} {number}" for number, _ in zip(self.numbers(), self.rows(), strict=False)]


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

    return Table(columns, rows, sheet, empty_rows, numbers=numbers, unit="line" if sheet is None else "row")


def header_place(top: list[list[str]], known: set[str]) -> int:
    """The first row with a known column name under narrower ones; else the first about as wide as most."""
    # pandas leaves the first column without a name.
    widths = [filled(row) + (not row[0] and filled(row) == len(row) - 1) for row in top]
    for place, row in enumerate(top[:TITLE_ROWS]):
        if widths[place] > max(widths[:place], default=0) and names_a_column(row, known):
            return place
    usual = Counter(reversed(widths)).most_common(1)[0][0]
    least = usual if usual <= 2 else usual - 1 if usual <= 4 else usual // 2 + 1  # some columns have no name
    first = next(place for place, width in enumerate(widths) if width >= least)
    fuller = (place for place in range(first + 1, min(TITLE_ROWS, len(top))) if widths[place] > widths[first])
    return next((place for place in fuller if is_header_under_notes(top, first, place)), first)


def is_header_under_notes(top: list[list[str]], first: int, place: int) -> bool:
    """Whether columns of numbers or dates begin only below the row at `place`, which names them all."""
    names, below = top[place], top[place + 1 : place + 1 + TITLE_ROWS]
    if any(NUMBER_OR_DATE.fullmatch(cell) for row in top[first : place + 1] for cell in row):
        return False
    typed = [
        name
        for at, name in enumerate(names)
        if 2 * sum(bool(NUMBER_OR_DATE.fullmatch(cell)) for row in below for cell in row[at : at + 1])
        > len(below)
    ]
    # Right under a header, one word among numbers is likelier a remark than a name.
    is_enough = len({*typed}) >= (2 if place == first + 1 else 1)
    return is_enough and not is_data(names) and not any(name.casefold() in MISSING for name in typed)


def names_a_column(row: list[str], known: set[str]) -> bool:
    return not is_data(row) and any(cell.strip().casefold() in known for cell in row)


def is_data(row: list[str]) -> bool:
    """A header neither starts with a number or date, nor is made mostly of sentences."""
    sentences = sum(len(cell.split()) > 3 and cell[-1] in ".!" for cell in row)
    return bool(NUMBER_OR_DATE.fullmatch(row[0])) or 2 * sentences >= filled(row)
