"""The cells of Excel and OpenDocument workbooks. Imports little, since a process starts for each."""

import io
from collections.abc import Iterator
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.core.parallel import batches

CELLS_AT_ONCE = 2**14


def sheet_rows(data: bytes) -> Iterator[tuple[str, list[list[Any]]]]:
    """A sheet's name with some of its rows, in order. An empty row has no cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in book.sheet_names:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        except CalamineError as error:
            if "Cell limit" not in str(error):
                raise
            raise UsageError(f"its sheet {name!r} spans over 100 million cells; delete stray ones") from None
        if sheet.start:
            rows = ([] if row.count("") == len(row) else row[-sheet.width :] for row in sheet.iter_rows())
            yield from ((name, own) for own in batches(rows, lambda row: len(row) + 1, CELLS_AT_ONCE))
