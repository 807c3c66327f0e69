"""Joining the vectors of several modalities."""

import torch
from torch import Tensor, nn

from polyvec.nets.trainable.text import AttentionPool

PART_DROPOUT = 0.15


class AttentionFusion(nn.Module):
    """Weighs the parts of a row, such as its text and its picture, by what each holds."""

    def __init__(self, widths: list[int], dim: int = 256) -> None:
        super().__init__()
        self.widths, self.dim = widths, dim
        self.parts = nn.ModuleList(nn.Linear(width, dim) for width in widths)
        self.pool = AttentionPool(dim)

    def forward(self, features: Tensor) -> Tensor:  # each part's last number says whether it is there
        parts = features.split(self.widths, 1)
        present = torch.stack([part[:, -1] > 0 for part in parts], 1)  # (batch, parts)
        if self.training:  # so that it learns to do without any one of them
            kept = present & (torch.rand(present.shape, device=present.device) > PART_DROPOUT)
            present = torch.where(kept.any(1, keepdim=True), kept, present)
        states = torch.stack([layer(part) for layer, part in zip(self.parts, parts, strict=True)], 1)
        return self.pool(states, present | ~present.any(1, keepdim=True))
