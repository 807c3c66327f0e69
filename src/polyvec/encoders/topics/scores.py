"""How good topics are: perplexity on unseen documents, and the coherence of their top words."""

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.topics.inference import infer

TOP_WORDS = 10
NUMBERS_AT_ONCE = 2**22


def perplexity(counts: Rows, chances: Matrix, alpha: np.ndarray, threads: int) -> float | None:
    """Document completion (Wallach et al., 2009): a random half of the tokens predicts the other half."""
    hidden = np.random.default_rng(0).binomial(counts.values.astype(int), 0.5).astype(np.float32)
    if not hidden.any():
        return None
    shown = counts._replace(values=counts.values - hidden)
    shares = infer(shown.where(shown.values > 0), chances, alpha, threads)
    owners, total = counts.owners, 0.0
    for part in np.array_split(np.flatnonzero(hidden), len(hidden) * len(alpha) // NUMBERS_AT_ONCE + 1):
        likelihoods = np.einsum("ij,ij->i", shares[owners[part]], chances[counts.columns[part]], dtype=float)
        total += hidden[part] @ np.log(likelihoods)
    return float(np.exp(-total / hidden.sum(dtype=float)))


def coherences(counts: Rows, words: int, top: np.ndarray) -> np.ndarray:
    """For each row of `top`, the mean NPMI of its pairs of words by the documents they share (Lau, 2014).

    A pair that never meets scores -1, and one that is in every document 0.
    """
    holders = counts._replace(values=np.ones(len(counts.values))).to_scipy(words).tocsc()
    scores, pairs = np.zeros(len(top)), np.triu_indices(top.shape[1], 1)
    for topic, columns in enumerate(top if top.shape[1] > 1 else ()):
        own = holders[:, columns]
        shares = (own.T @ own).toarray() / counts.height
        both, by_chance = shares[pairs], np.outer(shares.diagonal(), shares.diagonal())[pairs]
        usual = (both > 0) & (both < 1)
        npmi = np.where(both > 0, 0.0, -1.0)
        npmi[usual] = np.log(both[usual] / by_chance[usual]) / -np.log(both[usual])
        scores[topic] = npmi.mean()
    return scores
