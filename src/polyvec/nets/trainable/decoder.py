"""Networks that write a token at a time, and may attend over a memory: a source text, or a picture's parts.

Training gives a decoder whole sequences and a search gives it one token a call, through the same `forward`.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, relu, scaled_dot_product_attention

from polyvec.nets.trainable.dropout import Dropout
from polyvec.nets.trainable.text import PADDING, BothWays, waves

START, END = 1, 2
HEAD_WIDTH = 64


@dataclass
class Cache:
    """What a decoder keeps between calls. A memory's beams lie in neighbouring rows, and share it."""

    memory: list[Tensor] = field(default_factory=list)  # keys and values, (memories, 2, heads, time, width)
    mask: Tensor | None = None  # (memories, 1, 1, time)
    gist: Tensor | None = None  # (memories, dim), added to every token
    past: dict[int, Tensor] = field(default_factory=dict)  # for each layer, (rows, ...)
    place: int = 0
    looks: list[Tensor] | None = None  # if a list, it gets each layer's attention over the memory

    def extend(self, layer: int, pairs: Tensor) -> Tensor:
        self.past[layer] = torch.cat([self.past[layer], pairs], 3) if self.place else pairs
        return self.past[layer]

    def looked(self) -> Any:
        """Of one row, (time, memory's time): the mean over the heads of the last layers, which align best."""
        return torch.cat((self.looks or [])[-2:]).mean(0).cpu().numpy()

    def keep(self, rows: Tensor, memories: Tensor | None = None) -> None:
        self.past = {layer: own.index_select(0, rows) for layer, own in self.past.items()}
        if memories is not None and self.mask is not None:
            self.memory, self.mask = [own[memories] for own in self.memory], self.mask[memories]
            self.gist = None if self.gist is None else self.gist[memories]

    def primed(self, x: Tensor) -> Tensor:
        return (
            x if self.gist is None else x + self.gist.repeat_interleave(len(x) // len(self.gist), 0)[:, None]
        )


def earlier(time: int, place: int, device: torch.device) -> Tensor | None:
    """Which tokens each of `time` new ones may see, after `place` cached ones."""
    return torch.ones(time, place + time, dtype=torch.bool, device=device).tril(place) if time > 1 else None


def as_pairs(x: Tensor, heads: int) -> Tensor:
    """Keys and values side by side, (batch, time, 2 * dim), as (batch, 2, heads, time, width)."""
    return x.unflatten(2, (2, heads, -1)).permute(0, 2, 3, 1, 4)


def attend(
    x: Tensor,
    pairs: Tensor,
    mask: Tensor | None,
    looks: list[Tensor] | None = None,
    scale: float | None = None,
) -> Tensor:
    """The queries `x` (rows, time, dim) over pairs, of which neighbouring rows may share one."""
    keys, values = pairs.unbind(1)
    queries = x.reshape(len(pairs), -1, x.shape[2] // keys.shape[3], keys.shape[3]).transpose(1, 2)
    if looks is not None:
        looks.append((queries @ keys.mT * (scale or keys.shape[3] ** -0.5)).float().softmax(-1).mean(1))
    return (
        scaled_dot_product_attention(
            queries, keys, values, mask, scale=scale, enable_gqa=queries.shape[1] > keys.shape[1]
        )
        .transpose(1, 2)
        .reshape(x.shape)
    )


class Attention(nn.Module):
    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.pairs, self.mix = nn.Linear(dim, dim), nn.Linear(dim, 2 * dim), nn.Linear(dim, dim)

    def remember(self, x: Tensor) -> Tensor:
        return as_pairs(self.pairs(x), self.heads)

    def forward(
        self, x: Tensor, pairs: Tensor, mask: Tensor | None, looks: list[Tensor] | None = None
    ) -> Tensor:
        return self.mix(attend(self.query(x), pairs, mask, looks))


class Layer(nn.Module):
    """A Transformer block that normalises first (Vaswani et al., 2017; Xiong et al., 2020)."""

    def __init__(self, dim: int, dropout: float, has_memory: bool) -> None:
        super().__init__()
        heads = math.gcd(dim, max(1, dim // HEAD_WIDTH))
        self.own, self.drop = Attention(dim, heads), Dropout(dropout)
        self.other = Attention(dim, heads) if has_memory else None
        self.widen, self.narrow = nn.Linear(dim, 2 * dim), nn.Linear(2 * dim, dim)
        self.norms = nn.ModuleList(nn.LayerNorm(dim) for _ in range(2 + has_memory))

    def forward(self, x: Tensor, mask: Tensor | None, cache: Cache, number: int) -> Tensor:
        pairs = cache.extend(number, self.own.remember(normal := self.norms[0](x)))
        x = x + self.drop(self.own(normal, pairs, mask))
        if self.other:
            x = x + self.drop(self.other(self.norms[2](x), cache.memory[number], cache.mask, cache.looks))
        return x + self.drop(self.narrow(relu(self.widen(self.norms[1](x)))))


class Decoder(nn.Module):
    """`words` scores the next token, and its rows are also the tokens' vectors (Press and Wolf, 2017)."""

    first, last, banned = START, END, (PADDING, START)

    def __init__(self, words: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.words, self.norm, self.drop = (
            nn.Linear(dim, words, bias=False),
            nn.LayerNorm(dim),
            Dropout(dropout),
        )
        nn.init.normal_(self.words.weight, std=0.5 * dim**-0.5)

    def embed(self, ids: Tensor, place: int = 0) -> Tensor:
        return self.drop(embedding(ids, self.words.weight) * math.sqrt(self.words.in_features))

    def start(
        self, memory: Tensor | None = None, mask: Tensor | None = None, gist: Tensor | None = None
    ) -> Cache:
        """`memory` is (batch, time, dim), and `mask` (batch, time) is false where that is padding."""
        if memory is None or mask is None:
            return Cache()
        return Cache([own.remember(memory) for own in self.readers()], mask[:, None, None], gist)

    def readers(self) -> list[Attention]:
        """The layers that attend over the memory."""
        raise NotImplementedError


class TransformerDecoder(Decoder):
    def __init__(self, words: int, dim: int, layers: int, dropout: float, has_memory: bool) -> None:
        super().__init__(words, dim, dropout)
        self.layers = nn.ModuleList(Layer(dim, dropout, has_memory) for _ in range(layers))

    def embed(self, ids: Tensor, place: int = 0) -> Tensor:
        return super().embed(ids) + waves(place, ids.shape[1], self.words.in_features).to(ids.device)

    def readers(self) -> list[Attention]:
        return [layer.get_submodule("other") for layer in self.layers]  # type: ignore[misc]

    def forward(self, ids: Tensor, cache: Cache) -> Tensor:  # (rows, time) to (rows, time, dim)
        x, mask = cache.primed(self.embed(ids, cache.place)), earlier(ids.shape[1], cache.place, ids.device)
        for number, layer in enumerate(self.layers):
            x = layer(x, mask, cache, number)
        cache.place += ids.shape[1]
        return self.norm(x)


class RecurrentDecoder(Decoder):
    """The first layer's states ask the memory (Luong et al., 2015), and the later layers read the answers."""

    def __init__(
        self, kind: str, words: int, dim: int, layers: int, dropout: float, has_memory: bool
    ) -> None:
        super().__init__(words, dim, dropout)
        cell = nn.RNN if kind == "rnn" else nn.LSTM
        self.layers = nn.ModuleList(cell(dim, dim, batch_first=True) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(dim) for _ in range(layers))
        self.other = Attention(dim, 1) if has_memory else None

    def readers(self) -> list[Attention]:
        return [self.other] if self.other else []

    def forward(self, ids: Tensor, cache: Cache) -> Tensor:
        x = cache.primed(self.embed(ids))
        for number, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            held = [own[None].contiguous() for own in cache.past[number].unbind(1)] if cache.place else []
            states, last = layer(norm(x), tuple(held) if len(held) > 1 else next(iter(held), None))
            cache.past[number] = torch.cat(last if isinstance(last, tuple) else [last]).transpose(0, 1)
            x = x + self.drop(states)
            if self.other and not number:
                x = x + self.drop(self.other(2 * states, cache.memory[0], cache.mask, cache.looks))
        cache.place += ids.shape[1]
        return self.norm(x)


def decoder(kind: str, words: int, dim: int, layers: int, dropout: float, has_memory: bool) -> Decoder:
    if kind == "transformer":
        return TransformerDecoder(words, dim, layers, dropout, has_memory)
    return RecurrentDecoder(kind, words, dim, layers, dropout, has_memory)


class TextToText(nn.Module):
    """An encoder of the decoder's own kind, with which it shares the tokens' vectors."""

    def __init__(self, kind: str, words: int, dim: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.decoder, self.norm = decoder(kind, words, dim, layers, dropout, True), nn.LayerNorm(dim)
        self.layers = nn.ModuleList(
            Layer(dim, dropout, False) if kind == "transformer" else BothWays(nn.LSTM, dim, dim // 2, 1)
            for _ in range(layers)
        )

    def start(self, source: Tensor) -> Cache:
        x, mask = self.decoder.embed(source), source != PADDING
        for layer in self.layers:
            if isinstance(layer, Layer):
                x = layer(x, mask[:, None, None], Cache(), 0)
            else:
                x = x + self.decoder.drop(2 * layer(x, mask))
        return self.decoder.start(self.norm(x), mask)
