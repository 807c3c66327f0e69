"""Telling CoNLL-U from BIO, and reading a file or a treebank's folder of either."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.progress import notice
from polyvec.read.annotated import bio, conllu
from polyvec.read.annotated.sentence import Sentence
from polyvec.read.blame import reading
from polyvec.read.collection import checked
from polyvec.read.formats import format_of, suffix_of
from polyvec.read.splits import by_split
from polyvec.read.text import read_text, split_lines
from polyvec.read.walk import walk

CONLLU = (".conllu",)
BIO = (".conll", ".bio", ".iob", ".iob2")
NOT_DATA = re.compile(r"(README|LICEN[CS]E|CONTRIBUTING)\b", re.IGNORECASE)
WORD_LINE = re.compile(r"\d[\d.-]*(\s+\S+){7}")


def reader_for(
    path: Path, lines: Sequence[str], tagged: bool
) -> Callable[[list[str], int], Iterable[Sentence]] | None:
    sample = [line for line in lines[: bio.SAMPLE] if line.strip() and line[0] != "#"]
    word_lines = sum(bool(WORD_LINE.match(own)) and "_" in own.split() for own in sample)
    if suffix_of(path) in CONLLU or 2 * word_lines > len(sample):
        return lambda block, first: [conllu.read_sentence(block, first, tagged)]
    layout = bio.layout_of(lines)
    # Prose too may have lines that end in "I" or "O", so only a file of hardly anything else passes.
    if suffix_of(path) in BIO or (layout.share > 0.5 if tagged else layout.share > 0.9 and layout.is_typed):
        return partial(bio.read_sentences, layout=layout)
    return None


def read_sentences(path: Path, tagged: bool) -> list[Sentence] | None:
    """None for a file in neither format. Unless `tagged`, only the words matter."""
    if path.is_dir() or format_of(path) not in (None, "plain", "delimited"):
        return None
    with reading(path):
        lines = split_lines(read_text(path).replace("\n\ufeff", "\n"))  # joined files keep their marks
        if not (read := reader_for(path, lines, tagged)):
            return None
        sentences = [own for first, block in blocks(lines) for own in read(block, first) if own.words]
    if not sentences:
        raise UnreadableFile(path, "it has no sentences")
    return sentences


def blocks(lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The runs of lines between empty ones, each with the number of its first."""
    number = 1
    for is_filled, run in groupby(lines, lambda line: bool(line.strip(",; \t\xa0\ufeff"))):
        block = list(run)
        if is_filled:
            yield number, block
        number += len(block)


def files_of(data: Any, split: str, suffixes: Sequence[str]) -> list[Path]:
    """The file itself; of a folder, the files whose names hold the split's, or else all of them."""
    if not (path := checked(data)).is_dir():
        return [path] * (split != "dev")
    files = [own for own in sorted(map(Path, walk(str(path)).files)) if not NOT_DATA.match(own.name)]
    if not files:
        raise PolyvecError(f"There is nothing in {path}.")
    if 0 < len(suited := [own for own in files if suffix_of(own) in suffixes]) < len(files):
        forms = sorted({suffix_of(own) or own.name for own in files} - {*suffixes})
        if split != "dev" and ".json" not in suffixes:
            notice(f"Taking the {suffix_of(suited[0])} files of {path}, and not its {', '.join(forms[:5])}.")
        files = suited
    names = [str(own.relative_to(path)) for own in files]
    named = {name: [files[at] for at in places] for name, places in by_split(names).items()}
    if split == "any" or not any(named.values()):
        return files * (split != "dev")
    if split == "dev":
        return named["dev"]
    taken = {own for name, found in named.items() if name != split for own in found}
    others = [own for own in files if own not in taken] if split == "train" else named["dev"]
    if not (chosen := named[split] or others):
        raise PolyvecError(f"No file in {path} has {split} in its name. Give the file itself.")
    notice(f"Taking {', '.join(own.name for own in chosen[:5])}{', ...' * (len(chosen) > 5)}.")
    return chosen


def sentences_from(X: Any, y: Any, split: str) -> list[Sentence]:
    """From a `Path`, or from lists of words with `y`, their lists of BIO tags or parts of speech."""
    if isinstance(X, os.PathLike):
        return read_tagged(X, split)
    rows = list(checked(X))
    if rows and all(isinstance(own, Sentence) for own in rows):
        return rows
    if y is None or not rows or len(rows) != len(tags := list(checked(y))):
        raise UsageError(
            "Give a pathlib.Path to a CoNLL-U or BIO file, or lists of words and as many lists of tags."
        )
    for number, (words, own) in enumerate(zip(rows, tags, strict=True), 1):
        if (
            isinstance(words, str)
            or len(words) != len(own)
            or not all(isinstance(one, str) and one for one in (*words, *own))
        ):
            raise UsageError(
                f"Sentence {number} must be a list of words, with a tag for each; both are strings."
            )
    pairs = [(list(words), list(own)) for words, own in zip(rows, tags, strict=True) if len(own)]
    every = {tag for _, own in pairs for tag in own}
    if not (odd := sorted(tag for tag in every if not bio.TAG.fullmatch(tag))) and every:
        return [bio.tagged(*own) for own in pairs]
    if not every or any(tag[:2] in ("B-", "I-") for tag in every):
        raise UsageError(
            f"There is the tag {odd[0]!r}; tags of entities are O, B-type and I-type."
            if odd
            else "There are no words."
        )
    return [Sentence(words, {"upos": own}) for words, own in pairs]


def read_tagged(data: Any, split: str) -> list[Sentence]:
    sentences = []
    for path in files_of(data, split, CONLLU + BIO):
        if (own := read_sentences(path, tagged=True)) is None:
            raise UnreadableFile(
                path, "it is neither CoNLL-U nor BIO (a word and a tag such as O or B-person on each line)"
            )
        sentences += own
    return sentences
