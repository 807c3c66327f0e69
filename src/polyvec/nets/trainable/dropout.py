"""Dropout that draws one random number a call. On a CPU, PyTorch's own takes a quarter of a step."""

from functools import cache

import torch
from torch import Tensor, nn

POOL = 2**21  # numbers


@cache
def pool(rate: float, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Twice POOL numbers, each 0 or the factor that keeps a sum's expected value."""
    kept = torch.rand(2 * POOL, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(device, dtype)


class Dropout(nn.Module):
    """Its mask is a stretch, chosen at random, of one long mask."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if not x.is_cpu or x.numel() > POOL:
            return nn.functional.dropout(x, self.rate)
        start = int(torch.randint(POOL, ()))
        return x * pool(self.rate, x.device, x.dtype)[start : start + x.numel()].view(x.shape)
