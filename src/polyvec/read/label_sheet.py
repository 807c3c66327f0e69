"""The table of labels that the web page exports. Its rows may be parts of files, guesses, or out of date."""

from collections.abc import Sequence
from typing import Any

from polyvec.core.progress import count, notice
from polyvec.read.grid import Table, filled
from polyvec.read.rows import as_text, find

COLUMNS = ("file", "member", "id", "label", "score", "missing")  # and `text`, if some rows are parts


def is_label_sheet(table: Table) -> bool:
    """The columns `score` and `missing` may have been deleted."""
    return tuple(table.columns[:4]) == COLUMNS[:4]


def has_any(table: Table, *names: str) -> list[bool]:
    places = [place for name in names if (place := find(table.columns, name)) is not None]
    return [bool(filled([row[place] for place in places])) for row in table.rows()]


def are_parts(table: Table) -> list[bool]:
    """For each row, whether it is a table's row, a message or a member, and not its whole file."""
    return has_any(table, "member", "id")


def given_labels(table: Table) -> Table:
    """Without the guesses, and the labels of what has gone or changed."""
    for name, what, advice in (
        ("missing", "missing item", ""),
        ("score", "guessed label", "; to learn from one, empty its score"),
    ):
        if any(marked := has_any(table, name)):
            notice(f"Passed over {count(sum(marked), what)}{advice}.")
            table = table.where([not own for own in marked])
    return table


def files_or_parts(table: Table, files: Sequence[Any], with_texts: bool) -> list[Any]:
    """A part is its text. One without any, such as an attached picture, is no input."""
    place = find(table.columns, "text") if with_texts else None
    texts = (None if place is None else as_text(row[place]) or None for row in table.rows())
    return [
        text if is_part else file for file, text, is_part in zip(files, texts, are_parts(table), strict=True)
    ]
