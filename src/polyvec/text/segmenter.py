"""Running text to sentences of words with their offsets, cut the way that some annotated text was."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, Self

from polyvec.read.annotated.sentence import Sentence, spans_of
from polyvec.text.language import languages_in
from polyvec.text.sentences import sentence_spans
from polyvec.text.tokens import pattern

Token = tuple[str, tuple[str, ...]]  # as it is written, and its words
CHUNK = re.compile(r"[^\s\x00-\x1f]+")
ALONE = r"[\p{Han}\p{Hiragana}]"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # each letter is an atom
ATOM = (
    r"(?:https?://|www\.)\S*[\w/]|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"  # addresses
    rf"|[\p{{L}}--{UNSPACED}][[\p{{L}}\p{{M}}\u200c\u200d\xad]--{UNSPACED}]*|\d+|\X"
)
LEAST_GAIN = (5, 3, 2, 2, 1)  # for each level of context, the mistakes that a rule must mend
LEAST_STEMS = 5  # that an ending was seen on


@lru_cache(2**16)
def shape_of(atom: str) -> str:
    if len(atom) > 3 and ("." in atom or "/" in atom):
        return "url"
    if atom[:1].isalpha():
        return (
            "han" if pattern(ALONE).match(atom) else ("A" if atom[0].isupper() else "a") * min(len(atom), 2)
        )
    return "0" if atom[:1].isdigit() else folded(atom)


def folded(word: str) -> str:
    return word.lower().replace("’", "'")


def contexts_of(atoms: Sequence[str], place: int) -> list[str]:
    """Ever fuller descriptions of the gap before an atom."""
    near = [atoms[own] if 0 <= own < len(atoms) else "" for own in range(place - 2, place + 2)]
    (far_left, left, right, far_right), words = map(shape_of, near), list(map(folded, near))
    contexts = (
        (left, right),
        (far_left, left, right, far_right),
        (far_left, left, words[2], far_right),
        (far_left, words[1], right, far_right),
        (far_left, words[1], words[2], words[3]),
    )
    return [" ".join((str(level), *own)) for level, own in enumerate(contexts)]


def usual_cut(atoms: Sequence[str], place: int) -> bool:
    """Where nothing was learned: punctuation stands alone, but for that inside a number."""
    before, left, right, after = (
        atoms[own] if 0 <= own < len(atoms) else "" for own in range(place - 2, place + 2)
    )
    if (left.isdigit() and right in ".,:" and after.isdigit()) or (
        before.isdigit() and left in ".,:" and right.isdigit()
    ):
        return False
    return not (left[0].isalnum() and right[0].isalnum()) or "han" in (shape_of(left), shape_of(right))


@dataclass
class Segmenter:
    """Between two spaces lie atoms: runs of letters or digits, and other characters. Rules say which
    neighbours make one token, and which tokens are several words.
    """

    language: str | None = None
    cuts: dict[str, bool] = field(default_factory=dict)  # by context, where a plainer context misleads
    fused: dict[str, list[str]] = field(default_factory=dict)  # a token's words; one, for an exception
    endings: list[str] = field(default_factory=list)  # that are a word of their own on any stem, such as 's

    @classmethod
    def learn(cls, sentences: Sequence[Sentence]) -> Self:
        sample = " ".join(" ".join(own.words) for own in sentences[:: len(sentences) // 500 + 1])
        new = cls(next(iter(languages_in(sample)), "en"))
        chunks: Counter[tuple[Token, ...]] = Counter()
        for chunk, times in Counter(chunks_of(sentences)).items():
            chunks[whole_atoms(chunk)] += times
        new._learn_cuts(chunks)
        new._learn_fused(chunks)
        return new

    def _learn_cuts(self, chunks: Counter[tuple[Token, ...]]) -> None:
        """A decision list: each level of context keeps only what the levels before it get wrong."""
        gaps, guesses = [], []
        for chunk, times in chunks.items():
            tokens = [form for form, _ in chunk]
            atoms, ends = pattern(ATOM).findall("".join(tokens)), set(accumulate(map(len, tokens)))
            for place, at in enumerate(accumulate(map(len, atoms[:-1])), 1):
                gaps.append((contexts_of(atoms, place), at in ends, times))
                guesses.append(usual_cut(atoms, place))
        for level, least in enumerate(LEAST_GAIN):
            gains: Counter[tuple[str, bool]] = Counter()
            for (contexts, is_cut, times), guess in zip(gaps, guesses, strict=True):
                gains[contexts[level], not guess] += times if is_cut != guess else -times
            self.cuts |= {context: is_cut for (context, is_cut), gain in gains.items() if gain >= least}
            guesses = [self.cuts.get(gap[0][level], guess) for gap, guess in zip(gaps, guesses, strict=True)]

    def _learn_fused(self, chunks: Counter[tuple[Token, ...]]) -> None:
        readings: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for chunk, times in chunks.items():
            for form, words in chunk:
                readings[folded(form)][tuple(map(folded, words))] += times
        usual = {form: own.most_common(1)[0][0] for form, own in readings.items()}
        stems = Counter(
            words[1] for form, words in usual.items() if len(words) == 2 and "".join(words) == form
        )
        self.endings = sorted(
            (
                ending
                for ending, seen in stems.items()
                if seen >= LEAST_STEMS and 2 * seen > sum(form.endswith(ending) for form in usual)
            ),
            key=lambda ending: (-len(ending), ending),
        )
        self.fused = {
            form: list(words) for form, words in usual.items() if self._by_ending(form) != list(words)
        }

    def _by_ending(self, form: str) -> list[str]:
        ending = next((own for own in self.endings if form.endswith(own) and form != own), None)
        return [form[: -len(ending)], ending] if ending else [form]

    def _words_of(self, token: str) -> list[str]:
        words = self.fused.get(key := folded(token)) or self._by_ending(key)
        if len(words) == 1:
            return [token]
        if "".join(words) == key and len(key) == len(token):
            return [token[start:end] for start, end in spans_of(words, key, 0)]
        return [words[0].capitalize() if token[0].isupper() else words[0], *words[1:]]

    def _is_cut(self, atoms: Sequence[str], place: int) -> bool:
        known = (self.cuts[own] for own in reversed(contexts_of(atoms, place)) if own in self.cuts)
        return next(known, usual_cut(atoms, place))

    @cached_property
    def _tokens_in(self) -> Any:
        @lru_cache(2**17)
        def tokens_in(chunk: str) -> list[tuple[str, list[str]]]:
            atoms = [chunk] if chunk.isascii() and chunk.isalpha() else pattern(ATOM).findall(chunk)
            cuts = [0, *(place for place in range(1, len(atoms)) if self._is_cut(atoms, place)), len(atoms)]
            return [
                (token := "".join(atoms[start:end]), self._words_of(token)) for start, end in pairwise(cuts)
            ]

        return tokens_in

    def sentences(self, text: str) -> list[Sentence]:
        found = (self.sentence(text, start, end) for start, end in sentence_spans(text, self.language))
        return [sentence for sentence in found if sentence.words]

    def sentence(self, text: str, start: int, end: int) -> Sentence:
        words: list[str] = []
        spans: list[tuple[int, int]] = []
        sentence = Sentence(words, spans=spans)
        for chunk in CHUNK.finditer(text, start, end):
            at, last = chunk.span()
            for token, own in self._tokens_in(chunk[0]):
                if len(own) > 1:
                    sentence.fused[len(words)] = len(own), token
                spans += spans_of(own, token, at) if len(own) > 1 else [(at, at + len(token))]
                words += own
                if (at := at + len(token)) < last:
                    sentence.glued.add(len(words) - 1)
        return sentence


def chunks_of(sentences: Iterable[Sentence]) -> Iterator[tuple[Token, ...]]:
    """The tokens between two spaces. A file that does not show its spaces is taken to have usual ones."""
    sentences = list(sentences)
    shows_spaces = any(sentence.glued for sentence in sentences)
    for sentence in sentences:
        tokens, chunk = list(sentence.tokens()), []
        for (form, words, is_glued), (after, *_) in pairwise([*tokens, (" ", [], False)]):
            chunk.append((form, tuple(words)))
            if not (
                is_glued
                if shows_spaces
                else leans_left(after) or form in "([“" or form[-1] > "\u3040" < after
            ):
                yield tuple(chunk)
                chunk = []


def whole_atoms(chunk: tuple[Token, ...]) -> tuple[Token, ...]:
    """Tokens that meet inside a run of letters, as do and n't do, become the words of one token."""
    ends = set(accumulate(map(len, pattern(ATOM).findall("".join(form for form, _ in chunk)))))
    joined, at = list[Token](), 0
    for form, words in chunk:
        before, earlier = joined.pop() if at and at not in ends else ("", ())
        joined.append((before + form, earlier + words))
        at += len(form)
    return tuple(joined)


def leans_left(token: str) -> bool:
    return token[0] in ".,;:!?)]”%" or (token[0] in "'’" and len(token) > 1) or folded(token) == "n't"
