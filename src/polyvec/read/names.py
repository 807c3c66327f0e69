"""A table of names, their aliases and what they stand for."""

import ast
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from polyvec.core.errors import UsageError
from polyvec.core.progress import notice
from polyvec.read.blame import reading
from polyvec.read.collection import checked
from polyvec.read.columns import Columns
from polyvec.read.formats import TABLES, format_of
from polyvec.read.grid import Table
from polyvec.read.inputs import only_table, read_lines
from polyvec.read.rows import as_text, find, find_id, is_missing

ALIASES = re.compile(r"(alias(es)?|synonyms?|aka|other[ _]names)[ _]?\d*", re.IGNORECASE)
BETWEEN_ALIASES = re.compile(r"[|;\n]")
COMMA = re.compile(r",(?!\s*(?:Inc|Ltd|LLC|Co|Corp|Jr|Sr)\b|\d)")


class Named(NamedTuple):
    id: str
    name: str
    aliases: list[str]
    type: str
    about: str  # the other columns' text


def read_names(table: str | Path | Iterable[Mapping[str, Any]]) -> list[Named]:
    if not isinstance(table, str | os.PathLike):
        records = list(table.to_dict("records") if hasattr(table, "to_dict") else table)
        records = [{"name": own} if isinstance(own, str) else own for own in records]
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
    found: dict[Any, Named] = {}
    parted: list[str] = []
    for number, row in zip(table.numbers(), table.rows(), strict=False):
        texts = ["" if is_missing(cell) else as_text(cell) for cell in row]
        about, own_type = (
            ", ".join(filter(None, (texts[place] for place in others))),
            "" if kind is None else texts[kind],
        )
        new = Named(str(number) if id is None else texts[id], texts[name], [], own_type, about)
        named = found.setdefault(key := (new.name, new.type, about) if id is None else new.id, new)
        if not (named.id and named.name):
            raise UsageError(f"row {number} has no {'name' if named.id else 'id'}")
        found[key] = named._replace(type=named.type or own_type, about=named.about or about)
        named.aliases.extend([new.name] * (new.name not in ("", named.name)))
        for place in aliases:
            own = listed(row[place] if isinstance(row[place], list | tuple) else texts[place])
            if own == [texts[place]] and names[place].lower().endswith("s") and is_list(own[0], named.name):
                parted.append(own[0])
                own = listed(COMMA.split(own[0]))
            named.aliases.extend(own)
    if not found:
        raise UsageError("the table has no names")
    if parted:
        notice(f"Parting aliases at commas, as in {parted[0]!r:.60}; end a cell with | to keep them.")
    return list(found.values())


def listed(cell: Sequence[Any]) -> list[str]:
    if isinstance(cell, str):
        with suppress(ValueError, SyntaxError):  # as pandas writes a list
            return listed(list(ast.literal_eval(cell if cell.startswith(("['", '["')) else "")))
        cell = BETWEEN_ALIASES.split(cell)
    return [alias for alias in map(as_text, cell) if alias]


def is_list(cell: str, name: str) -> bool:
    """Unlike "Smith, John" or "Paris, Texas", which begin with words of the name itself."""
    first, *others = COMMA.split(cell)
    return len(others) > 1 or (bool(others) and not {*first.casefold().split()} <= {*name.casefold().split()})
