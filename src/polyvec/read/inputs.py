"""A command's INPUT, which is a file, a folder or a table, as a list of things to encode."""

import io
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.places import is_remote, located
from polyvec.core.progress import count, notice
from polyvec.read.blame import reading
from polyvec.read.columns import Columns, InputColumns
from polyvec.read.formats import TABLES, format_of, suffix_of
from polyvec.read.grid import Table
from polyvec.read.label_sheet import are_parts, is_label_sheet
from polyvec.read.rows import as_text, chosen_tables, find, find_id, find_text, require, row_text
from polyvec.read.text import read_text
from polyvec.read.walk import walk

LINES = (".txt", "", ".cs", ".pl")  # a corpus is often named after its language, such as Czech or Polish
NOTES = re.compile(r"(?i)read ?me|notes?|about|info|instructions")  # the name of a sheet


@dataclass
class Inputs:
    values: list[str] | list[Path]
    ids: list[str] | None = None


def read_inputs(path: Path, columns: InputColumns, prefer_files: bool) -> Inputs:
    """One input for each line of a .txt file, row of a table, or file of a folder; else the file itself.

    `prefer_files` settles a table that has both a `text` and a `file` column.
    """
    if not (path := located(path)).exists():
        raise PolyvecError(f"There is no file or folder {path}.")
    if path.is_dir():
        listing = walk(str(path))
        inputs = Inputs([located(name) for name in sorted([*listing.files, *listing.closed])])
    elif format_of(path) in TABLES:
        with reading(path):
            inputs = table_inputs(path, columns, prefer_files)
    elif is_lines(path):
        inputs = Inputs(read_lines(path))
    else:
        inputs = Inputs([path])
    if not inputs.values:
        raise PolyvecError(f"There is nothing in {path}.")
    return inputs


def names_a_path(given: str) -> bool:
    """Whether an argument that may also be a text is a path, or looks like a mistyped one."""
    if os.path.lexists(os.path.expanduser(given)) or is_remote(given):
        return True
    if len(given.split()) == 1:
        return bool(re.search(r"[/\\]|\.[A-Za-z]\w*$", given))
    folder = os.path.dirname(os.path.expanduser(given))
    return os.path.isdir(folder) or ("." in given and format_of(given) is not None)


def is_lines(path: Path) -> bool:
    return (form := format_of(path)) is None or (form == "plain" and suffix_of(path) in LINES)


def lines_of(path: Path) -> list[str]:
    with reading(path):
        return [line.strip() for line in io.StringIO(read_text(path).rstrip(), newline=None)]


def read_lines(path: Path) -> list[str]:
    """The lines that are not empty."""
    lines = lines_of(path)
    if empty := lines.count(""):
        notice(f"Passed over {count(empty, 'empty line')} in {path}.")
    return [line for line in lines if line]


def only_table(path: Path, columns: Columns) -> Table:
    """The one table in a file, which must be whole."""
    tables = chosen_tables(path, columns)
    if len(tables) > 1:
        sheets = ", ".join(repr(table.sheet) for table in tables)
        if len(tables := likely_sheets(tables, columns)) > 1:
            raise UsageError(f"it has the sheets {sheets}; give --sheet")
        notice(f"Taking the sheet {tables[0].sheet!r} of {sheets}; --sheet chooses another.")
    if not tables or tables[0].problem:
        raise UnreadableFile(path, (tables and tables[0].problem) or "it is empty")
    if tables[0].empty_rows:
        notice(f"Passed over {count(tables[0].empty_rows, 'empty row')} in {path}.")
    return tables[0]


def likely_sheets(tables: list[Table], columns: Columns) -> list[Table]:
    """Those that hold more than a note, and have the columns that were named or that a model read."""

    def is_note(table: Table) -> bool:
        rows = len(list(islice(table.rows(), 2)))
        return not rows or (
            len(table.columns) == 1 and (rows == 1 or bool(NOTES.fullmatch(table.sheet or "")))
        )

    def has_columns(table: Table) -> bool:
        return all(find(table.columns, name) is not None for name in columns.needed())

    tables = list(filter(has_columns, tables)) or tables
    return [table for table in tables if not is_note(table)] or tables


def table_inputs(path: Path, columns: InputColumns, prefer_files: bool) -> Inputs:
    table = only_table(path, columns)
    columns = columns.among(table.columns)
    id_place = find_id(table, columns)
    ids = None if id_place is None else [as_text(row[id_place]) for row in table.rows()]
    text_place, file_place = find(table.columns, "text"), find(table.columns, "file")
    if columns.file_column:
        file_place = require(table.columns, columns.file_column)
    elif columns.text_column or (text_place is not None and not prefer_files):
        file_place = None
    if file_place is not None:
        if is_label_sheet(table) and any(are_parts(table)):
            raise UsageError(
                "its rows with a member or id are parts of files; remove them, or give --text-column"
            )
        return Inputs([beside(path, as_text(row[file_place])) for row in table.rows()], ids)

    places = text_places(path, table, columns)
    texts = [row_text(row, places) for row in table.rows()]
    if empty := texts.count(""):
        notice(f"Found no text in {count(empty, 'row')}; each gets the vector of an empty text.")
    return Inputs(texts, ids)


def beside(table: Path, name: str) -> Path:
    return located(name) if is_remote(name) else table.parent / name


def text_places(
    path: Path, table: Table, columns: Columns, besides: Collection[int] = (), prose: bool = False
) -> list[int]:
    """The named columns, or `text`, or else all with text `besides` some; with `prose`, with sentences."""
    if columns.text_column:
        return find_text(table, columns)[0]
    if (place := find(table.columns, "text")) is not None:
        return [place]
    wordy, sentences = ([place for place in own if place not in besides] for own in find_text(table, columns))
    if not (places := sentences if prose and sentences else wordy):
        raise UnreadableFile(path, "none of its columns holds text; give --text-column")
    notice(f"Taking the text from: {', '.join(table.columns[place] for place in places)}.")
    return places
