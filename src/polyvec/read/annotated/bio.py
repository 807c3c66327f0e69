"""Entities as a tag on each word, one word a line: BIO and its relatives IOB1, BIOES and BILOU."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from polyvec.core.errors import MalformedLine
from polyvec.read.annotated.sentence import Sentence
from polyvec.read.grid import TITLE_ROWS

TAG = re.compile(r"O|[BIESLU](?:[-_]\S+)?", re.IGNORECASE)
HEADERS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "entity", "bio", "iob"}
WORD_HEADERS = ("word", "words", "token", "tokens", "form", "text")
CHUNKS = {"B-NP", "I-NP", "B-VP", "I-VP"}
DOCUMENT = "-DOCSTART-"
SAMPLE = 2000  # lines
LONGEST = 10_000  # characters in a line


def cells_of(line: str, separator: str) -> list[str]:
    if len(line) > LONGEST:
        return []
    if separator in ",;":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]


class Layout(NamedTuple):
    separator: str
    width: int  # the usual number of cells
    word: int
    tag: int
    share: float  # of the lines that have a tag there
    is_typed: bool  # whether some tag is one such as B-person, which prose would not have
    group: int | None = None  # the column that names sentences
    start: int = 0  # lines of title and header


def layout_of(lines: Sequence[str]) -> Layout:
    """The separator under which most lines have a tag, and the columns' roles."""
    return max((layout_under(lines[:SAMPLE], own) for own in "\t ,;"), key=lambda own: round(own.share, 1))


def layout_under(lines: Sequence[str], separator: str) -> Layout:
    tops = [[cell.casefold() for cell in cells_of(line, separator)] for line in lines[:TITLE_ROWS]]
    start = next(
        (
            place
            for place, own in enumerate(tops, 1)
            if HEADERS & {*own[1:]} and len(own) < 9 and not any(map(TAG.fullmatch, own))
        ),
        0,
    )
    rows = [
        cells_of(line, separator)
        for line in lines[start:]
        if line.strip(",; \t") and not line.startswith("# ")
    ]
    width = max((widths := Counter(map(len, rows))), key=widths.__getitem__, default=0)
    if not 2 <= width <= 12:
        return Layout(separator, width, 0, 1, 0, False)
    columns = [[row[place] if place < len(row) else "" for row in rows] for place in range(width)]
    shares = [sum(map(bool, map(TAG.fullmatch, own))) / len(rows) for own in columns]
    # Of nested entities the outer come first, and CoNLL-2003 has its chunks before them.
    tag = max(
        range(1, width),
        key=lambda at: (
            shares[at] > 0.9,
            not CHUNKS & {*columns[at]},
            shares[at] if shares[at] <= 0.9 else 0,
        ),
    )
    word = next(
        (place for place in range(tag) if not is_numbering(columns[place]) and not is_naming(columns[place])),
        0,
    )
    word = (
        next((place for place, name in enumerate(tops[start - 1][:tag]) if name in WORD_HEADERS), word)
        if start
        else word
    )
    group = next((place for place in range(word) if is_naming(columns[place])), None)
    is_typed = any(len(own) > 2 and TAG.fullmatch(own) for own in columns[tag])
    return Layout(separator, width, word, tag, shares[tag], is_typed, group, start)


def is_numbering(cells: Sequence[str]) -> bool:
    return sum(map(str.isdecimal, cells)) > 0.8 * len(cells)


def is_naming(cells: Sequence[str]) -> bool:
    """Mostly as in the line above, or left empty for that."""
    return 2 * sum(cell in (above, "") for above, cell in pairwise(cells)) >= max(2, len(cells) - 1)


def read_sentences(lines: Sequence[str], first: int, layout: Layout) -> Iterator[Sentence]:
    """Those of a run of lines, of which the first has the number `first`."""
    words, tags, name = list[str](), list[str](), ""
    for number, line in enumerate(lines, first):
        cells = cells_of(line, layout.separator)
        tag = cells[layout.tag] if layout.tag < len(cells) else ""
        is_comment = line[:2] == "# " or (line[0] == "#" and layout.word > 0)
        if (
            number <= layout.start
            or line.startswith(DOCUMENT)
            or (is_comment and not words and not TAG.fullmatch(tag))
        ):
            continue
        if layout.separator == " " and len(cells) > layout.width:
            raise MalformedLine(
                number, f"has {len(cells)} columns, unlike the others; for words with spaces, use tabs"
            )
        if not (TAG.fullmatch(tag) and cells[layout.word]):
            fault = f"has the tag {tag!r}" if tag and not TAG.fullmatch(tag) else "is not a word and its tag"
            raise MalformedLine(number, f"{fault}; tags are O, B-type and I-type")
        if layout.group is not None and cells[layout.group] not in (name, ""):
            yield tagged(words, tags)
            words, tags, name = [], [], cells[layout.group]
        words.append(cells[layout.word])
        tags.append(tag)
    yield tagged(words, tags)


def tagged(words: list[str], tags: Sequence[str]) -> Sentence:
    return Sentence(words, {"bio": as_bio(entity_spans(tags), len(words))})


def entity_spans(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The first word, the word after the last, and the type. A stray I begins one, as in conlleval."""
    first, kind = 0, None
    for place, tag in enumerate([*tags, "O"]):
        mark, own = tag[0].upper(), tag[2:] or "entity"
        if kind and (mark in "OBSU" or own != kind):
            yield first, place, kind
            kind = None
        if mark != "O" and not kind:
            first, kind = place, own
        if kind and mark in "ESLU":
            yield first, place + 1, kind
            kind = None


def as_bio(spans: Iterable[tuple[int, int, str]], length: int) -> list[str]:
    tags = ["O"] * length
    for first, end, kind in spans:
        tags[first:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - first - 1)
    return tags
