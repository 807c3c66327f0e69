"""A sentence as its words, with a list of tags for each kind of annotation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Span = tuple[int, int]
BLANK = "_"


@dataclass(slots=True)
class Sentence:
    words: list[str]
    tags: dict[str, list[Any]] = field(default_factory=dict)  # lemma, upos, xpos, feats, head, deprel, bio
    # Tokens of several words, such as "don't": by the first word's place, how many there are and the token.
    fused: dict[int, tuple[int, str]] = field(default_factory=dict)
    glued: set[int] = field(default_factory=set)  # the places of the last words of tokens with no space after
    spans: list[Span] | None = None  # of the words, if they were found in a running text
    lines: list[str] | None = None  # of the CoNLL-U file that it came from

    def tokens(self) -> Iterator[tuple[str, list[str], bool]]:
        """Each token as it is written, its words, and whether the next follows without a space."""
        place = 0
        while place < len(self.words):
            size, form = self.fused.get(place) or (1, self.words[place])
            place += size
            yield form, self.words[place - size : place], place - 1 in self.glued

    def spelled(self) -> tuple[str, list[Span]]:
        """The text that the tokens make, and where each word lies in it."""
        pieces, spans, at = [], [], 0
        for form, words, is_glued in self.tokens():
            spans += spans_of(words, form, at)
            pieces += [form, "" if is_glued else " "]
            at += len(form) + (not is_glued)
        return "".join(pieces[:-1]), spans


def spans_of(words: Sequence[str], token: str, start: int) -> list[Span]:
    """Words that do not spell their token, as zu and dem do not spell zum, each get all of it."""
    if "".join(words) != token:
        return [(start, start + len(token))] * len(words)
    return [(start, start := start + len(word)) for word in words]
