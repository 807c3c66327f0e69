"""Sequences of unequal lengths as rectangles."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor


def padded(sequences: Sequence[Any], device: Any, filler: int = 0, multiple: int = 1) -> Tensor:
    lengths = np.fromiter(map(len, sequences), int)
    ids = np.full((len(lengths), lengths.max() + -lengths.max() % multiple), filler)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = np.fromiter(chain.from_iterable(sequences), int)
    return torch.from_numpy(ids).to(device)


def like_lengths(lengths: Any, cells: int) -> Iterator[np.ndarray]:
    """The places of sequences in groups, longest first. With its padding, a group has at most `cells`."""
    order, first = np.argsort(-np.asarray(lengths), kind="stable"), 0
    while first < len(order):
        size = max(1, cells // max(1, int(lengths[order[first]])))
        yield order[first : first + size]
        first += size
