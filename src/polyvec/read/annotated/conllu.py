"""CoNLL-U, the format of Universal Dependencies: reading it with checks, and writing it."""

import re
from collections.abc import Iterator, Sequence

from polyvec.core.errors import MalformedLine
from polyvec.read.annotated.sentence import BLANK, Sentence

COLUMNS = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "head": 6, "deprel": 7}
WIDTH, DEPS, MISC = 10, 8, 9
RANGE, EMPTY_NODE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})"), re.compile(r"\d+\.\d+")
GLUED = "SpaceAfter=No"


def cells_of(line: str) -> list[str]:
    """An editor may have turned the tabs to spaces, or a spreadsheet added empty columns."""
    return [cell.strip() for cell in line.rstrip().split("\t")] if "\t" in line else line.split()


def read_sentence(lines: Sequence[str], first: int, checked: bool) -> Sentence:
    """`first` is the number of the first line. If `checked`, heads must be absent or make one tree."""
    sentence, rows, numbers = Sentence([], lines=list(lines)), list[list[str]](), []
    for number, line in enumerate(lines, first):
        if line[0] == "#":
            if rows:
                raise MalformedLine(
                    number, "is a comment inside a sentence; an empty line must end the sentence"
                )
            continue
        cells, place = cells_of(line), len(rows)
        if len(cells) != WIDTH or not all(cells):
            raise MalformedLine(number, f"has {sum(map(bool, cells))} of CoNLL-U's {WIDTH} columns")
        last = place
        if cells[0] == str(place + 1):
            rows.append(cells)
            numbers.append(number)
        elif (found := RANGE.fullmatch(cells[0])) and place + 1 == int(found[1]) < int(found[2]):
            last = int(found[2]) - 1
            if any(start + size > place for start, (size, _) in [*sentence.fused.items()][-1:]):
                raise MalformedLine(number, f"has the range {cells[0]}, which overlaps the one before it")
            sentence.fused[place] = last + 1 - place, cells[1]
        elif EMPTY_NODE.fullmatch(cells[0]):
            continue
        else:
            raise MalformedLine(number, f"has the id {cells[0]!r} where word {place + 1} is due")
        if GLUED in cells[MISC]:
            sentence.glued.add(last)
    if any(start + size > len(rows) for start, (size, _) in sentence.fused.items()):
        raise MalformedLine(first + len(lines) - 1, "ends the sentence before the words of its last range")
    sentence.words = [row[1] for row in rows]
    if checked:
        sentence.tags = {name: [row[place] for row in rows] for name, place in COLUMNS.items()}
        if heads := tree_of(sentence.tags.pop("head"), sentence.tags["deprel"], numbers):
            sentence.tags["head"] = heads
    return sentence


def tree_of(cells: list[str], relations: list[str], numbers: list[int]) -> list[int] | None:
    if all(cell == BLANK for cell in cells):
        return None
    for cell, relation, number in zip(cells, relations, numbers, strict=True):
        if not (cell.isdecimal() and len(cell) < 10 and int(cell) <= len(cells)):
            raise MalformedLine(number, f"has the head {cell!r}, and its sentence has {len(cells)} words")
        if relation == BLANK:
            raise MalformedLine(number, "has a head but no relation")
    heads = list(map(int, cells))
    if len(roots := [number for head, number in zip(heads, numbers, strict=True) if not head]) > 1:
        raise MalformedLine(roots[1], "is a second root of its sentence")
    visitors = [-1] + [0] * len(heads)
    for word in range(1, len(heads) + 1):
        above = word
        while not visitors[above]:
            visitors[above], above = word, heads[above - 1]
        if visitors[above] == word:
            raise MalformedLine(numbers[above - 1], "is in a cycle of heads that never reaches the root")
    return heads


def bare_lines(sentence: Sentence) -> Iterator[str]:
    """The lines of a sentence with no annotation."""
    number = 1
    for form, words, is_glued in sentence.tokens():
        misc = GLUED if is_glued and number + len(words) <= len(sentence.words) else BLANK
        if len(words) > 1:
            yield "\t".join([f"{number}-{number + len(words) - 1}", form, *BLANK * 7, misc])
        for word in words:
            yield "\t".join(
                [str(number), " ".join(word.split()), *BLANK * 7, BLANK if len(words) > 1 else misc]
            )
            number += 1


def as_conllu(sentence: Sentence, name: str) -> str:
    """The sentence's own lines, if it has any, with its tags put in their columns.

    New heads outdate an enhanced graph, so they take it away, with its empty nodes.
    """
    lines = sentence.lines or list(bare_lines(sentence))
    comments = [line.rstrip() for line in lines if line[0] == "#"]
    named = {line[1:].partition("=")[0].strip() for line in comments}
    written = comments + [f"# sent_id = {name}"] * ("sent_id" not in named)
    if "text" not in named:
        written.append(f"# text = {' '.join(sentence.spelled()[0].split())}")
    columns = [(COLUMNS[kind], tags) for kind, tags in sentence.tags.items() if kind in COLUMNS]
    is_parsed = "head" in sentence.tags
    for cells in map(cells_of, lines[len(comments) :]):
        if cells[0].isdecimal():
            for place, tags in columns:
                cells[place] = " ".join(str(tags[int(cells[0]) - 1]).split())
            cells[DEPS] = BLANK if is_parsed else cells[DEPS]
        if not (is_parsed and "." in cells[0]):
            written.append("\t".join(cells))
    return "\n".join(written) + "\n\n"
