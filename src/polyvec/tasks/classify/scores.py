"""How well decisions match labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.tasks.classify.linear import chances

Z = 1.96  # for 95%
BINS = 10
MOST_SUSPECTS, SUSPICIOUS = 20, 0.25  # the given label's chance, below which a row is listed
MOST_CONFUSED = 1000  # classes


def decide(logits: Matrix, several: bool) -> np.ndarray:
    return logits > 0 if several else np.arange(logits.shape[1]) == logits.argmax(1)[:, None]


def interval(right: np.ndarray, groups: np.ndarray) -> list[float]:
    """Wilson's interval. Rows of one group tend to fail together, and then count for fewer."""
    share, sizes = right.mean(), np.bincount(groups)
    spread = np.square(np.bincount(groups, right - share)).sum() / len(right) ** 2
    rows = np.clip(share * (1 - share) / spread if spread else 0, (sizes > 0).sum(), len(right))
    middle, reach = share + Z**2 / (2 * rows), Z * np.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2))
    return [round(float(own / (1 + Z**2 / rows)), 4) for own in (middle - reach, middle + reach)]


def score(
    logits: Matrix, targets: Matrix, labels: Any, groups: np.ndarray, is_unknown: Any = False
) -> dict[str, Any]:
    """With several labels, a row counts as right only if all of them are."""
    decided, true = decide(logits, labels.several), targets > 0
    right = (decided == true).all(1) & ~np.asarray(is_unknown)
    hits, called, support = (decided & true).sum(0), decided.sum(0), true.sum(0)
    f1 = 2 * hits / np.maximum(called + support, 1)
    found: dict[str, Any] = {
        "rows": len(right),
        "accuracy": float(right.mean()),
        "interval": interval(right, groups),
        "majority_baseline": Counter(map(bytes, true)).most_common(1)[0][1] / len(right),
        "macro_f1": float(f1[called + support > 0].mean()) if (called + support).any() else 0.0,
        "calibration_error": calibration_error(chances(logits, labels.several), true, labels.several),
    }
    if labels.several:
        found["micro_f1"] = float(2 * hits.sum() / max(1, called.sum() + support.sum()))
    figures = zip(
        hits / np.maximum(called, 1), hits / np.maximum(support, 1), f1, support.tolist(), strict=True
    )
    found["classes"] = {
        str(name): dict(zip(("precision", "recall", "f1", "rows"), own, strict=True))
        for name, own in zip(labels.classes, figures, strict=True)
    }
    if not labels.several and len(labels.classes) <= MOST_CONFUSED:
        found["confusion"] = (true.T.astype(np.float32) @ decided).astype(int).tolist()
    return found


def calibration_error(probabilities: Matrix, true: np.ndarray, several: bool) -> float:
    """The mean gap between confidence and being right, over ten bands of confidence."""
    if not several:
        top = probabilities.argmax(1)[:, None]
        probabilities, true = np.take_along_axis(probabilities, top, 1), np.take_along_axis(true, top, 1)
    bands = (probabilities.ravel() * BINS).astype(int).clip(0, BINS - 1)
    return float(np.abs(np.bincount(bands, (probabilities - true).ravel())).sum() / bands.size)


def suspects(
    logits: Matrix, targets: Matrix, labels: Any, rows: Sequence[dict[str, Any]]
) -> list[dict[str, Any]]:
    """The rows whose given label a model that never saw them believes least."""
    probabilities, decided = chances(logits, labels.several), decide(logits, labels.several)
    belief = (
        (1 - np.abs(targets - probabilities)).min(1) if labels.several else (targets * probabilities).sum(1)
    )
    names = labels.names
    return [
        rows[row]
        | {
            "label": names(targets[row]),
            "likelier": names(decided[row]),
            "chance": round(float(belief[row]), 4),
        }
        for row in np.argsort(belief, kind="stable")[:MOST_SUSPECTS].tolist()
        if belief[row] < SUSPICIOUS and (decided[row] != targets[row]).any()
    ]
