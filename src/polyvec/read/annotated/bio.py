"""Entities as a tag on each word, one word a line: BIO and its relatives IOB1, BIOES and BILOU."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from polyvec.core.errors import MalformedLine
from polyvec.read.annotated.sentence import Sentence
from polyvec.read.grid import TITLE_ROWS

TAG = re.compile(r"O|[BIESLU](?:[-_]\S+)?", re.IGNORECASE)
HEADERS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "entity", "bio", "iob"}
DOCUMENT = "-DOCSTART-"
SAMPLE = 2000  # lines
LONGEST = 10_000  # characters in a line


def by(separator: str) -> Callable[[str], list[str]]:
    return lambda line: next(csv.reader([line.rstrip(separator)], delimiter=separator), [])


SPLITTERS = (lambda line: line.rstrip().split("\t"), str.split, by(","), by(";"))


class Layout(NamedTuple):
    split: Callable[[str], list[str]]
    word: int
    tag: int  # from the end if it is the last
    share: float  # of the lines that have a tag there

    def tag_in(self, cells: list[str]) -> str:
        return cells[self.tag].strip() if len(cells) > max(self.word + 1, self.tag) else ""


def layout_of(lines: Sequence[str]) -> Layout:
    """The separator, and the last column of tags, under which most lines have a tag."""
    sample = [line for line in lines[:SAMPLE] if line.strip(",; \t") and not line.startswith("# ")]
    found = []
    for split in SPLITTERS:
        rows = [cells for line in sample if len(line) < LONGEST and (cells := split(line))]
        numbered = sum(len(cells) > 2 and cells[0].isdecimal() for cells in rows) > 0.9 * len(rows)
        for tag in (-1, *range(4, int(numbered), -1)):
            layout = Layout(split, int(numbered), tag, 0)
            tagged = sum(bool(TAG.fullmatch(layout.tag_in(cells))) for cells in rows)
            found.append(layout._replace(share=tagged / max(1, len(sample))))
    return max(found, key=lambda layout: round(layout.share, 1))


def without_header(lines: list[str], layout: Layout) -> list[str]:
    """A row that names the columns is blanked, and any title above it; the lines keep their numbers."""
    names = (layout.tag_in(layout.split(line[:LONGEST])).casefold() for line in lines[:TITLE_ROWS])
    start = next((place for place, name in enumerate(names, 1) if name in HEADERS), 0)
    return [""] * start + lines[start:]


def read_sentence(lines: Sequence[str], first: int, layout: Layout) -> Sentence:
    words, tags = [], []
    for number, line in enumerate(lines, first):
        cells = layout.split(line) if len(line) < LONGEST else []
        tag = layout.tag_in(cells)
        if TAG.fullmatch(tag) and cells[layout.word].strip():
            words.append(cells[layout.word].strip())
            tags.append(tag)
        elif words or line[:2].strip() != "#":
            fault = f"has the tag {tag!r}" if tag and not TAG.fullmatch(tag) else "is not a word and its tag"
            raise MalformedLine(number, f"{fault}; tags are O, B-type and I-type")
    if words[:1] == [DOCUMENT]:
        del words[0], tags[0]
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
