"""Holding rows out, so that a row's copies and its group stay on its side."""

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.core.progress import count, notice
from polyvec.read.examples import Examples

FOLDS, SMALL = 5, 5000  # up to this many rows, each is held out once
MOST_HELD_OUT = 5000


def deal(groups: np.ndarray, targets: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. A group goes to the fold that has the least of its rarest class."""
    sizes, rarest = np.bincount(groups), (targets / np.maximum(targets.sum(0), 1)).argmax(1)
    classes = np.zeros(len(sizes), int)
    classes[groups] = rarest
    order = np.random.default_rng(seed).permutation(len(sizes))
    filled, total, chosen = np.zeros((targets.shape[1], folds)), np.zeros(folds), np.zeros(len(sizes), int)
    for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
        fold = chosen[group] = (filled[classes[group]] + total / len(groups)).argmin()
        filled[classes[group], fold] += sizes[group]
        total[fold] += sizes[group]
    return chosen[groups]


def held_out_folds(
    examples: Examples, groups: np.ndarray, targets: np.ndarray, seed: int, *, just_one: bool
) -> tuple[np.ndarray, str]:
    """Each row's fold, or -1 if it is never held out; and how that came about."""
    if examples.is_validation and 0 < sum(examples.is_validation) < len(groups):
        given = np.array(examples.is_validation)
        apart = given & ~np.isin(groups, groups[~given])
        if copies := int(given.sum() - apart.sum()):
            notice(f"Not scoring on {count(copies, 'validation row')} with a copy or group in training.")
        if 2 * apart.sum() >= given.sum():
            return np.where(apart, 0, -1), "the validation rows"
    if groups.max() < 1:
        raise PolyvecError("All rows are copies of each other or in one group, so none can be held out.")
    if len(groups) <= SMALL and not just_one:
        folds = min(FOLDS, groups.max() + 1)
        return np.unique(deal(groups, targets, folds, seed), return_inverse=True)[1], "cross-validation"
    dealt = deal(groups, targets, max(8, len(groups) // MOST_HELD_OUT), seed)
    folds, sizes = np.unique(dealt, return_counts=True)
    held = folds[sizes.argsort(kind="stable")[(len(folds) - 1) // 2]]  # of middling size
    is_alone = targets @ (targets[dealt != held].sum(0) == 0) > 0  # its class would be missing in training
    is_held = (dealt == held) & ~np.isin(groups, groups[is_alone])
    return np.where(is_held if is_held.any() else dealt == held, 0, -1), "rows held out"
