"""The likelihood of counts under a Dirichlet prior, and the prior that makes it greatest.

With a histogram of the counts, the gamma functions become sums of logarithms (Wallach, 2008).
"""

from typing import NamedTuple, Self

import numpy as np

from polyvec.core.compiled import compiled

STEPS = 5  # of Minka's (2000) fixed point, at each update
LEAST, MOST = 1e-4, 1e3  # so that a topic can always come back, and the numbers stay finite


class Tails(NamedTuple):
    """For each column of a table of counts and each n, how many cells hold more than n."""

    columns: np.ndarray
    n: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, columns: int) -> Self:
        return cls(*tails(table, columns))


@compiled()
def tails(table: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = np.zeros(columns, table.dtype)
    for row in table:
        for column in range(columns):
            most[column] = max(most[column], row[column])
    starts = np.cumsum(most) - most
    cells = np.zeros(most.sum(), np.int64)
    owners, n = np.empty_like(cells), np.empty_like(cells)
    for row in table:
        for column in range(columns):
            if row[column]:
                cells[starts[column] + row[column] - 1] += 1
    for column in range(columns):
        above = 0
        for count in range(most[column] - 1, -1, -1):
            at = starts[column] + count
            above += cells[at]
            owners[at], n[at], cells[at] = column, count, above
    return owners, n, cells


def improved_alpha(alpha: np.ndarray, counts: Tails, lengths: Tails) -> np.ndarray:
    """A prior for each topic's share of a document."""
    for _ in range(STEPS):
        pull = np.bincount(counts.columns, counts.cells / (alpha[counts.columns] + counts.n), len(alpha))
        alpha = np.clip(alpha * pull / (lengths.cells / (alpha.sum() + lengths.n)).sum(), LEAST, MOST)
    return alpha


def improved_beta(beta: float, counts: Tails, totals: np.ndarray, words: int) -> float:
    """One prior for every word's share of a topic."""
    from scipy.special import digamma

    cells = np.bincount(counts.n, counts.cells)
    for _ in range(STEPS):
        pull = (cells / (beta + np.arange(len(cells)))).sum()
        push = words * (digamma(totals + words * beta) - digamma(words * beta)).sum()
        beta = float(np.clip(beta * pull / push, LEAST, MOST))
    return beta


def log_rising(prior: np.ndarray | float, counts: Tails) -> float:
    """The sum over cells of log Γ(prior + count) - log Γ(prior)."""
    own = prior[counts.columns] if isinstance(prior, np.ndarray) else prior
    return float((counts.cells * np.log(own + counts.n)).sum())
