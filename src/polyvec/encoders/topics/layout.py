"""The order in which tokens are sampled."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polyvec.core.compiled import compiled
from polyvec.encoders.counts.rows import Rows

CACHED_COUNTS = 2**17  # of a tile's documents; half a megabyte
STRANDS = 16


class Layout(NamedTuple):
    """Documents and words each fall in as many parts as there are threads (Yan et al., 2009).

    In a round, no two threads share a document or a word, so they need no locks and the result is fixed.
    """

    documents: np.ndarray  # of each token
    words: np.ndarray  # each token's row in the sampler's table
    starts: np.ndarray  # (threads, threads + 1): the tokens of a part of the documents and of the words
    word_rows: np.ndarray  # of each column of the counts


def lay_out(counts: Rows, words: int, width: int, threads: int) -> Layout:
    """A tile of documents stays in the cache while its tokens go by in the order of their words."""
    uses = np.bincount(counts.columns, counts.values, words)
    commonest = np.argsort(-uses, kind="stable")
    # Dealt to and fro, so that parts get equal work; a part's rows lie together, the busiest first.
    turn = np.arange(words) % (2 * threads)
    parts = np.minimum(turn, 2 * threads - 1 - turn)
    word_rows = np.empty(words, np.int32)
    word_rows[commonest[np.argsort(parts, kind="stable")]] = np.arange(words)
    first_rows = np.append(0, np.bincount(parts, minlength=threads).cumsum())

    before = np.append(0, counts.sums().cumsum()).astype(np.int64)
    first_documents = before.searchsorted(np.arange(threads + 1) * before[-1] // threads)
    documents, rows = np.empty(before[-1], np.int32), np.empty(before[-1], np.int32)
    starts = np.empty((threads, threads + 1), np.int64)
    tile = max(2 * STRANDS, CACHED_COUNTS // width)
    for thread, (first, end) in enumerate(pairwise(first_documents)):
        own = slice(counts.starts[first], counts.starts[end])
        by_row = np.bincount(word_rows[counts.columns[own]], counts.values[own], words)
        starts[thread] = before[first] + np.append(0, by_row.cumsum())[first_rows]
        filled = starts[thread, :-1].copy()
        for start in range(first, end, tile):
            part = counts.take(np.arange(start, min(start + tile, end)))
            keys = word_rows[part.columns].astype(np.int64) << 32 | start + part.owners
            keys = np.repeat(keys, part.values.astype(np.int64))
            keys.sort()
            weave(keys, keys.searchsorted(first_rows << 32), filled, documents, rows)
    return Layout(documents, rows, starts, word_rows)


@compiled()
def weave(
    keys: np.ndarray, edges: np.ndarray, filled: np.ndarray, documents: np.ndarray, words: np.ndarray
) -> None:
    """Append each part's sorted keys, taking turns between strands so that neighbours differ in word."""
    for part in range(len(filled)):
        strand = (edges[part + 1] - edges[part] + STRANDS - 1) // STRANDS
        for step in range(strand):
            for at in range(edges[part] + step, edges[part + 1], strand):
                documents[filled[part]], words[filled[part]] = keys[at] & 0xFFFFFFFF, keys[at] >> 32
                filled[part] += 1
