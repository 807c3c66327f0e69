"""Running text to sentences, by sentencex's rules and lists of abbreviations."""

import re
from collections.abc import Iterable, Iterator

from polyvec.read.text import sections, well_formed
from polyvec.text.language import languages_in

PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
INNER_END = re.compile(r"[^\w\s,'’\"()-]\W*\w|\n")  # without one, a text is a single sentence
TRIMMED = re.compile(r"\S(.*\S)?")


def sentences_in(text: str, language: str | None) -> Iterator[str]:
    """An empty line ends a sentence, and a single line break does not."""
    import sentencex

    for _, section in sections(well_formed(text).replace("\r\n", "\n")):
        code = language or next(iter(languages_in(section)), "en")
        for paragraph in PARAGRAPH_END.split(section):
            yield from filter(None, map(str.strip, sentencex.segment(code, " ".join(paragraph.split()))))


def whole_paragraphs(text: Iterable[str]) -> Iterator[str]:
    """Cut a stream anew: at an empty line if there is one, else after a line that ends with no hyphen."""
    held = ""
    for part in text:
        held += part
        cuts = (
            found.end()
            for end in (r"\n[ \t\r]*\n", r"[.!?。।]\r?\n", r"\w\r?\n", r"\w ")
            if (found := re.search(end, held[len(held) - len(part) // 2 :]))
        )
        if cut := next(cuts, None):
            cut += len(held) - len(part) // 2
            yield held[:cut]
            held = held[cut:]
    yield held


def sentence_spans(text: str, language: str | None) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. Together they hold every character but white space."""
    spans: list[tuple[int, int]] = []
    if not INNER_END.search(text):
        return [found.span() for found in [TRIMMED.search(text)] if found]
    solid = [place for place, letter in enumerate(text) if not letter.isspace()]
    done = 0
    for sentence in sentences_in(text, language):
        first, done = done, min(len(solid), done + len("".join(sentence.split())))
        spans += [(solid[first], solid[done - 1] + 1)] if done > first else []
    return spans + ([(solid[done], solid[-1] + 1)] if done < len(solid) else [])
