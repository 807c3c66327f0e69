"""The state of a Gibbs chain, and running it on several threads."""

import math
from concurrent.futures import Executor
from typing import Literal

import numpy as np

from polyvec.core.arrays import Matrix, aligned_zeros
from polyvec.core.simd import LANES
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.topics import gibbs
from polyvec.encoders.topics.layout import lay_out
from polyvec.encoders.topics.priors import Tails, improved_alpha, improved_beta, log_rising

WORK_PER_THREAD = 40_000  # tokens times vectors in one round; less would take longer to hand over than to do
LONGEST_RUN = 256  # tokens between readings of the topics' totals


class Sampler:
    def __init__(self, counts: Rows, words: int, topics: int, threads: int) -> None:
        self.topics, width = topics, -(-topics // LANES) * LANES
        lengths = counts.sums().astype(np.int32)
        self.tokens, self._lengths = int(lengths.sum()), Tails.of(lengths[:, None], 1)
        self.threads = max(1, min(threads, math.isqrt(self.tokens * (width // LANES + 4) // WORK_PER_THREAD)))
        self.layout = lay_out(counts, words, width, self.threads)
        self.assignments = np.empty(self.tokens, np.uint16)
        self.document_counts = aligned_zeros((counts.height, width), np.int32)
        self.word_counts = aligned_zeros((words, width), np.int32)
        # Each thread's own, with a spare row against sharing a cache line with the next.
        self._totals = aligned_zeros((self.threads, 2, width), np.int64)[:, 0]
        self._scratch = aligned_zeros((self.threads, gibbs.SCRATCH_ROWS + 1, width), np.float32)

    def start(self, seed: np.random.SeedSequence | int, alpha: float, beta: float) -> None:
        self._random = np.random.default_rng(seed)
        self.alpha, self.beta = np.full(self.topics, alpha, float), beta
        self.assign(self._random.integers(0, self.topics, self.tokens, np.uint16))

    def assign(self, topics: np.ndarray) -> None:
        self.assignments[:] = topics
        for rows, table in (
            (self.layout.documents, self.document_counts),
            (self.layout.words, self.word_counts),
        ):
            gibbs.recount(rows, self.assignments, table)
        self.totals = self.document_counts.sum(0, np.int64)

    def sweep(self, pool: Executor) -> None:
        documents, words, starts, _ = self.layout
        alpha = np.zeros(len(self.totals), np.float32)
        alpha[: self.topics] = self.alpha
        run = min(LONGEST_RUN, 1 + self.tokens // 2000)
        seeds = self._random.integers(0, 2**63, (self.threads, self.threads))

        def work(thread: int, turn: int) -> None:
            part = (thread + turn) % self.threads
            own = slice(starts[thread, part], starts[thread, part + 1])
            tables = self.document_counts, self.word_counts, self._totals[thread]
            rest = alpha, self.beta, run, seeds[thread, part], self._scratch[thread]
            gibbs.sweep(documents[own], words[own], self.assignments[own], *tables, *rest)

        for turn in range(self.threads):
            self._totals[:] = self.totals
            others = [pool.submit(work, thread, turn) for thread in range(1, self.threads)]
            work(0, turn)
            for other in others:
                other.result()
            self.totals += (self._totals - self.totals).sum(0)

    def learn_priors(self, which: Literal["both", "alpha", "none"]) -> None:
        if which != "none":
            self.alpha = improved_alpha(
                self.alpha, Tails.of(self.document_counts, self.topics), self._lengths
            )
        if which == "both":
            counts, totals = Tails.of(self.word_counts, self.topics), self.totals[: self.topics]
            self.beta = improved_beta(self.beta, counts, totals, len(self.word_counts))

    def log_likelihood(self) -> float:
        """Of the words and their topics, for each token."""
        smoothing = len(self.word_counts) * self.beta
        of_topics = log_rising(self.alpha, Tails.of(self.document_counts, self.topics))
        of_topics -= log_rising(float(self.alpha.sum()), self._lengths)
        of_words = log_rising(self.beta, Tails.of(self.word_counts, self.topics))
        of_words -= sum(math.lgamma(smoothing + n) - math.lgamma(smoothing) for n in self.totals.tolist())
        return (of_topics + of_words) / self.tokens

    def counts_by_word(self) -> Matrix:
        """(words, topics), with the words in the order of the columns."""
        return self.word_counts[self.layout.word_rows, : self.topics].astype(np.float32)
