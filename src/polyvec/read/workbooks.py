"""The cells of Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.read.apart import in_proportion, still_working
from polyvec.read.room import CELL, Room

ZIPPED = 10  # bytes of markup for each of a workbook


def sheets_of(path: Path) -> dict[str, list[list[Any]]]:
    """The rows of each sheet that has any. An empty row has no cells."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        data = file.read()
    if not data:
        return {}
    room = Room(path)
    with in_proportion(ZIPPED * len(data)):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {name: rows for name in book.sheet_names if (rows := list(rows_of(book, name, room)))}


def rows_of(book: Any, name: str, room: Room) -> Iterator[list[Any]]:
    from python_calamine import CalamineError

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        if "Cell limit" not in str(error):
            raise
        raise UsageError(f"its sheet {name!r} spans over 100 million cells; delete stray ones") from None
    for row in sheet.iter_rows() if sheet.start else ():
        cells = [] if row.count("") == len(row) else row[-sheet.width :]
        room.take(sum(len(cell) + 1 if isinstance(cell, str) else CELL for cell in cells))
        still_working()
        yield cells
