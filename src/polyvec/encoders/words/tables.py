"""Tables that follow from the vocabulary: noise, the Huffman tree and character n-grams."""

from collections.abc import Sequence

import numpy as np

from polyvec.core.compiled import compiled
from polyvec.text.tokens import Token


def out_of_2_32(chances: np.ndarray) -> np.ndarray:
    return (chances.clip(0, 1) * (2**32 - 1)).astype(np.uint32)


def survival(counts: np.ndarray, sample: float) -> np.ndarray:
    """The chance that an occurrence is kept, by the formula in word2vec's code rather than in its paper."""
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio) if sample else np.ones(len(counts))


def noise_shares(counts: np.ndarray, exponent: float) -> np.ndarray:
    logs = exponent * np.log(np.maximum(counts, 1))
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def alias_table(shares: np.ndarray) -> np.ndarray:
    """(words, 2): draw a row evenly; take its word with the chance in column 0, else the word in column 1."""
    chances, others = shares * len(shares), np.arange(len(shares), dtype=np.uint32)
    pair_off(chances, others, np.flatnonzero(chances < 1), np.flatnonzero(chances >= 1))
    return np.stack([out_of_2_32(chances), others], axis=1)


@compiled()
def pair_off(chances: np.ndarray, others: np.ndarray, small: np.ndarray, large: np.ndarray) -> None:
    """Fill each small word's row up with a large word (Vose, 1991). Updates `chances` and `others`."""
    giver = 0
    for word in small:
        while giver < len(large):
            others[word] = large[giver]
            chances[large[giver]] -= 1 - chances[word]
            if chances[large[giver]] >= 1:
                break
            word, giver = large[giver], giver + 1  # it has given so much that it is small itself


@compiled()
def huffman_paths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's turns from the root, as 2 * node + branch. `counts` descend; node 0 is the root."""
    words = len(counts)
    weight = np.full(2 * words, 2**62)
    weight[:words] = counts
    parent, branch = np.zeros(2 * words, np.int64), np.zeros(2 * words, np.int64)
    leaf, inner, root = words - 1, words, 2 * words - 2
    for node in range(words, root + 1):
        total = 0
        for side in range(2):
            if leaf >= 0 and weight[leaf] < weight[inner]:
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            parent[child], branch[child] = node, side
            total += weight[child]
        weight[node] = total

    depth, starts = np.zeros(2 * words, np.int64), np.zeros(words + 1, np.int64)
    for node in range(root - 1, -1, -1):
        depth[node] = depth[parent[node]] + 1
    starts[1:] = np.cumsum(depth[:words])
    paths = np.empty(starts[-1], np.int64)
    for word in range(words):
        node = word
        for place in range(starts[word + 1] - 1, starts[word] - 1, -1):
            paths[place] = 2 * (root - parent[node]) + branch[node]
            node = parent[node]
    return starts, paths


def ngram_buckets(
    words: Sequence[Token], min_n: int, max_n: int, buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """The buckets of each word's n-grams, exactly as fastText hashes them, and where each word's begin."""
    # fastText's mark for the end of a line has no n-grams.
    spelled = [b"" if word == "</s>" else f"<{word}>".encode(errors="replace") for word in words]
    starts = np.cumsum([0, *map(len, spelled)])
    return hash_ngrams(np.frombuffer(b"".join(spelled), np.int8), starts, min_n, max_n, buckets)


@compiled()
def hash_ngrams(
    text: np.ndarray, words: np.ndarray, min_n: int, max_n: int, buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """FNV-1a over signed bytes: fastText's quirk, which changes the hash of everything but ASCII."""
    starts, found, written = (
        np.zeros(len(words), np.int64),
        np.empty(len(text) * (max_n - min_n + 1), np.int64),
        0,
    )
    for word in range(len(words) - 1):
        end = words[word + 1]
        for first in range(words[word], end):
            code, characters = 2166136261, 0
            for at in range(first, end * (text[first] & 0xC0 != 0x80)):
                code = ((code ^ text[at]) * 16777619) & 0xFFFFFFFF
                if at + 1 == end or text[at + 1] & 0xC0 != 0x80:
                    characters += 1
                    bracket = characters == 1 and (first == words[word] or at + 1 == end)
                    if characters >= min_n and not bracket:
                        found[written] = code % buckets
                        written += 1
                    if characters == max_n:
                        break
        starts[word + 1] = written
    return starts, found[:written]
