"""Inputs that must be texts, from wherever a task takes them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import MalformedLine, PolyvecError, UnreadableFile, UsageError, or_raise
from polyvec.core.progress import count, notice
from polyvec.read.annotated.sentence import Sentence
from polyvec.read.blame import reading
from polyvec.read.collection import Documents, checked, text_or_error
from polyvec.read.columns import DocumentColumns
from polyvec.read.examples import Examples, examples_from
from polyvec.read.inputs import only_table
from polyvec.read.rows import require, row_text
from polyvec.read.splits import validation_rows
from polyvec.read.text import well_formed
from polyvec.read.walk import walk

ReadWords = Callable[[Path], list[Sentence] | None]
WORDS = (list, tuple, np.ndarray, Sentence)


def texts_in(examples: Examples) -> list[str | UnreadableFile]:
    """Each row's text or file. A row with nothing in it is an empty text."""
    if not len(examples):
        return []
    rows = examples.rows if isinstance(examples.rows, list) else [(examples.rows,)]
    texts = [text_or_error(next((own for own in row if own is not None), "")) for row in rows]
    for text in texts:
        if not isinstance(text, str | UnreadableFile):
            raise UsageError(f"This model takes texts, not a {type(text).__name__}.")
    return [well_formed(text) if isinstance(text, str) else text for text in texts]


def texts_from(data: Any, usual: Mapping[str, Any]) -> list[str]:
    """From a list of texts, or a `Path` to a file, folder or table. `usual` are a model's columns."""
    examples = examples_from(data, {}, labelled=False, split="all", usual=usual)
    return [or_raise(text) for text in texts_in(examples)]


def corpus_from(
    data: Any, options: Mapping[str, Any], split: str, usual: Mapping[str, Any]
) -> tuple[list[str], list[bool], dict[str, Any]]:
    """The texts that are not empty, whether each is for validation, and the columns they came from."""
    columns = DocumentColumns().set_params(**options).after(usual)
    documents = Documents(data, columns, split=split)
    taught, held = list(documents), []
    if split == "train" and documents.chosen and not columns.split:
        with reading(path := checked(data)):
            table = only_table(path, columns)
        if (rows := validation_rows(table)) and len(taught) < sum(1 for _ in table.rows()):
            places = [require(table.columns, name) for name in documents.chosen["text_column"]]
            held = [row_text(row, places) for row in rows]
    if not all(isinstance(text, str) for text in taught):
        raise UsageError("This model learns from texts, not from lists of tokens.")
    kept = [
        (well_formed(text.strip()), side)
        for side, own in enumerate((taught, held))
        for text in own
        if text.strip()
    ]
    if not kept:
        raise PolyvecError(f"There is no text in {data if isinstance(data, Path) else 'the data'}.")
    return [text for text, _ in kept], [bool(side) for _, side in kept], documents.chosen


def words_in(path: Path, read_words: ReadWords) -> list[Sentence] | None:
    """The sentences of a file in a training format, or of a folder's files in one."""
    if not path.is_dir():
        return read_words(path)
    found, files = {}, sorted(map(Path, walk(str(path)).files))
    for file in files:
        try:
            found[file] = read_words(file)
        except UnreadableFile as error:
            if isinstance(error.__cause__, MalformedLine):
                raise
    if 0 < (annotated := sum(map(bool, found.values()))) < len(files):
        notice(f"Taking the {count(annotated, 'annotated file')} of {path}, and not its other files.")
    return [sentence for own in found.values() for sentence in own or ()] or None


def texts_or_words(data: Any, read_words: ReadWords) -> list[str | Sentence]:
    """Like `texts_from`, where an input may also be given as its words, or a file in a training format."""
    if isinstance(data := checked(data), Path):
        return [*(words_in(data, read_words) or texts_from(data, {}))]
    inputs = [one for own in data for one in (isinstance(own, Path) and read_words(own)) or [own]]
    texts = iter(texts_from([own for own in inputs if not isinstance(own, WORDS)], {}))
    return [as_sentence(own) if isinstance(own, WORDS) else next(texts) for own in inputs]


def as_sentence(words: Any) -> Sentence:
    if isinstance(words, Sentence):
        return replace(words, tags={})
    try:
        joined = "".join(words)
    except TypeError:
        raise UsageError(f"A list of words holds strings, unlike {words!r:.60}.") from None
    if not all(map(str.strip, words)):
        raise UsageError(f"There is an empty word in {words!r:.60}.")
    return Sentence(list(words) if joined.isascii() else list(map(well_formed, words)))
