"""Choosing the sentences or pairs that a model is scored on, and does not learn from."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

Example = TypeVar("Example")

HELD_SHARE, MOST_HELD = 0.1, 1000
FEWEST_TO_HOLD = 20  # of fewer examples, all are needed for learning
RUN = 25  # neighbours are held out together, since sentences of one document resemble each other


def held_out(keys: Sequence[Any], seed: int, most: int = MOST_HELD) -> np.ndarray:
    """Which examples to validate on. Those with equal keys, which are copies, stay on one side."""
    firsts: dict[Any, int] = {}
    distinct = np.array([firsts.setdefault(key, len(firsts)) for key in keys])
    wanted = min(most, round(HELD_SHARE * len(firsts))) * (len(firsts) >= FEWEST_TO_HOLD)
    run = max(1, min(RUN, wanted // 10))
    runs = np.random.default_rng(seed).permutation(len(firsts) // run)[: wanted // run]
    return np.isin(distinct // run, runs)


def parted(examples: Sequence[Example], is_held: Any) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and those held out."""
    taught, held = (
        [own for own, side in zip(examples, is_held, strict=True) if side == wanted] for wanted in (0, 1)
    )
    return taught, held
