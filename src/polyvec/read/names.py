"""A table of names, their aliases and what they stand for."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polyvec.core.errors import UsageError
from polyvec.read.collection import checked
from polyvec.read.columns import Columns
from polyvec.read.files import reading
from polyvec.read.formats import TABLES, format_of
from polyvec.read.grid import Table
from polyvec.read.inputs import only_table, read_lines
from polyvec.read.rows import as_text, find, find_id, is_missing

ALIASES = re.compile(r"(alias(es)?|synonyms?|aka|other[ _]names)[ _]?\d*", re.IGNORECASE)
BETWEEN_ALIASES = re.compile(r"[|;\n]")


class Named(NamedTuple):
    id: str
    name: str
    aliases: list[str]
    type: str
    about: str  # the other columns' text


def read_names(table: str | Path | Iterable[Mapping[str, Any]]) -> list[Named]:
    if not isinstance(table, str | os.PathLike):
        records = list(table.to_dict("records") if hasattr(table, "to_dict") else table)
        columns = list({name: None for record in records for name in record})
        return names_in(Table(columns, lambda: ([own.get(name) for name in columns] for own in records)))
    with reading(path := checked(Path(table))):
        if format_of(path) not in TABLES:
            return names_in(Table(["name"], lambda: ([line] for line in read_lines(path))))
        return names_in(only_table(path, Columns(text_column=["name", "alias", "aliases"])))


def names_in(table: Table) -> list[Named]:
    """Rows with one id are one thing. Without ids, so are rows that differ only in their aliases."""
    names = table.columns
    if (name := find(names, "name")) is None:
        raise UsageError(
            f"a table of names needs the column 'name', and this has {', '.join(map(repr, names))}"
        )
    id = find_id(table, Columns())
    kind = next((place for own in ("type", "label") if (place := find(names, own)) is not None), None)
    aliases = [place for place, own in enumerate(names) if ALIASES.fullmatch(own)]
    others = [place for place in range(len(names)) if place not in (name, id, kind, *aliases)]
    cells = [row[place] for row in table.rows() for place in aliases if names[place].lower().endswith("s")]
    by_commas = not any(isinstance(cell, list) or BETWEEN_ALIASES.search(as_text(cell)) for cell in cells)
    found: dict[Any, Named] = {}
    for number, row in zip(table.numbers(), table.rows(), strict=False):
        texts = ["" if is_missing(cell) else as_text(cell) for cell in row]
        about, own_id = (
            ", ".join(filter(None, (texts[place] for place in others))),
            "" if id is None else texts[id],
        )
        new = Named(own_id or str(number), texts[name], [], "" if kind is None else texts[kind], about)
        if not (named := found.setdefault(own_id or (new.name, new.type, about), new)).name:
            raise UsageError(f"row {number} has no name")
        named.aliases.extend([new.name] * (new.name not in ("", named.name)))
        for place in aliases:
            commas = by_commas and names[place].lower().endswith("s")
            named.aliases.extend(
                aliases_in(row[place] if isinstance(row[place], list) else texts[place], commas)
            )
    if not found:
        raise UsageError("the table has no names")
    return list(found.values())


def aliases_in(cell: Sequence[Any], by_commas: bool) -> list[str]:
    """Where commas may part them, the whole cell counts too, since it may be "Paris, Texas"."""
    if isinstance(cell, str):
        cell = [cell, *cell.split(",")] if by_commas else BETWEEN_ALIASES.split(cell)
    return [alias for alias in map(as_text, cell) if alias]
