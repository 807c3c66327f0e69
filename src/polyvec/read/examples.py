"""Rows to learn from or to label: each has one or more inputs, and perhaps a label, a group and a split."""

import hashlib
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.read.collection import chosen_split, report_skipped
from polyvec.read.columns import ExampleColumns
from polyvec.read.files import MODALITIES, reading
from polyvec.read.formats import TABLES, format_of, kind_of
from polyvec.read.grid import Table
from polyvec.read.inputs import only_table, read_inputs, text_places
from polyvec.read.item import Item
from polyvec.read.rows import as_text, find, find_id, is_missing, require, row_text

VALIDATION = ("dev", "val")
SPLITS = {"train", "training", "dev", "val", "valid", "validation", "test", "testing"}


@dataclass(frozen=True)
class Clip:
    """A stretch of a sound or video file, in seconds."""

    path: Path
    start: float
    end: float

    def __str__(self) -> str:
        return f"{self.path} from {self.start:g} to {self.end:g} s"

    def within(self, items: Iterable[Item]) -> list[Item]:
        """The items that overlap it; if none does, the last before it, which is still on screen."""
        found: list[Item] = []
        for item in items:
            if (item.start_seconds or 0) >= self.end - 1e-3 and found:
                break
            if found and (found[-1].end_seconds or 0) <= self.start + 1e-3:
                found = []
            found.append(item)
        return found


@dataclass
class Examples:
    rows: Any  # tuples of inputs, with None where one is missing; or a matrix of numbers
    labels: list[Any] | None = None
    ids: list[str] | None = None
    groups: list[Any] | None = None
    is_validation: list[bool] | None = None
    table: Table | None = None
    chosen: dict[str, Any] = field(default_factory=dict)  # the columns that the inputs came from

    def __len__(self) -> int:
        return len(self.rows) if isinstance(self.rows, list) else self.rows.shape[0]

    def name(self, row: int) -> str:
        """The row's text or path, for showing."""
        values = self.rows[row] if isinstance(self.rows, list) else ()
        return (
            "\n".join(str(own) for own in values if isinstance(own, str | os.PathLike | Clip))
            or f"row {row + 1}"
        )

    def take(self, rows: Sequence[int]) -> "Examples":
        own = (
            values and [values[row] for row in rows]
            for values in (self.labels, self.ids, self.groups, self.is_validation)
        )
        inputs = [self.rows[row] for row in rows] if isinstance(self.rows, list) else self.rows[list(rows)]
        return Examples(inputs, *own, chosen=self.chosen)  # type: ignore[arg-type, misc]


def examples_from(
    data: Any,
    options: Mapping[str, Any],
    *,
    labelled: bool,
    split: str = "train",
    usual: Mapping[str, Any] | None = None,
    separate_texts: bool = False,
    files_only: bool = False,
) -> Examples:
    """From a `Path` to a table, folder or file, or from inputs in memory. `usual` are a model's columns."""
    columns = ExampleColumns().set_params(**options).after(usual or {})
    if not isinstance(data, os.PathLike):
        return data if isinstance(data, Examples) else Examples(in_memory(data))
    path = Path(data).expanduser()
    if path.is_file() and format_of(path) in TABLES:
        with reading(path):
            return from_table(path, columns, labelled, split, separate_texts, files_only)
    values = read_inputs(path, columns, prefer_files=True).values
    if labelled and not path.is_dir():
        raise UsageError(
            f"{path} has no labels. Give a table with a label column, or a folder for each class."
        )
    return (
        from_folder(path, values, labelled, columns.split, split)
        if path.is_dir()
        else Examples([(own,) for own in values])
    )


def in_memory(data: Any) -> Any:
    if hasattr(data, "nnz") or (
        isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "iufb"
    ):
        return data.tocsr() if hasattr(data, "nnz") else data
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise UsageError(f"Give a list of inputs or a pathlib.Path, not one {type(data).__name__}.")
    if hasattr(data, "columns"):
        raise UsageError("Give one column of the table, or its rows as tuples; not the whole table.")
    rows = (row if isinstance(row, tuple) else (row,) for row in data)
    return [tuple(None if is_missing(value) else value for value in row) for row in rows]


def from_folder(
    folder: Path, paths: Sequence[Any], labelled: bool, named: str | None, usual: str
) -> Examples:
    """A class is a sub-folder, or the folder below one such as train or test."""
    places = {path: path.relative_to(folder).parts[:-1] for path in paths}
    tops = {parts[0].casefold() for parts in places.values() if parts}
    is_validation = None
    if tops <= SPLITS and any(top.startswith("train") for top in tops) and (named or usual) != "all":
        wanted = (named or usual, *VALIDATION * (labelled and not named and usual == "train"))
        places = {
            path: parts for path, parts in places.items() if parts and parts[0].casefold().startswith(wanted)
        }
        if not places:
            raise PolyvecError(
                f"{folder} has no {wanted[0]} folder, only {', '.join(sorted(tops))}. Give --split."
            )
        is_validation = [not parts[0].casefold().startswith(wanted[0]) for parts in places.values()]
    depth = int(tops <= SPLITS and any(top.startswith("train") for top in tops))
    labels = [parts[depth] if len(parts) > depth else None for parts in places.values()]
    return Examples([(path,) for path in places], labels if labelled else None, is_validation=is_validation)


