"""A collection of documents, read one at a time: a file's lines, a table's rows or a folder's files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from polyvec.core.compute import usable_cores
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError, or_raise
from polyvec.core.parallel import chain_reads
from polyvec.core.places import located
from polyvec.core.progress import count, notice
from polyvec.read.blame import reading
from polyvec.read.columns import DocumentColumns
from polyvec.read.files import is_read_whole, read_file
from polyvec.read.formats import TABLES, format_of
from polyvec.read.inputs import only_table, text_places
from polyvec.read.rows import as_text, find_id, is_missing, require, row_text
from polyvec.read.small_files import Decoded, small_files_decoded
from polyvec.read.splits import chosen_split
from polyvec.read.text import read_text, split_lines, stream_text
from polyvec.read.walk import walk


class Documents:
    """Iterate once for the texts or token lists; after that, `ids` and `fields` line up with them.

    `fields` are columns to keep. A folder has one, "folder": the sub-folder that a file lies in.
    `split` names the rows to take from a table with a split column, unless `columns` names others.
    """

    def __init__(
        self,
        data: Any,
        columns: DocumentColumns | None = None,
        fields: Iterable[str] = (),
        split: str = "train",
    ) -> None:
        self.ids: list[str] | None = None  # where the source has any
        self.chosen: dict[str, Any] = {}  # a table's text and id columns
        self.fields: dict[str, list[str]] = {name: [] for name in fields}
        self._data, self._columns, self._split = checked(data), columns or DocumentColumns(), split

    def __iter__(self) -> Iterator[Any]:
        data = self._data
        if isinstance(data, Path) and not data.is_dir() and format_of(data) in TABLES:
            return self._rows(data)
        is_folder = isinstance(data, Path) and data.is_dir()
        fields = {name for name in self.fields if not is_folder or name.casefold() != "folder"}
        if fields or self._columns.names_any:
            raise UsageError(
                f"The column options are for one table, and {data if isinstance(data, Path) else 'this'} is "
                + ("a folder. Join its tables, or group by folder." if is_folder else "not a table.")
            )
        if isinstance(data, Path):
            return self._files(data) if is_folder else self._lines(data)
        if isinstance(data, list | tuple) and data and all(isinstance(entry, os.PathLike) for entry in data):
            self.ids = list(map(str, data))
            return map(or_raise, texts_of(data))
        return (entry if type(entry) is str else in_memory(entry) for entry in data)

    def _rows(self, path: Path) -> Iterator[str]:
        with reading(path):
            table = chosen_split(only_table(path, self._columns), self._columns.split, self._split)
            columns = self._columns.among(table.columns)
            places = {name: require(table.columns, name) for name in self.fields}
            if (place := find_id(table, columns)) is not None:
                self.chosen["id_column"] = table.columns[place]
                self.ids = [as_text(row[place]) for row in table.rows()]
            elif table.sheet is not None:
                self.ids = list(map(str, table.numbers()))
            for name, place in places.items():
                self.fields[name] = [as_text(row[place]) for row in table.rows()]
            texts = text_places(path, table, columns, places.values(), prose=True)
            self.chosen["text_column"] = [table.columns[place] for place in texts]
            yield from (row_text(row, texts) for row in table.rows())

    def _lines(self, path: Path) -> Iterator[str]:
        """A line's id is its number in the file, where empty lines make that differ from its place."""
        numbers = []
        with reading(path):
            for number, line in enumerate(whole_lines(text_in_parts(path)), 1):
                if line and not line.isspace():
                    numbers.append(number)
                    yield line
        if numbers and numbers[-1] != len(numbers):
            self.ids = list(map(str, numbers))

    def _files(self, folder: Path) -> Iterator[str]:
        listing = walk(str(folder))
        self.ids, skipped = [], dict(listing.closed)
        paths = list(map(Path, sorted(listing.files)))
        for path, text in zip(paths, texts_of(paths), strict=True):
            if isinstance(text, UnreadableFile):
                skipped[str(path)] = text.cause
            else:
                yield text
                self.ids.append(path.relative_to(folder).as_posix())
        for name in self.fields:
            self.fields[name] = [id.partition("/")[0] * ("/" in id) for id in self.ids]
        report_skipped(skipped)


def checked(data: Any) -> Any:
    """A path that exists, or an iterable of documents."""
    if isinstance(data, os.PathLike):
        if not (path := Path(data).expanduser()).exists():
            raise PolyvecError(f"There is no file or folder {path}.")
        return path
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise UsageError(
            "A corpus is a pathlib.Path, or an iterable of texts or token lists. A string is one text."
        )
    if hasattr(data, "columns"):
        raise UsageError("Give one column of the table, not the whole table.")
    if isinstance(data, Mapping):
        raise UsageError("Give the dictionary's values(), which hold the texts.")
    if hasattr(data, "nnz"):
        raise UsageError(
            "Give the texts themselves, not a matrix of counts: every model counts its own words."
        )
    return data


def one_each(values: Iterable[Any], name: str, documents: int) -> list[str]:
    texts = ["" if is_missing(value) else as_text(value) for value in values]
    if len(texts) != documents:
        raise UsageError(f"There are {len(texts):,} {name} for {count(documents, 'document')}.")
    return texts


def in_memory(entry: Any) -> Any:
    if is_missing(entry):
        return ""
    return text_of(entry) if isinstance(entry, os.PathLike) else entry


def text_of(path: Any) -> str:
    if isinstance(path, Decoded):
        return "\n".join(item.content for item in path)
    path = located(path).expanduser()
    with reading(path):
        if format_of(path) is None:  # corpora often have no extension, or one such as .en or .tok
            return read_text(path)
        return "\n".join(item.content for item in read_file(path, {"text"}))


def text_or_error(value: Any) -> str | UnreadableFile:
    try:
        return text_of(value) if isinstance(value, os.PathLike | Decoded) else value
    except UnreadableFile as error:
        return error


def texts_of(paths: Iterable[Any]) -> Iterator[str | UnreadableFile]:
    return chain_reads(
        small_files_decoded(paths, {"text"}),
        lambda source: [text_or_error(source)],
        in_pool=lambda source: not isinstance(source, Decoded) and is_read_whole(source),
        threads=usable_cores(),
    )


def text_in_parts(path: Path) -> Iterable[str]:
    return stream_text(path) if format_of(path) in ("plain", None) else [text_of(path)]


def whole_lines(parts: Iterable[str]) -> Iterator[str]:
    held: list[str] = []
    after_return = False
    for part in chain(parts, ["\n"]):
        text = part.removeprefix("\n") if after_return else part
        after_return = part.endswith("\r")
        first, *others = split_lines(text)
        held.append(first)
        if others:
            yield "".join(held)
            held = [others.pop()]
            yield from others


def report_skipped(skipped: dict[str, str]) -> None:
    if skipped:
        notice(f"Skipped {count(len(skipped), 'file')}, such as {min(skipped)}: {skipped[min(skipped)]}.")
