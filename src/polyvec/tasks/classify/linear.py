"""Logistic regression, with its penalty and its confidence both set on rows that it did not learn from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # its optimize loads on first use, and predicting does without
from scipy.special import expit, log_softmax, softmax
from threadpoolctl import threadpool_limits

from polyvec.core.arrays import Matrix

PENALTIES = (10.0, 1.0, 0.1, 0.01, 0.001)  # on the summed loss, for rows of length about one
MOST_STEPS = 200
MOST_SHARPENING = 20.0


class Head(NamedTuple):
    weights: Matrix  # (features, classes)
    bias: np.ndarray
    held_out: Matrix  # the logits of the held-out rows, in their order


def chances(logits: Matrix, several: bool) -> Matrix:
    return expit(logits) if several else softmax(logits, 1)


def log_loss(logits: Matrix, targets: Matrix, several: bool) -> float:
    losses = np.logaddexp(0, logits) - targets * logits if several else -targets * log_softmax(logits, 1)
    return float(losses.sum(dtype=float))


def base_rates(targets: Matrix, several: bool) -> np.ndarray:
    """The logits of knowing nothing about a row."""
    shares = (targets.sum(0) + 0.5) / (len(targets) + 1)
    return np.log(shares / (1 - shares) if several else shares).astype(np.float32)


def regress(features: Any, targets: Matrix, several: bool, penalty: float, start: Matrix | None) -> Matrix:
    """Weights that add to the base rates."""
    shape, bias = (features.shape[1], targets.shape[1]), base_rates(targets, several)

    def loss_and_slope(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ flat.reshape(shape).astype(np.float32) + bias
        slope = (features.T @ (chances(logits, several) - targets)).ravel() + penalty * flat
        return log_loss(logits, targets, several) + penalty * (flat @ flat) / 2, slope

    first = np.zeros(shape) if start is None else start.astype(float)
    options = {"maxiter": MOST_STEPS, "ftol": 1e-5}
    found = scipy.optimize.minimize(
        loss_and_slope, first.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(shape).astype(np.float32)


def calibration(evidence: Sequence[Matrix], bias: Any, targets: Matrix, several: bool) -> np.ndarray:
    """How much to trust each source of logits. Soft targets keep a flawless score from certainty."""
    doubt = 1 / (len(targets) + 2)
    soft, stack = (
        targets * (1 - doubt) + doubt * (0.5 if several else 1 / targets.shape[1]),
        np.stack(evidence),
    )

    def loss_and_slope(trust: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(trust, stack, 1) + bias
        return log_loss(logits, soft, several), np.tensordot(stack, chances(logits, several) - soft)

    first, bounds = np.full(len(stack), 1 / len(stack)), [(1 / MOST_SHARPENING / len(stack), MOST_SHARPENING)]
    return scipy.optimize.minimize(loss_and_slope, first, jac=True, bounds=bounds * len(stack)).x.astype(
        np.float32
    )


def tuned(features: Any, targets: Matrix, several: bool, folds: np.ndarray) -> tuple[float, Matrix, Matrix]:
    """The best penalty, one fold's weights under it, and what the weights say of each held-out row."""
    splits = [(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
    held, weights, best = folds >= 0, [None] * len(splits), None
    bias = base_rates(targets, several)
    for penalty in PENALTIES:
        evidence = np.zeros_like(targets)
        for fold, (seen, unseen) in enumerate(splits):
            weights[fold] = regress(features[seen], targets[seen], several, penalty, weights[fold])  # type: ignore[call-overload]
            evidence[unseen] = features[unseen] @ weights[fold]
        trust = calibration([evidence[held]], bias, targets[held], several)
        loss = log_loss(trust * evidence[held] + bias, targets[held], several)
        if best and loss > 0.995 * best[0]:
            break
        best = (loss, penalty, weights[0], evidence[held])
    return best[1:]  # type: ignore[index, return-value]


def fit_head(
    sources: Sequence[Any], targets: Matrix, several: bool, folds: np.ndarray, final: np.ndarray
) -> Head:
    """A regression for each source of features, and their weighted sum, trained on the `final` rows."""
    with threadpool_limits(1 if len(targets) * targets.shape[1] < 10**5 else None):
        tunings = [tuned(features, targets, several, folds) for features in sources]
        bias, evidence = base_rates(targets[final], several), [own[2] for own in tunings]
        trust = calibration(evidence, bias, targets[folds >= 0], several)
        weights = [
            share * regress(features[final], targets[final], several, penalty, start)
            for features, (penalty, start, _), share in zip(sources, tunings, trust, strict=True)
        ]
    return Head(np.concatenate(weights), bias, np.tensordot(trust, np.stack(evidence), 1) + bias)
