"""Words that come together far more often than by chance, by NPMI (Bouma, 2009)."""

from typing import Any, TypeAlias

import numpy as np

from polyvec.core.arrays import with_room
from polyvec.text.corpus import Corpus
from polyvec.text.tokens import Token, pattern

Phrases: TypeAlias = dict[str, dict[str, float]]  # first part, second part, score

ROUNDS = 2  # each joins pairs, so a phrase has up to four words
LEAST_COUNT = 5
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+"


def find_phrases(corpus: Corpus, threshold: float) -> Phrases:
    from polyvec.text.pairs import Pairs

    tokens, counts = corpus.tokens, corpus.counts
    usable = (counts >= LEAST_COUNT) & np.array([is_word(token) for token in tokens], bool)
    only_usable = np.append(np.where(usable, np.arange(len(tokens)), -1), -1).astype(np.int32)
    pairs, together = Pairs(), np.zeros(1, np.int64)
    for block in corpus.blocks():
        ids = only_usable[block]
        numbers = pairs.number(ids[:-1], ids[1:], learn=True)
        together = with_room(together, len(pairs) + 1)
        np.add.at(together, numbers + 1, 1)
    together, (left, right) = together[1 : len(pairs) + 1], pairs.parts
    often = (together >= LEAST_COUNT) & (left != right)
    left, right, share = left[often], right[often], together[often] / counts.sum()
    scores = np.log(share * counts.sum() / counts[left] * counts.sum() / counts[right]) / -np.log(share)
    phrases: Phrases = {}
    for at in np.flatnonzero(scores >= max(threshold, 1e-4)):
        phrases.setdefault(str(tokens[left[at]]), {})[str(tokens[right[at]])] = round(float(scores[at]), 4)
    return phrases


def is_word(token: Token) -> bool:
    return isinstance(token, str) and token[:1].isalnum()


def join_phrases(corpus: Corpus, phrases: Phrases) -> None:
    """Where phrases overlap, the stronger is joined; of equals, the first."""
    tokens = corpus.tokens
    places: dict[Any, int] = {token: place for place, token in enumerate(tokens)}
    found = sorted(
        (places[first] << 32 | places[second], score, spelled(first, second))
        for first in places.keys() & phrases.keys()
        for second, score in phrases[first].items()
        if second in places
    )
    if not found:
        return
    keys, scores, names = zip(*found, strict=True)
    key_array, score_array = np.array([*keys, 2**62]), np.array([*scores, 0])
    joined = np.array(list(map(corpus.id_of, names)), np.int32)

    def join(ids: np.ndarray) -> np.ndarray:
        pairs = ids[:-1].astype(np.int64) << 32 | ids[1:]
        which = np.searchsorted(key_array, pairs)
        at = np.flatnonzero(key_array[which] == pairs)
        at = at[strongest(at, score_array[which[at]])]
        ids[at] = joined[which[at]]
        return np.delete(ids, at + 1)

    corpus.rewrite(join)


def strongest(starts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Which of the pairs at these rising places to join: each that no stronger chosen one overlaps."""
    overlaps = [False, *(np.diff(starts) == 1).tolist(), False]  # with the pair before
    chosen = [False] * (len(starts) + 1)
    for pair in np.argsort(-scores, kind="stable").tolist():
        chosen[pair] = not (
            (overlaps[pair] and chosen[pair - 1]) or (overlaps[pair + 1] and chosen[pair + 1])
        )
    return np.array(chosen[:-1], bool)


def spelled(first: str, second: str) -> str:
    unspaced = not first.isascii() and pattern(UNSPACED).fullmatch(first + second)
    return first + second if unspaced else f"{first}_{second}"
