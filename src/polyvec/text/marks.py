"""Where a passage has a query's words, in any of their English forms."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import Stemmer

WORD = re.compile(r"[^\W_]+")


def marked(text: str, words: Collection[str], phrases: Sequence[re.Pattern[str]]) -> list[str]:
    """The text in pieces, of which every second one matches."""
    stem, found = Stemmer.Stemmer("english").stemWords, list(WORD.finditer(text)) if words else []
    wanted = set(stem([own.lower() for own in words]))
    stems = stem([own[0].lower() for own in found])
    spans = [own.span() for own, root in zip(found, stems, strict=True) if root in wanted]
    edges = [0]
    for start, end in sorted(spans + [own.span() for phrase in phrases for own in phrase.finditer(text)]):
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]
