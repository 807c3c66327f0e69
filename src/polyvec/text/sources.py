"""Whatever a user gives as a corpus, read into a `Corpus`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.progress import count, notice
from polyvec.read.columns import CorpusColumns
from polyvec.read.events import read_baskets
from polyvec.read.files import read_file, reading
from polyvec.read.formats import TABLES, format_of
from polyvec.read.inputs import only_table, table_texts
from polyvec.read.rows import as_text, find_id
from polyvec.read.text import read_text, stream_text
from polyvec.read.walk import walk
from polyvec.text.corpus import Corpus


def read_corpus(corpus: Corpus, data: Any, columns: CorpusColumns, *, whole_files: bool) -> None:
    """With `whole_files`, each file of a folder is one sequence, rather than each of its lines."""
    if isinstance(data, os.PathLike):
        path = Path(data).expanduser()
        if path.is_dir():
            read_folder(corpus, path, columns, whole_files)
        elif path.exists():
            corpus.names = read_one(corpus, path, columns)
        else:
            raise PolyvecError(f"There is no file or folder {path}.")
    elif isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise UsageError(
            "A corpus is a pathlib.Path, or an iterable of texts or token lists. A string is one text."
        )
    elif hasattr(data, "columns"):
        raise UsageError("Give one column of the table, not the whole table.")
    else:
        corpus.add_sequences(text_of(entry) if isinstance(entry, os.PathLike) else entry for entry in data)


def text_of(path: Any) -> str:
    path = Path(path)
    with reading(path):
        if format_of(path) is None:  # corpora often have no extension, or one such as .en or .tok
            return read_text(path)
        return "\n".join(item.content for item in read_file(path, {"text"}))


def read_one(corpus: Corpus, path: Path, columns: CorpusColumns) -> list[str] | None:
    """Add a file's lines, rows or baskets, and give their names if they have any."""
    form = format_of(path)
    if columns.group_column and form not in TABLES:
        raise UnreadableFile(path, "it is not a table, so it has no columns to group by")
    with reading(path):
        if columns.group_column:
            baskets = read_baskets(path, columns)
            corpus.add_sequences(baskets.values())
            return list(baskets)
        if form in TABLES:
            table = only_table(path, columns)
            corpus.add_sequences(table_texts(path, table, columns))
            place = find_id(table, columns)
            return None if place is None else [as_text(row[place]) for row in table.rows()]
        corpus.add_lines(stream_text(path) if form in ("plain", None) else [text_of(path)])
    return None


def read_folder(corpus: Corpus, folder: Path, columns: CorpusColumns, whole_files: bool) -> None:
    if columns.group_column or (whole_files and any(columns.get_params().values())):
        raise UsageError(
            f"These column options are for one table, and {folder} is a folder. Join its tables."
        )
    listing = walk(str(folder))
    paths, skipped = [Path(name) for name in sorted(listing.files)], dict(listing.closed)

    def documents(names: list[str]) -> Iterator[str]:
        for path in paths:
            try:
                yield text_of(path)
                names.append(path.relative_to(folder).as_posix())
            except UnreadableFile as error:
                skipped[str(path)] = error.cause

    if whole_files:
        corpus.names = []
        corpus.add_sequences(documents(corpus.names))
    for path in () if whole_files else paths:
        size = corpus.size
        try:
            read_one(corpus, path, columns)
        except UnreadableFile as error:
            if corpus.size != size:  # its first part is in the corpus already
                raise
            skipped[str(path)] = error.cause
    if skipped:
        notice(f"Skipped {count(len(skipped), 'file')}, such as {min(skipped)}: {skipped[min(skipped)]}.")
