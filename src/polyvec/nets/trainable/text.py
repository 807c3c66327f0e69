"""Networks from token ids to one vector. Id 0 is padding, at the end, and never changes a result."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

PADDING, UNKNOWN = 0, 1
LONGEST = 256  # tokens in a passage
WORD_DROPOUT = 0.15
FIRST_SIZE = 0.02  # of a word's numbers; a rare word keeps them, so large ones would be noise


class AttentionPool(nn.Module):
    """A weighted mean, whose weights come from the states themselves (Bahdanau et al., 2015)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(dim, 64), nn.Tanh(), nn.Linear(64, 1))
        self.share = nn.Softmax(-1)  # a module, so that an explanation can listen to it

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # (batch, time, dim), (batch, time)
        scores = self.score(states).squeeze(-1).float()  # (batch, time)
        weights = self.share(scores.masked_fill(~mask, -math.inf))
        return (weights.unsqueeze(-1) * states).sum(1)  # (batch, dim)


class MeanPool(nn.Module):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class MaxPool(nn.Module):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states.masked_fill(~mask[..., None], -math.inf).max(1).values


class Unchanged(nn.Module):
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x


def with_neighbours(x: Tensor, mask: Tensor, reach: int) -> Tensor:
    """Each state beside `reach` on either side, which are zero past the ends: (batch, time, wider).

    A product with these is a convolution, which a CPU runs faster than Conv1d on ever-changing lengths.
    """
    padded, time = pad(x * mask[..., None], (0, 0, reach, reach)), x.shape[1]
    return torch.cat([padded[:, shift : shift + time] for shift in range(2 * reach + 1)], -1)


class Convolutions(nn.Module):
    """Each layer sees three neighbours in the one below (Collobert et al., 2011)."""

    def __init__(self, dim: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(3 * dim, dim) for _ in range(layers))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # (batch, time, dim), in and out
        for layer in self.layers:
            x = x + relu(layer(with_neighbours(x, mask, 1)))
        return x


class BothWays(nn.Module):
    """A recurrent layer in each direction. Turning each sequence round keeps its padding last."""

    def __init__(self, kind: type[nn.RNN | nn.LSTM], dim: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.ahead, self.back = (kind(dim, hidden, layers, batch_first=True) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # to (batch, time, 2 * hidden)
        places, rows = (
            torch.arange(x.shape[1], device=x.device),
            torch.arange(len(x), device=x.device)[:, None],
        )
        turned = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
        return torch.cat([self.ahead(x)[0], self.back(x[rows, turned])[0][rows, turned]], -1)


def waves(first: int, count: int, dim: int) -> Tensor:
    """The sines and cosines that tell `count` places apart, (count, dim)."""
    angles = torch.arange(first, first + count)[:, None] * 10_000 ** (-torch.arange(0, dim, 2) / dim)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :dim]


def blocks(count: int, dim: int, heads: int, wide: int) -> nn.ModuleList:
    options: Any = {"dropout": 0.0, "activation": "gelu", "batch_first": True, "norm_first": True}
    return nn.ModuleList(nn.TransformerEncoderLayer(dim, heads, wide, **options) for _ in range(count))


class Transformer(nn.Module):
    """Blocks of multi-head self-attention (Vaswani et al., 2017)."""

    def __init__(self, dim: int, layers: int, heads: int, learned_positions: bool) -> None:
        super().__init__()
        start = FIRST_SIZE * (torch.randn(LONGEST, dim) if learned_positions else waves(0, LONGEST, dim))
        self.positions = nn.Parameter(start, requires_grad=learned_positions)
        self.blocks = blocks(layers, dim, heads, 2 * dim)
        self.norm = nn.LayerNorm(dim)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.positions[: x.shape[1]]
        for block in self.blocks:
            x = block(x, src_key_padding_mask=~mask)
        return self.norm(x)


class TextNetwork(nn.Module):
    def __init__(self, name: str, words: int, dim: int, layers: int | None, positions: str) -> None:
        super().__init__()
        self.embed = nn.Embedding(words, dim, PADDING)
        nn.init.normal_(self.embed.weight, std=FIRST_SIZE)
        self.dim = 2 * dim if name in ("rnn", "lstm") else dim
        self.mix: nn.Module = Unchanged()
        if name == "cnn":
            self.mix = Convolutions(dim, layers or 2)
        elif name in ("rnn", "lstm"):
            self.mix = BothWays(nn.RNN if name == "rnn" else nn.LSTM, dim, dim, layers or 1)
        elif name == "transformer":
            self.mix = Transformer(dim, layers or 2, math.gcd(dim, 4), positions == "learned")
        attends = name in ("lstm", "transformer")
        self.pool = (
            AttentionPool(self.dim) if attends else MaxPool() if name in ("max", "cnn") else MeanPool()
        )

    def forward(self, ids: Tensor) -> Tensor:  # (batch, time) to (batch, dim)
        mask = ids != PADDING
        if self.training:  # which also teaches it the unknown word
            ids = ids.masked_fill(mask & (torch.rand(ids.shape, device=ids.device) < WORD_DROPOUT), UNKNOWN)
        return self.pool(self.mix(self.embed(ids), mask), mask)
