"""Table rows as items: which columns are the text, which is the id, and which are fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.read.columns import Columns, DatedColumns
from polyvec.read.dates import read_dates
from polyvec.read.grid import Table, is_blank
from polyvec.read.item import Item
from polyvec.read.tables import read_tables

ID_NAME = re.compile(r"(?i:.*[_ -]id)|.*[a-z]I[dD]")  # doc_id, Ticket ID, userId
DATE_NAME = re.compile(
    r"(?i)(?<![a-z])(date|datum|fecha|created|timestamp|datetime|published|sent|year)(?![a-z])|(?-i:[a-z]Date$)"
)
DATE_LIKE = re.compile(r"^.{0,30}(\d{4}|\d[-/.]\d+[-/.]\d).{0,30}$")
NOT_WORDS = {"true", "false", "yes", "no", "na", "n/a", "nan", "null", "none"}
NOT_TEXT_COLUMNS = {"label", "file", "split"}
PROSE_WORDS = 2.5  # the mean number of words in a cell, above which a column is prose and not a category


def chosen_tables(path: Path, columns: Columns) -> list[Table]:
    tables = read_tables(path, columns.names())
    if columns.sheet is None or not tables or tables[0].sheet is None:
        return tables
    sheets = [table.sheet or "" for table in tables]
    return [tables[require(sheets, columns.sheet, "sheet")]]


def find_id(table: Table, columns: Columns) -> int | None:
    if columns.id_column:
        return require(table.columns, columns.id_column)
    if (place := find(table.columns, "id")) is not None:
        return place
    return 0 if table.columns and ID_NAME.fullmatch(table.columns[0]) else None


def find_text(table: Table, columns: Columns) -> tuple[list[int], list[int]]:
    """The columns that make a row's text, and those of them that are not also kept as fields."""
    if columns.text_column:
        named = [require(table.columns, name) for name in columns.text_column]
        return named, named
    words, id_place = mean_words(table), find_id(table, columns)
    wordy = [place for place in range(len(words)) if words[place] and place != id_place]
    wordy = [place for place in wordy if table.columns[place].casefold() not in NOT_TEXT_COLUMNS] or wordy
    prose = [place for place in wordy if words[place] > PROSE_WORDS]
    if (main := find(table.columns, "text")) is not None:
        prose = sorted({main, *prose})
        return prose, prose
    return wordy, prose


def find(names: list[str], name: str) -> int | None:
    for written, wanted in ((names, name), ([n.casefold() for n in names], name.strip().casefold())):
        if wanted in written:
            return written.index(wanted)
    return None


def require(names: list[str], name: str, noun: str = "column") -> int:
    if (place := find(names, name)) is None:
        raise UsageError(f"it has no {noun} {name!r}, only {', '.join(map(repr, names))}")
    return place


def as_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return " ".join(map(as_text, cell.values() if isinstance(cell, dict) else cell))
    return "" if cell is None else str(cell).strip().replace("\r\n", "\n")


def is_missing(value: Any) -> bool:
    """None, or what NumPy and pandas have for a blank."""
    return value is None or (not isinstance(value, Iterable) and str(value) in ("nan", "NaT", "<NA>"))


def mean_words(table: Table) -> list[float]:
    """For each column, the mean number of words in a cell; 0 if it is mostly numbers, dates or codes."""
    words, wordy, cells = ([0.0] * len(table.columns) for _ in range(3))
    for row in table.rows():
        for place, cell in enumerate(row):
            if cells[place] < 1000 and len(text := as_text(cell)) > 1 and text.lower() not in NOT_WORDS:
                cells[place] += 1
                if len(text) > 40 or sum(map(str.isalpha, text)) > sum(map(str.isdigit, text)):
                    wordy[place] += 1
                    # Chinese and Japanese put no spaces between their words.
                    words[place] += len(text.split()) + sum(letter >= "\u3040" for letter in text[:40]) / 2
    return [total / max(n, 1) * (2 * n >= of) for total, n, of in zip(words, wordy, cells, strict=True)]


def row_text(row: Sequence[Any], places: list[int]) -> str:
    return "\n".join(filter(None, (as_text(row[place]) for place in places)))


def dates_of(table: Table, columns: DatedColumns, problems: list[str]) -> list[str]:
    """Nothing, if no column holds dates. A cell such as "soon" is a problem only in a named column."""
    named = find(table.columns, columns.date_column) if columns.date_column else None
    if columns.date_column and named is None:
        problems.append(f"its rows have no dates, since it has no column {columns.date_column!r}")
        return []
    usual = sorted(
        (at for at, name in enumerate(table.columns) if DATE_NAME.search(name)),
        key=lambda at: table.columns[at].lower() != "date",
    )
    for place in usual if named is None else [named]:
        cells = [as_text(row[place]) for row in table.rows()]
        if named is not None or 2 * sum(bool(DATE_LIKE.search(own)) for own in cells[:1000]) > sum(
            map(bool, cells[:1000])
        ):
            faults: list[str] = []
            try:
                dates = read_dates(cells, columns.date_order, [] if named is None else faults)
            except PolyvecError as error:
                dates, faults = [], [str(error)]
            problems += [
                f"some dates of {table.columns[place]!r} are unread. {own.rstrip('.')}" for own in faults[:1]
            ]
            return dates
    return []


def read_rows(path: Path, columns: Columns) -> Iterator[Item]:
    """One item for each row, from every sheet that has text."""
    tables = chosen_tables(path, columns)
    number = 0
    problems = [table.problem for table in tables if table.problem]
    for table in tables:
        try:
            id_place, (text_places, only_text) = find_id(table, columns), find_text(table, columns)
        except UsageError as error:
            problems.append(f"sheet {table.sheet!r}: {error}" if len(tables) > 1 else str(error))
            continue
        kept = [place for place in range(len(table.columns)) if place not in (id_place, *only_text)]
        dates = iter(dates_of(table, columns, problems) if isinstance(columns, DatedColumns) else ())
        for row in table.rows() if text_places else ():
            date = next(dates, None) or None
            number += 1
            # A row without text can still be found by its other cells.
            if text := row_text(row, text_places) or row_text(row, kept):
                fields = {table.columns[place]: row[place] for place in kept if not is_blank(row[place])}
                fields |= {"sheet": table.sheet} if len(tables) > 1 and "sheet" not in fields else {}
                name = as_text(row[id_place]) if id_place is not None else ""
                yield Item(
                    "text", text, name or str(number), number, start_char=0, fields=fields or None, date=date
                )
    if problems:
        raise UnreadableFile(path, "; ".join(problems))
