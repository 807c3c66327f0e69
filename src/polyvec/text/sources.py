"""Whatever a user gives as a corpus for word or paragraph vectors, read into a `Corpus`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.read.blame import reading
from polyvec.read.collection import Documents, checked, report_skipped, text_in_parts
from polyvec.read.columns import CorpusColumns
from polyvec.read.events import read_baskets
from polyvec.read.formats import TABLES, format_of
from polyvec.read.walk import walk
from polyvec.text.corpus import Corpus

Sentences: TypeAlias = Callable[[str], Iterable[str]] | None


def read_corpus(
    corpus: Corpus, data: Any, columns: CorpusColumns, *, whole_files: bool, sentences: Sentences = None
) -> None:
    """With `whole_files`, each file of a folder is one sequence, rather than each of its lines."""
    data = checked(data)
    if columns.group_column:
        if not isinstance(data, Path) or data.is_dir():
            raise UsageError("group_column is for one table. Join your tables in one file.")
        if format_of(data) not in TABLES:
            raise UnreadableFile(data, "it is not a table, so it has no columns to group by")
        with reading(data):
            baskets = read_baskets(data, columns)
        corpus.add_sequences(baskets.values())
        corpus.names = list(baskets)
    elif whole_files or not isinstance(data, Path):
        add_documents(corpus, Documents(data, columns), sentences)
    elif data.is_dir():
        read_folder(corpus, data, columns, sentences)
    else:
        read_one(corpus, data, columns, sentences)


def add_documents(corpus: Corpus, documents: Documents, sentences: Sentences) -> None:
    if sentences:
        corpus.add_sequences(
            part for entry in documents for part in (sentences(entry) if isinstance(entry, str) else [entry])
        )
    else:
        corpus.add_sequences(documents)
        corpus.names = documents.ids


def read_one(corpus: Corpus, path: Path, columns: CorpusColumns, sentences: Sentences) -> None:
    if format_of(path) in TABLES:
        return add_documents(corpus, Documents(path, columns), sentences)
    with reading(path):
        text = text_in_parts(path)
        if sentences or corpus.settings.join_hyphens:
            from polyvec.text.sentences import whole_paragraphs

            text = map(corpus.settings.mend, whole_paragraphs(text))
        corpus.add_lines(("\n".join([*sentences(part), ""]) for part in text) if sentences else text)


def read_folder(corpus: Corpus, folder: Path, columns: CorpusColumns, sentences: Sentences) -> None:
    listing = walk(str(folder))
    skipped = dict(listing.closed)
    for path in map(Path, sorted(listing.files)):
        size = corpus.size
        try:
            read_one(corpus, path, columns, sentences)
        except UnreadableFile as error:
            if corpus.size != size:  # its first part is in the corpus already
                raise
            skipped[str(path)] = error.cause
    corpus.names = None
    report_skipped(skipped)
