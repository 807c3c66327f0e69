"""Pairs of texts, of which the second is what the first should become."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.progress import notice
from polyvec.read.blame import reading
from polyvec.read.collection import checked
from polyvec.read.columns import Columns, PairColumns
from polyvec.read.delimited import delimited
from polyvec.read.formats import TABLES, format_of
from polyvec.read.grid import Table
from polyvec.read.inputs import only_table
from polyvec.read.room import Room
from polyvec.read.rows import as_text, find, find_id, is_missing, require
from polyvec.read.splits import VALIDATION, chosen_split, is_validation
from polyvec.read.text import read_text, well_formed

SENTENCE = re.compile(r"[.!?。！？]$|(\S+ ){3}")  # unlike the name of a column
SIDES = ("source", "target")


@dataclass
class Pairs:
    sources: list[str]
    targets: list[str]
    is_validation: list[bool] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)  # the columns that they came from


def pairs_from(X: Any, y: Any, options: Mapping[str, Any], split: str, usual: Mapping[str, Any]) -> Pairs:
    """From a `Path` to a table, from two lists of texts, or from a list of pairs."""
    columns = PairColumns().set_params(**options)
    if isinstance(X, os.PathLike):
        with reading(path := checked(X)):
            return from_table(path, columns, split, usual)
    sides = [list(checked(X)), list(checked(y))] if y is not None else [list(checked(X)), []]
    if y is None and all(isinstance(own, list | tuple) and len(own) == 2 for own in sides[0]):
        sides = [[own[side] for own in sides[0]] for side in (0, 1)]
    if not sides[0] or len(sides[0]) != len(sides[1]):
        raise UsageError(f"There are {len(sides[0])} sources and {len(sides[1])} targets; give one for each.")
    pairs = Pairs(*([clean(own) for own in side] for side in sides))  # type: ignore[arg-type]
    for number, own in enumerate(zip(pairs.sources, pairs.targets, strict=True), 1):
        if not all(own):
            raise UsageError(f"Pair {number} has no {SIDES[bool(own[0])]}.")
    return pairs


def clean(cell: Any) -> str:
    return "" if is_missing(cell) else well_formed(as_text(cell))


def from_table(path: Path, columns: PairColumns, split: str, usual: Mapping[str, Any]) -> Pairs:
    given = [columns.source_column, columns.target_column]
    likely = [own or usual.get(f"{side}_column") or side for side, own in zip(SIDES, given, strict=True)]
    whole = table_of(path, Columns(text_column=likely, sheet=columns.sheet))
    validates = VALIDATION * (split == "train" and not columns.split)
    table = chosen_split(whole, columns.split, split, validates)
    places = [
        require(table.columns, own) if own else find(table.columns, name)
        for own, name in zip(given, likely, strict=True)
    ]
    source, target = other_places(table, places, is_new=not usual or any(given))
    pairs = Pairs([], [], chosen={"text_column": [table.columns[source]]})
    pairs.chosen |= {"source_column": table.columns[source], "target_column": table.columns[target]}
    split_place = find(table.columns, "split") if validates else None
    for row in table.rows():
        if not all(own := (clean(row[source]), clean(row[target]))):
            missing = table.columns[target if own[0] else source]
            raise UnreadableFile(path, f"{place_of(whole, row)} has nothing in the column {missing!r}")
        pairs.sources.append(own[0])
        pairs.targets.append(own[1])
        if split_place is not None:
            pairs.is_validation.append(is_validation(row[split_place]))
    if not pairs.sources:
        raise UnreadableFile(path, "it has no rows")
    return pairs


def place_of(table: Table, row: Any) -> str:
    number = next(number for number, own in zip(table.numbers(), table.rows(), strict=False) if own == row)
    return f"{table.unit} {number:,}"


def tabbed(path: Path, columns: Columns) -> Table:
    table = delimited(text := read_text(path), {*columns.names()}, Room(path))
    if "\t" not in text or table.problem:
        raise UsageError(table.problem or "it has no tabs between its sources and targets")
    return table


def table_of(path: Path, columns: Columns) -> Table:
    """Parallel text often has no header, and may be a .txt with tabs."""
    if path.is_dir() or format_of(path) not in (*TABLES, "plain", None):
        raise UsageError("pairs come in a table with two columns, such as a .tsv, .csv or .xlsx")
    table = only_table(path, columns) if format_of(path) in TABLES else tabbed(path, columns)
    names, rows, numbers = table.columns, table.rows, table.numbers
    named = [name for place, name in enumerate(names, 1) if name != f"column {place}"]
    if all(find(names, own) is None for own in columns.names()) and any(map(SENTENCE.search, named)):
        blank = [f"column {place}" for place in range(1, len(names) + 1)]
        table = replace(
            table, columns=blank, rows=lambda: chain([names], rows()), numbers=lambda: chain([1], numbers())
        )
    if table.sheet is None and table.columns[-1] not in named:
        # A separator inside a text that is not quoted would shift the texts after it.
        first = next(iter(table.rows()), ())
        width = names.index(named[-1]) + 1 if named else sum(cell is not None for cell in first)
        if row := next((row for row in table.rows() if any(row[width:])), None):
            raise UsageError(
                f"{place_of(table, row)} has more cells than the first; quote a text with a separator"
            )
        return replace(table, columns=table.columns[:width])
    return table


def other_places(table: Table, places: list[int | None], is_new: bool) -> tuple[int, int]:
    """Sides without a name are the columns that are left, in order, if just so many are."""
    taken = [*places, find(table.columns, "split"), find_id(table, Columns())]
    left = [place for place in range(len(table.columns)) if place not in taken]
    is_other_language = not is_new and places.count(None) == 1
    if None in places and (len(left) != places.count(None) or is_other_language):
        names = ", ".join(map(repr, table.columns))
        raise UsageError(f"give --source-column and --target-column, of {names}")
    source, target = (left.pop(0) if place is None else place for place in places)
    if source == target:
        raise UsageError(f"{table.columns[source]!r} cannot be both the source and the target")
    if None in places:
        notice(f"Taking {table.columns[source]!r} as the source and {table.columns[target]!r} as the target.")
    return source, target
