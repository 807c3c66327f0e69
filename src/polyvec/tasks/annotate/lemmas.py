"""Lemmas from a word and its tags: the word's own if it was seen, else the edit that suits its ending."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Self

LONGEST_ENDING = 6
WHOLE_WORD_CLUES, LEAST_VOTES = 3, 2
LONGEST_WORD = 100  # longer ones are addresses and the like


def edit_between(word: str, lemma: str) -> str:
    """The case (0 as it is, 1 lower, 2 with a capital), then what to take off and put on at each end."""
    cased = (word, word.lower(), word.capitalize())
    case = max(range(3), key=lambda case: (cased[case][:1] == lemma[:1], len(set(cased[case]) & set(lemma))))
    case = 1 if word.islower() and lemma.islower() else case
    start, other, size = SequenceMatcher(None, word := cased[case], lemma, False).find_longest_match()
    return "\t".join((str(case), word[:start], lemma[:other], word[start + size :], lemma[other + size :]))


def edited(word: str, edit: str) -> str | None:
    """None if the word lacks what the edit takes off."""
    case, old_start, new_start, old_end, new_end = edit.split("\t")
    word = (word, word.lower(), word.capitalize())[int(case)]
    if not (word.startswith(old_start) and word[len(old_start) :].endswith(old_end)):
        return None
    return new_start + word[len(old_start) : len(word) - len(old_end)] + new_end or None


def clues(word: str, part: str, form: str) -> Iterator[str]:
    """Ever vaguer descriptions of a word, given its part of speech and its finer tag or features."""
    lower = word.lower()
    yield from (f"{part} {form} ={word}", f"{part} {form} ~{lower}", f"{part} ={word}")
    case = "AA" if word.isupper() and len(word) > 1 else "A" if word[0].isupper() else "a"
    for size in range(min(LONGEST_ENDING, len(lower)), -1, -1):
        yield f"{part} {form} {case} {lower[len(lower) - size :]}"
    yield f"{part} {case}"


@dataclass
class Lemmatizer:
    edits: dict[str, str] = field(default_factory=dict)  # by clue

    @classmethod
    def learn(cls, examples: Iterable[tuple[str, str, str, str]]) -> Self:
        """From each word with its part of speech, its finer tag and its lemma."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for (word, part, form, lemma), times in Counter(examples).items():
            if len(word) <= LONGEST_WORD:
                edit = edit_between(word, lemma)
                for place, clue in enumerate(clues(word, part, form)):
                    # Unseen words are rare ones, so on an ending each word has one vote.
                    votes[clue][edit] += LEAST_VOTES * times if place < WHOLE_WORD_CLUES else 1
        return cls(
            {clue: own.most_common(1)[0][0] for clue, own in votes.items() if own.total() >= LEAST_VOTES}
        )

    def lemma(self, word: str, part: str, form: str) -> str:
        found = (edited(word, self.edits[clue]) for clue in clues(word, part, form) if clue in self.edits)
        return next(filter(None, found), word)
