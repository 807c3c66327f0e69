"""Cross-entropy over a large vocabulary, a few rows at a time, so that the scores never leave the cache."""

from typing import Any

import torch
from torch import Tensor

CPU_SCORES, GPU_SCORES = 2**21, 2**27  # at once


def log_probabilities(states: Tensor, words: Any, targets: Tensor) -> Tensor:
    """Of each row's target under the layer `words`, for scoring."""
    rows = max(1, CPU_SCORES // words.out_features)
    parts = zip(states.split(rows), targets.split(rows), strict=True)
    return torch.cat([words(own).float().log_softmax(1).gather(1, ids[:, None])[:, 0] for own, ids in parts])


class SmoothedLoss(torch.autograd.Function):
    """The summed loss of `states @ table.T`, with a share of each target spread over all tokens
    (Szegedy et al., 2016). The gradients are found on the way forward. The loss it reports is unsmoothed.
    """

    @staticmethod
    def forward(context: Any, states: Tensor, table: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        device = states.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        x, weights = states.to(dtype), table.to(dtype)
        errors, losses = x.new_empty(len(x), len(table)), []
        rows = max(1, (CPU_SCORES if x.is_cpu else GPU_SCORES) // len(table))
        with torch.autocast(device, enabled=False):
            for own, ids, error in zip(
                x.split(rows), targets[:, None].split(rows), errors.split(rows), strict=True
            ):
                torch.softmax(own @ weights.T, 1, out=error)
                chances = error.gather(1, ids).float()
                losses.append(-chances.clamp(min=1e-30).log().sum())
                error.scatter_(1, ids, (chances - (1 - smoothing)).to(dtype))
            even = smoothing / len(table)
            to_states = (errors @ weights).float() - even * table.sum(0)
            context.gradients = to_states, (errors.T @ x).float() - even * states.float().sum(0)
        return torch.stack(losses).sum()

    @staticmethod
    def backward(context: Any, outer: Tensor) -> Any:
        return *(own * outer for own in context.gradients), None, None
