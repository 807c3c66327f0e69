"""One sweep of collapsed Gibbs sampling for LDA (Griffiths and Steyvers, 2004), sixteen topics at a time."""

import numpy as np
from numba import njit, uint64

from polyvec.core.simd import (
    LANES,
    add,
    count_below,
    last_lane,
    load,
    multiply,
    multiply_add,
    running_sums,
    splat,
    store,
    where_equal,
)

# Rows of a thread's scratch space, each as wide as the padded topics.
WEIGHT, PRIOR_WEIGHT, OWN_WEIGHT, SUMS, LANE_SUMS, SCRATCH_ROWS = 0, 1, 2, 3, 4, 6
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
AHEAD = 8  # tokens


@njit(cache=True, nogil=True, error_model="numpy")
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
    the token itself. The totals are read once every `run` tokens: with that, and with neighbouring tokens
    from other documents and words, no draw waits for the last, and the processor overlaps them.
    """
    width, vectors = uint64(len(totals)), uint64(len(totals) // LANES)
    state, smoothing, word_prior = uint64(seed), np.float32(len(word_counts) * beta), np.float32(beta)
    one, zero = np.float32(1), np.float32(0)
    sums, lane_sums = uint64(SUMS) * width, uint64(LANE_SUMS) * width
    flat = scratch.reshape(-1)
    for first in range(0, len(topics), run):
        for topic in range(len(totals)):
            total = np.float32(totals[topic])
            scratch[WEIGHT, topic] = (one if alpha[topic] > 0 else zero) / (total + smoothing)
            scratch[PRIOR_WEIGHT, topic] = alpha[topic] * scratch[WEIGHT, topic]
            scratch[OWN_WEIGHT, topic] = one / (max(total - one, zero) + smoothing)
        for at in range(uint64(first), uint64(min(first + run, len(topics)))):
            document, word, old = uint64(documents[at]), uint64(words[at]), uint64(topics[at])
            own = (
                (np.float32(document_counts[document, old] - 1) + alpha[old])
                * (np.float32(word_counts[word, old] - 1) + word_prior)
                * scratch[OWN_WEIGHT, old]
            )
            # Each lane sums every sixteenth topic, and `sums` keeps the steps.
            so_far, numbers = splat(zero), load(LANE_NUMBERS, 0)
            for vector in range(vectors):
                start = vector * uint64(LANES)
                in_document = multiply_add(
                    load(document_counts, document * width + start),
                    load(flat, start),
                    load(flat, width + start),
                )
                of_word = add(load(word_counts, word * width + start), splat(word_prior))
                chances = multiply(in_document, of_word)
                so_far = add(so_far, where_equal(numbers, splat(np.float32(old)), splat(own), chances))
                numbers = add(numbers, splat(np.float32(LANES)))
                store(flat, sums + start, so_far)

            state = state * uint64(6364136223846793005) + uint64(1442695040888963407)
            uniform = np.float32(np.int32(state >> uint64(40)) + 1) * np.float32(2.0**-24)
            across = running_sums(so_far)
            store(flat, lane_sums + uint64(LANES), across)  # the float before it stays zero
            lane = count_below(across, multiply(last_lane(across), splat(uniform)))
            rest = (
                flat[lane_sums + uint64(2 * LANES - 1)] * uniform - flat[lane_sums + uint64(LANES - 1) + lane]
            )
            new, left = lane, vectors
            while left > uint64(1):  # a binary search down the lane, without branches
                half = left >> uint64(1)
                step = half * uint64(LANES)
                new += step * uint64(flat[sums + new + step - uint64(LANES)] < rest)
                left -= half
            new = new if alpha[new] > 0 else old  # rounding can land on the padding

            topics[at] = new
            document_counts[document, old] -= 1
            document_counts[document, new] += 1
            word_counts[word, old] -= 1
            word_counts[word, new] += 1
            totals[old] -= 1
            totals[new] += 1


@njit(cache=True, nogil=True)
def recount(rows: np.ndarray, topics: np.ndarray, table: np.ndarray) -> None:
    table[:] = 0
    for at in range(len(rows)):
        table[rows[at], topics[at]] += 1
