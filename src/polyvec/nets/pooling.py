"""From a sequence's token states to one vector. The names are sentence-transformers' own."""

from collections.abc import Callable

import torch
from torch import Tensor


def by_position(states: Tensor) -> Tensor:
    weights = torch.arange(1, states.shape[1] + 1, device=states.device)
    return (states * weights[:, None]).sum(1) / weights.sum()


# Each maps (sequences, length, dim) to (sequences, dim).
POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.amax(1),
    "mean": lambda states: states.mean(1),
    "mean_sqrt_len_tokens": lambda states: states.sum(1) / states.shape[1] ** 0.5,
    "weightedmean": by_position,
    "lasttoken": lambda states: states[:, -1],
}
