"""A document's topics under fixed word chances, by CVB0 (Asuncion et al., 2009), which draws nothing."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.compiled import compiled
from polyvec.encoders.counts.rows import Rows

MOST_PASSES = 50
SETTLED = 1e-3  # the share of a document's tokens that still move in a pass
WORK_AT_ONCE = 2**18  # values times topics


def infer(counts: Rows, chances: Matrix, alpha: np.ndarray, threads: int) -> Matrix:
    """(documents, topics), each row summing to one. With no known word, that is the prior."""
    shares, prior = np.empty((counts.height, len(alpha)), np.float32), alpha.astype(np.float32)
    jobs = min(counts.height, 16 * threads, len(counts.values) * len(alpha) // WORK_AT_ONCE) or 1

    def work(job: int) -> None:
        own = slice(job * counts.height // jobs, (job + 1) * counts.height // jobs + 1)
        settle(counts.starts[own], counts.columns, counts.values, chances, prior, shares[own])

    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if jobs > 1 else map)(work, range(jobs)))
    return shares


@compiled(fastmath=True, error_model="numpy")
def settle(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, chances: Matrix, alpha: np.ndarray, out: Matrix
) -> None:
    """Fill a row of `out` for each document."""
    topics = len(alpha)
    fresh, before = np.empty(topics, np.float32), np.empty(topics, np.float32)
    for document in range(len(starts) - 1):
        first, size = starts[document], starts[document + 1] - starts[document]
        length = counts[first : first + size].sum()
        # Each word starts spread evenly, so that the first words do not decide for the rest.
        beliefs = np.full((size, topics), 1 / topics, np.float32)
        used = np.full(topics, length / topics, np.float32)
        for _ in range(MOST_PASSES):
            before[:] = used
            for at in range(size):
                belief, chance, total = beliefs[at], chances[words[first + at]], np.float32(0)
                for topic in range(topics):
                    fresh[topic] = chance[topic] * (
                        alpha[topic] + max(used[topic] - belief[topic], np.float32(0))
                    )
                    total += fresh[topic]
                scale, count = np.float32(1) / total, counts[first + at]
                for topic in range(topics):
                    used[topic] += count * (fresh[topic] * scale - belief[topic])
                    belief[topic] = fresh[topic] * scale
            if np.abs(used - before).sum() <= SETTLED * length:
                break
        out[document] = np.maximum(used, 0) + alpha
        out[document] /= out[document].sum()