def from_table(
    path: Path, columns: ExampleColumns, labelled: bool, split: str, separate_texts: bool, files_only: bool
) -> Examples:
    validates = VALIDATION * (labelled and split == "train" and not columns.split)
    table = chosen_split(only_table(path, columns), columns.split, split, validates)
    columns, cells, names = columns.among(table.columns), list(table.rows()), table.columns

    def place_of(given: str | None, usual: str) -> int | None:
        remembered = find(names, columns.usual.get(f"{usual}_column") or usual)
        return require(names, given) if given else find(names, usual) if remembered is None else remembered

    def column(place: int | None) -> Any:
        return None if place is None else [as_text(row[place]) for row in cells]

    label, file = place_of(columns.label_column, "label"), place_of(columns.file_column, "file")
    group = require(names, columns.group_column) if columns.group_column else None
    if labelled and label is None:
        raise UsageError(f"it has no label column; give --label-column, one of {', '.join(map(repr, names))}")
    id_place = find_id(table, columns)
    id_place = None if id_place == label else id_place
    taken = [place for place in (label, group, id_place, find(names, "split")) if place is not None]
    texts: list[int] = []
    if not files_only and (file is None or columns.text_column or find(names, "text") is not None):
        is_lost = columns.usual.get("text_column") and not columns.text_column and find(names, "text") is None
        if is_lost and len(names) > 1:
            lost = columns.usual["text_column"][0]
            raise UsageError(f"it lacks the column {lost!r} that the model read; give --text-column")
        texts = text_places(path, table, columns, taken, prose=True)
    if leaked := {*texts, file} & {label, id_place if columns.id_column else None} - {None}:
        raise UsageError(f"{names[leaked.pop() or 0]!r} cannot be both an input and the label or id")
    parts: list[Any] = [
        [row_text(row, own) or None for row in cells]
        for own in ([[p] for p in texts] if separate_texts else [texts])
        if own
    ]
    if file is not None:
        times = [column(find(names, name)) or [""] * len(cells) for name in ("start", "end")]
        parts.append([file_in(path.parent, *own) for own in zip(column(file), *times, strict=True)])
    if not parts or not cells:
        raise UnreadableFile(path, "it has no rows" if parts else "it has no file column; give --file-column")
    found = {"label_column": label, "file_column": file, "id_column": id_place}
    chosen: dict[str, Any] = {name: names[place] for name, place in found.items() if place is not None}
    splits = column(find(names, "split")) if validates else None
    return Examples(
        list(zip(*parts, strict=True)),
        None
        if label is None
        else [row[label] if isinstance(row[label], list) else as_text(row[label]) for row in cells],
        column(id_place),
        column(group),
        splits and [name.casefold().startswith(VALIDATION) for name in splits],
        table,
        chosen | {"text_column": [names[place] for place in texts]},
    )


def file_in(folder: Path, name: str, start: str, end: str) -> Path | Clip | None:
    path = folder / Path(name).expanduser()
    if not name or not (start or end) or kind_of(path) not in ("audio", "video"):
        return path if name else None
    times = [seconds_in(own) if own else default for own, default in ((start, 0.0), (end, np.inf))]
    if not 0 <= times[0] < times[1]:
        raise UsageError(
            f"the start {start!r} and end {end!r} of {name} are not rising seconds, such as 75 or 1:15"
        )
    return Clip(path, *times)


def seconds_in(cell: str) -> float:
    try:
        return sum(
            float(part) * 60**power for power, part in enumerate(cell.replace(",", ".").split(":")[::-1])
        )
    except ValueError:
        return np.nan


def modalities_of(value: Any) -> tuple[str, ...]:
    """What an input can give, going by its type or its name."""
    if value is None or isinstance(value, str):
        return ("text",) * bool(value and not value.isspace())
    if isinstance(value, os.PathLike | Clip):
        kind = kind_of(value.path if isinstance(value, Clip) else Path(value))
        return ("picture", "motion", "sound") if kind == "video" else MODALITIES[kind] if kind else ()
    if isinstance(value, np.ndarray) or hasattr(value, "getbands"):
        return ({1: "sound", 4: "motion"}.get(getattr(value, "ndim", 2), "picture"),)
    raise UsageError(f"An input is a string, a Path, a PIL picture or an array, not {value!r:.60}.")


def content_key(value: Any) -> Hashable:
    """Equal for copies: texts whatever their case and spacing, and files whatever their name."""
    if value is None or isinstance(value, str):
        return value and " ".join(value.casefold().split())
    if not isinstance(value, os.PathLike | Clip):
        return hashlib.sha1(np.ascontiguousarray(value).data).digest()
    try:
        with open(value.path if isinstance(value, Clip) else value, "rb") as file:
            return os.fstat(file.fileno()).st_size, hashlib.sha1(file.read(2**20)).digest()
    except OSError:
        return None


def readable(results: Sequence[Any]) -> dict[int, Any]:
    """The results that are no error, by place. The user is told of the others."""
    report_skipped({str(own.path): own.cause for own in results if isinstance(own, UnreadableFile)})
    return {place: own for place, own in enumerate(results) if not isinstance(own, UnreadableFile)}
