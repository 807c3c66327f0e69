"""One sweep of collapsed Gibbs sampling for LDA (Griffiths and Steyvers, 2004), sixteen topics at a time."""

from typing import Any

import numpy as np
from numba import uint64

from polyvec.core.compiled import compiled
from polyvec.core.simd import (
    LANES,
    add,
    count_below,
    kernel,
    last_lane,
    load,
    multiply,
    multiply_add,
    running_sums,
    splat,
    store,
    where_equal,
)

GROUP = 8  # tokens that are drawn side by side
# Rows of a thread's scratch space, each as wide as the padded topics.
WEIGHT, PRIOR_WEIGHT, OWN_WEIGHT, SUMS = range(4)
SCRATCH_ROWS = SUMS + GROUP
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@compiled(error_model="numpy")
def sweep(
    documents: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    document_counts: np.ndarray,
    word_counts: np.ndarray,
    totals: np.ndarray,
    alpha: np.ndarray,
    beta: float,
    run: int,
    seed: int,
    scratch: np.ndarray,
) -> None:
    """Draw each token's topic anew. Updates `topics`, both tables of counts and `totals` in place.

    A topic's chance is (document count + alpha) * (word count + beta) / (total + words * beta), without
    the token itself. The totals are read once every `run` tokens, and the counts change after each group,
    whose tokens seldom share a document or a word. So no draw waits for the last. A run of 1 is exact.
    """
    state, smoothing = uint64(seed), np.float32(len(word_counts) * beta)
    lane_sums = np.zeros(2 * LANES * GROUP, np.float32)
    drawn, rests = np.zeros(GROUP, np.uint64), np.zeros(GROUP, np.float32)
    for start in range(0, len(topics), run):
        weigh_topics(totals, alpha, smoothing, scratch)
        end = uint64(min(start + run, len(topics)))
        for first in range(uint64(start), end, uint64(GROUP)):
            size = min(uint64(GROUP), end - first)
            for member in range(size):
                at = first + member
                token = uint64(documents[at]), uint64(words[at]), uint64(topics[at])
                sum_chances(token, document_counts, word_counts, alpha, np.float32(beta), scratch, member)
            state = choose_lanes(scratch, size, state, lane_sums, drawn, rests)
            search_lanes(scratch, size, drawn, rests)
            for member in range(size):
                at, new = first + member, drawn[member]
                document, word, old = uint64(documents[at]), uint64(words[at]), uint64(topics[at])
                new = new if alpha[new] > 0 else old  # rounding can land on the padding
                topics[at] = new
                document_counts[document, old] -= 1
                document_counts[document, new] += 1
                word_counts[word, old] -= 1
                word_counts[word, new] += 1
                totals[old] -= 1
                totals[new] += 1


@kernel
def weigh_topics(totals: np.ndarray, alpha: np.ndarray, smoothing: Any, scratch: np.ndarray) -> None:
    one, zero = np.float32(1), np.float32(0)
    for topic in range(len(totals)):
        total = np.float32(totals[topic])
        scratch[WEIGHT, topic] = (one if alpha[topic] > 0 else zero) / (total + smoothing)
        scratch[PRIOR_WEIGHT, topic] = alpha[topic] * scratch[WEIGHT, topic]
        scratch[OWN_WEIGHT, topic] = one / (max(total - one, zero) + smoothing)


@kernel
def sum_chances(
    token: Any,
    document_counts: np.ndarray,
    word_counts: np.ndarray,
    alpha: np.ndarray,
    beta: Any,
    scratch: np.ndarray,
    member: Any,
) -> None:
    """Each lane adds up every sixteenth topic's chance, and the member's row of sums keeps the steps."""
    (document, word, old), width = token, uint64(len(alpha))
    own = (np.float32(document_counts[document, old] - 1) + alpha[old]) * scratch[OWN_WEIGHT, old]
    own *= np.float32(word_counts[word, old] - 1) + beta
    so_far, numbers = splat(np.float32(0)), load(LANE_NUMBERS, 0)
    for vector in range(width // uint64(LANES)):
        at = vector * uint64(LANES)
        counts = load(document_counts, document * width + at)
        in_document = multiply_add(counts, load(scratch, at), load(scratch, width + at))
        chances = multiply(in_document, add(load(word_counts, word * width + at), splat(beta)))
        so_far = add(so_far, where_equal(numbers, splat(np.float32(old)), splat(own), chances))
        numbers = add(numbers, splat(np.float32(LANES)))
        store(scratch, (uint64(SUMS) + member) * width + at, so_far)


@kernel
def choose_lanes(
    scratch: np.ndarray, size: Any, state: Any, lane_sums: np.ndarray, drawn: np.ndarray, rests: np.ndarray
) -> Any:
    """Put each member's lane in `drawn`, and how far into it the draw fell in `rests`. Returns the state."""
    width, lanes, one = uint64(scratch.shape[1]), uint64(LANES), uint64(1)
    for member in range(size):
        state = state * uint64(6364136223846793005) + uint64(1442695040888963407)
        rests[member] = uniform = np.float32(np.int32(state >> uint64(40)) + 1) * np.float32(2.0**-24)
        across = running_sums(load(scratch, (uint64(SUMS + 1) + member) * width - lanes))
        store(lane_sums, (member + member + one) * lanes, across)  # the float before it stays zero
        drawn[member] = count_below(across, multiply(last_lane(across), splat(uniform)))
    for member in range(size):
        before = (member + member + one) * lanes - one
        rests[member] = lane_sums[before + lanes] * rests[member] - lane_sums[before + drawn[member]]
    return state


@kernel
def search_lanes(scratch: np.ndarray, size: Any, drawn: np.ndarray, rests: np.ndarray) -> None:
    """Turn each lane in `drawn` to a topic, by a binary search without branches."""
    left = uint64(scratch.shape[1] // LANES)
    while left > uint64(1):
        half = left >> uint64(1)
        step = half * uint64(LANES)
        for member in range(size):
            below = scratch[uint64(SUMS) + member, drawn[member] + step - uint64(LANES)]
            drawn[member] += step * uint64(below < rests[member])
        left -= half


@compiled()
def recount(rows: np.ndarray, topics: np.ndarray, table: np.ndarray) -> None:
    table[:] = 0
    for at in range(len(rows)):
        table[rows[at], topics[at]] += 1
