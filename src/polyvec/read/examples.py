"""Rows to learn from or to label: each has one or more inputs, and perhaps a label, a group and a split."""

import hashlib
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.progress import notice
from polyvec.read.blame import reading
from polyvec.read.collection import report_skipped
from polyvec.read.columns import ExampleColumns
from polyvec.read.dates import seconds_in
from polyvec.read.files import MODALITIES
from polyvec.read.formats import TABLES, format_of, kind_of
from polyvec.read.grid import Table
from polyvec.read.inputs import only_table, read_inputs
from polyvec.read.item import Item
from polyvec.read.label_sheet import files_or_parts, given_labels, is_label_sheet
from polyvec.read.roles import find_roles
from polyvec.read.rows import as_text, find, is_missing, row_text
from polyvec.read.splits import SPLITS, TRAINING, VALIDATION, chosen_split, is_validation

OPENING, PROBE, PROBES = 2**20, 2**14, 64  # a file is known by its first bytes, and some blocks of the rest
LONGEST_VECTOR = 4096  # numbers; as sound, a quarter of a second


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
    indicators: int = 0  # if the labels came as so many columns of 0 and 1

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
        return Examples(inputs, *own, chosen=self.chosen, indicators=self.indicators)  # type: ignore[arg-type, misc]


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
    if hasattr(data, "nnz"):
        return data.tocsr()
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise UsageError(f"Give a list of inputs or a pathlib.Path, not one {type(data).__name__}.")
    if getattr(data, "ndim", 1) == 2:
        if (matrix := np.asarray(data)).dtype.kind in "iufb":
            return matrix
        if hasattr(data, "columns"):
            raise UsageError("Give one column of the table, or its rows as tuples; not the whole table.")
        data = map(tuple, matrix.tolist())
    rows = list(data)
    if rows and all(map(is_vector, rows)) and len(set(map(len, rows))) == 1:
        return np.array(rows)
    return [tuple(map(as_input, row if isinstance(row, tuple) else (row,))) for row in rows]


def is_vector(row: Any) -> bool:
    """Too short to be a sound."""
    is_sequence = isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1
    return (
        is_sequence
        and 0 < len(row) <= LONGEST_VECTOR
        and isinstance(row[0], Real)
        and isinstance(row[-1], Real)
    )


def as_input(value: Any) -> Any:
    """A number among texts, as a spreadsheet makes of 404, is text."""
    return None if is_missing(value) else str(value) if isinstance(value, Real) else value


def from_folder(
    folder: Path, paths: Sequence[Any], labelled: bool, named: str | None, usual: str
) -> Examples:
    """A class is a sub-folder, or the folder below one such as train or test."""
    places = {path: path.relative_to(folder).parts[:-1] for path in paths}
    tops = {parts[0].casefold() for parts in places.values() if parts}
    has_classes = any(len(parts) > 1 and parts[0].casefold() in TRAINING for parts in places.values())
    has_splits = bool(tops & TRAINING) and (tops <= SPLITS or (has_classes and len(tops & SPLITS) > 1))
    held = None
    if has_splits and (named or usual) != "all":
        wanted = ((named or usual).casefold(), *VALIDATION * (labelled and not named and usual == "train"))
        places = {path: own for path, own in places.items() if own and own[0].casefold().startswith(wanted)}
        if not places:
            raise PolyvecError(
                f"{folder} has no {wanted[0]} folder, only {', '.join(sorted(tops))}. Give --split."
            )
        if others := sorted(top for top in tops if not top.startswith(wanted)):
            notice(f"Passing over the folders {', '.join(others)}; --split all takes them too.")
        held = [not parts[0].casefold().startswith(wanted[0]) for parts in places.values()]
    labels = [parts[has_splits] if len(parts) > has_splits else None for parts in places.values()]
    return Examples([(path,) for path in places], labels if labelled else None, is_validation=held)


def from_table(
    path: Path, columns: ExampleColumns, labelled: bool, split: str, separate_texts: bool, files_only: bool
) -> Examples:
    validates = VALIDATION * (labelled and split == "train" and not columns.split)
    table = chosen_split(only_table(path, columns), columns.split, split, validates)
    if labelled and is_label_sheet(table):
        table = given_labels(table)
    if not (cells := list(table.rows())):
        raise UnreadableFile(path, "it has no rows")
    roles = find_roles(path, table, cells, columns, labelled, files_only)
    if has_parts := is_label_sheet(table) and roles.file is not None:
        roles.texts = roles.texts if columns.text_column else []
        roles.id = roles.id if columns.id_column else None

    def column(place: int | None) -> Any:
        return None if place is None else [as_text(row[place]) for row in cells]

    texts = [[place] for place in roles.texts] if separate_texts else [roles.texts]
    parts: list[Any] = [[row_text(row, own) or None for row in cells] for own in texts if own]
    if roles.file is not None:
        times = [column(find(table.columns, name)) or [""] * len(cells) for name in ("start", "end")]
        files = [file_in(path.parent, *own) for own in zip(column(roles.file), *times, strict=True)]
        parts.append(files_or_parts(table, files, not (files_only or roles.texts)) if has_parts else files)
    examples = Examples(list(zip(*parts, strict=True)), ids=column(roles.id), groups=column(roles.group))
    if labelled and not all(examples.ids or [""]):  # reports name rows, so that they can be mended
        ids = examples.ids or [""] * len(cells)
        examples.ids = [id or place for id, place in zip(ids, table.places(), strict=True)]
    if roles.label is not None:
        labels = (row[roles.label] for row in cells)
        examples.labels = [own if isinstance(own, list) else as_text(own) for own in labels]
    if validates and roles.split is not None:
        examples.is_validation = [is_validation(row[roles.split]) for row in cells]
    examples.table, examples.chosen = table, roles.named(table.columns)
    return examples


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
            size, digest = os.fstat(file.fileno()).st_size, hashlib.sha1(file.read(OPENING))
            # Uncompressed scans and recordings of one size can begin with the same margin or silence.
            for offset in range(OPENING, size, max(PROBE, size // PROBES)):
                file.seek(offset)
                digest.update(file.read(PROBE))
            return size, digest.digest()
    except OSError:
        return None


def readable(results: Sequence[Any]) -> dict[int, Any]:
    """The results that are no error, by place. The user is told of the others."""
    report_skipped({str(own.path): own.cause for own in results if isinstance(own, UnreadableFile)})
    return {place: own for place, own in enumerate(results) if not isinstance(own, UnreadableFile)}
