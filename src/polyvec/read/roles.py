"""Which of a table's columns are the inputs, and which the label, id, group and split."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.progress import notice
from polyvec.read.columns import ExampleColumns
from polyvec.read.formats import kind_of
from polyvec.read.grid import Table
from polyvec.read.inputs import text_places
from polyvec.read.rows import as_text, find, find_id, find_text, require

SAMPLE = 200  # rows
TELLING = 0.9  # the share of rows in which a column spells out the label, if it was written from it


@dataclass
class Roles:
    label: int | None
    id: int | None
    group: int | None
    split: int | None
    file: int | None = None
    texts: list[int] = field(default_factory=list)

    @property
    def not_inputs(self) -> list[int]:
        return [place for place in (self.label, self.id, self.group, self.split) if place is not None]

    def named(self, names: Sequence[str]) -> dict[str, Any]:
        places = {"label_column": self.label, "file_column": self.file, "id_column": self.id}
        found = {role: names[place] for role, place in places.items() if place is not None}
        return found | {"text_column": [names[place] for place in self.texts]}


def find_roles(
    path: Path, table: Table, cells: Sequence[Any], columns: ExampleColumns, labelled: bool, files_only: bool
) -> Roles:
    names, sample = table.columns, cells[:: len(cells) // SAMPLE + 1]
    columns = columns.among(names)
    label = named_place(names, columns, "label")
    if labelled and label is None:
        raise UsageError(f"it has no label column; give --label-column, one of {', '.join(map(repr, names))}")
    group = require(names, columns.group_column) if columns.group_column else None
    id_place = find_id(table, columns)
    roles = Roles(label, None if id_place == label else id_place, group, find(names, "split"))
    roles.file = file_place(path, names, sample, columns, roles)
    if not files_only:
        roles.texts = input_texts(path, table, sample, columns, roles)
    named_id = roles.id if columns.id_column else None  # a file's name may be its id, too
    for place in (label, named_id):
        if place is not None and (place in roles.texts or place == label == roles.file):
            raise UsageError(f"{names[place]!r} cannot be both an input and the label or id")
    if roles.file is None and not roles.texts:
        raise UnreadableFile(path, "it has no column of files; give --file-column")
    return roles


def named_place(names: list[str], columns: ExampleColumns, role: str) -> int | None:
    """The column that the user names, or that the model learned from, or that is named after the role."""
    if given := getattr(columns, f"{role}_column"):
        return require(names, given)
    remembered = find(names, columns.usual.get(f"{role}_column") or role)
    return find(names, role) if remembered is None else remembered


def file_place(
    path: Path, names: list[str], sample: Sequence[Any], columns: ExampleColumns, roles: Roles
) -> int | None:
    """A column of pictures' or recordings' names is never text, whatever it is called."""

    def values(place: int) -> list[str]:
        return [text for row in sample if (text := as_text(row[place]))]

    if (place := named_place(names, columns, "file")) is not None and (
        columns.file_column or any(os.path.exists(path.parent / name) for name in values(place))
    ):
        return place
    if columns.usual and "file_column" not in columns.usual:
        return None
    for other in sorted(range(len(names)), key=lambda other: other != place):
        media = [name for name in values(other) if kind_of(name) not in (None, "text") and len(name) < 1000]
        if other == roles.label or 2 * len(media) <= len(values(other)):
            continue
        if any(os.path.exists(path.parent / name) for name in media):
            notice(f"Taking the files from: {names[other]}.")
            return other
        if not columns.text_column:
            raise UsageError(
                f"its column {names[other]!r} names files such as {media[0]!r}, which are not in "
                f"{path.parent}; give paths from there, or --text-column to do without them"
            )
    if lost := columns.usual.get("file_column") or (place is not None and names[place]):
        notice(f"Going without the files of the column {lost!r}, which are not to be found.")
    return None


def input_texts(
    path: Path, table: Table, sample: Sequence[Any], columns: ExampleColumns, roles: Roles
) -> list[int]:
    names = table.columns
    if columns.text_column or find(names, "text") is not None:
        return text_places(path, table, columns)
    if (lost := columns.usual.get("text_column")) and len(names) > 1 and roles.file is None:
        raise UsageError(f"it lacks the column {lost[0]!r} that the model read; give --text-column")
    taken = [*roles.not_inputs, *([] if roles.file is None else [roles.file])]
    prose = {*find_text(table, columns)[1]} - {*taken}
    if roles.file is not None and (not prose or (columns.usual and not lost)):
        if lost:
            notice(f"Going without the column {lost[0]!r}, which the model read.")
        return []
    telling = [place for place in prose if roles.label is not None and spells_out(sample, place, roles.label)]
    if telling and (len(telling) < len(prose) or roles.file is not None):
        notice(f"Leaving out {', '.join(names[place] for place in telling)}, which spells out the label.")
        taken += telling
    return text_places(path, table, columns, taken, prose=True) if not prose or prose - {*taken} else []


def spells_out(sample: Sequence[Any], place: int, label: int) -> bool:
    pairs = [(as_text(row[label]).casefold(), as_text(row[place]).casefold()) for row in sample]
    found = [len(name) > 2 and name in text for name, text in pairs if name and text]
    return len(found) >= 10 and sum(found) >= TELLING * len(found)
