"""From counts to topics: holding documents out, running the chain, and choosing how many topics."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix, best
from polyvec.core.compute import usable_cores
from polyvec.core.errors import PolyvecError
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.topics.sampler import Sampler
from polyvec.encoders.topics.scores import TOP_WORDS, coherences, perplexity
from polyvec.encoders.topics.settings import LDASettings

PRIORS_EVERY = 10  # sweeps
SAMPLES, SAMPLES_EVERY = 10, 5  # of the last sweeps, whose counts are averaged
FEWEST_TO_HOLD_OUT, MOST_HELD_OUT = 100, 1000  # documents
STARTS, FEW_TOPICS = 3, 16  # with few topics, a chain now and then merges two subjects for good
CANDIDATES = (2, 3, 5, 8, 12, 20, 30, 50, 80)
AS_GOOD = 0.01  # in coherence; about what seeds differ by
CANDIDATE_SWEEPS = 200
DOCUMENTS_PER_TOPIC = 10  # that a candidate needs


@dataclass
class Topics:
    """The largest first."""

    chances: Matrix  # (words, topics)
    shares: np.ndarray
    alpha: np.ndarray
    beta: float
    log_likelihood: float
    coherences: np.ndarray
    perplexity: float | None


class Training:
    def __init__(
        self, counts: Rows, words: int, settings: LDASettings, progress: Callable[[int, int, str], None]
    ) -> None:
        self.counts, self.words, self.settings, self.progress = counts, words, settings, progress
        self.threads = settings.threads or usable_cores()
        is_held = held_out(counts, settings.held_out)
        self.held, self.seen = counts.take(np.flatnonzero(is_held)), counts.take(np.flatnonzero(~is_held))

    def compare(self) -> list[dict[str, float | None]]:
        counts = [n for n in CANDIDATES if n * DOCUMENTS_PER_TOPIC <= self.counts.height] or CANDIDATES[:1]
        runs = (self.run(topics, min(self.settings.iterations, CANDIDATE_SWEEPS)) for topics in counts)
        return [
            {
                "topics": len(run.alpha),
                "coherence": float(run.coherences.mean()),
                "perplexity": run.perplexity,
            }
            for run in runs
        ]

    def run(self, topics: int, sweeps: int) -> Topics:
        self._check_memory(topics)
        sampler = Sampler(self.seen, self.words, topics, self.threads)
        kept = range(sweeps, sweeps * 3 // 4, -SAMPLES_EVERY)[:SAMPLES]
        mean = np.zeros((self.words, topics), np.float32)
        for done in self._chain(sampler, sweeps):
            if done in kept:
                mean += sampler.counts_by_word() / len(kept)
        sizes = mean.sum(0, float)
        order = np.argsort(-sizes, kind="stable")
        chances = mean.take(order, 1)
        chances += sampler.beta
        chances /= (sizes[order] + self.words * sampler.beta).astype(np.float32)
        alpha = sampler.alpha[order]
        return Topics(
            chances,
            sizes[order] / sizes.sum(),
            alpha,
            sampler.beta,
            sampler.log_likelihood(),
            coherences(self.counts, self.words, best(chances.T, TOP_WORDS)),
            perplexity(self.held, chances, alpha, self.threads),
        )

    def _chain(self, sampler: Sampler, sweeps: int) -> Iterator[int]:
        """Run the first fifth from several starts and the rest from the likeliest, counting the sweeps."""
        settings, trial = self.settings, sweeps // 5
        starts = settings.starts or (STARTS if sampler.topics <= FEW_TOPICS else 1)
        steps, total = count(1), sweeps + (starts - 1) * trial

        def sweep(done: int) -> None:
            sampler.sweep(pool)
            # Fitted to random topics, the priors would grow and slow the chain down.
            if done % PRIORS_EVERY == 0 and done >= sweeps // 10:
                sampler.learn_priors(settings.learn_priors)
            self.progress(next(steps), total, f"{sampler.topics} topics")

        def attempt(seed: np.random.SeedSequence) -> tuple[float, np.ndarray, np.ndarray, float]:
            sampler.start(seed, settings.alpha, settings.beta)
            for done in range(1, trial + 1):
                sweep(done)
            return sampler.log_likelihood(), sampler.assignments.copy(), sampler.alpha, sampler.beta

        with ThreadPoolExecutor(sampler.threads) as pool:
            attempts = map(attempt, np.random.SeedSequence(settings.seed).spawn(starts))
            _, assignments, sampler.alpha, sampler.beta = max(attempts, key=lambda tried: tried[0])
            sampler.assign(assignments)
            for done in range(trial + 1, sweeps + 1):
                sweep(done)
                yield done

    def _check_memory(self, topics: int) -> None:
        needed = 4 * (topics + 15) * (self.counts.height + 4 * self.words) + 10 * self.counts.values.sum(
            dtype=float
        )
        if hasattr(os, "sysconf") and needed > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
            raise PolyvecError(
                f"{topics:,} topics for {self.counts.height:,} documents and {self.words:,} words need "
                f"{needed / 1e9:,.0f} GB, more than this machine has. Lower topics or max_features."
            )


def most_coherent(runs: list[dict[str, Any]]) -> int:
    """The fewest topics that are as good as the best. Spare topics repeat others, and score like them."""
    enough = max(run["coherence"] for run in runs) - AS_GOOD
    return min(run["topics"] for run in runs if run["coherence"] >= enough)


def held_out(counts: Rows, share: float) -> np.ndarray:
    """Only documents that have no copy: a copy would leak, and many would take a whole topic along."""
    chosen = np.zeros(counts.height, bool)
    if counts.height >= FEWEST_TO_HOLD_OUT:
        random = np.random.default_rng(0)
        hashes = counts.sums(random.random(counts.columns.max() + 1)[counts.columns])
        _, rows, copies = np.unique(hashes, return_index=True, return_counts=True)
        single = random.permutation(rows[(copies == 1) & (counts.sizes[rows] > 0)])
        chosen[single[: min(int(share * len(single)), MOST_HELD_OUT)]] = True
    return chosen
