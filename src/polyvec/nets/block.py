"""The Transformer encoder block (Vaswani et al., 2017) under BERT, SigLIP and Whisper."""

from typing import NamedTuple

from torch import Tensor, nn

from polyvec.nets.attention import Packing, self_attention
from polyvec.nets.weights import Weights


class Layout(NamedTuple):
    """What a family of models calls a block's layers, and where it normalises."""

    qkv: tuple[str, str, str]
    mix: str
    attention_norm: str
    widen: str
    narrow: str
    feed_norm: str
    norm_first: bool


class Block(nn.Module):
    """A block that normalises first takes and gives float32, since its sum is never rescaled and a few
    very large values in it would swallow the small ones. The other kind stays at the runtime's precision.
    """

    def __init__(self, weights: Weights, name: str, layout: Layout, heads: int, eps: float, activation: str):
        super().__init__()
        self.heads, self.norm_first = heads, layout.norm_first
        self.qkv = weights.linear(*(f"{name}.{part}" for part in layout.qkv))
        self.mix = weights.linear(f"{name}.{layout.mix}")
        self.attention_norm = weights.norm(f"{name}.{layout.attention_norm}", eps, exact=layout.norm_first)
        self.widen = weights.linear(f"{name}.{layout.widen}", activation=activation)
        self.narrow = weights.linear(f"{name}.{layout.narrow}")
        self.feed_norm = weights.norm(f"{name}.{layout.feed_norm}", eps, exact=layout.norm_first)

    def forward(self, x: Tensor, packing: Packing) -> Tensor:  # (tokens, dim)
        if self.norm_first:
            x = self.mix(self_attention(self.qkv(self.attention_norm(x)), packing, self.heads), residual=x)
            return self.feed_forward(x)
        x = self.attention_norm(self.mix(self_attention(self.qkv(x), packing, self.heads), residual=x))
        return self.feed_forward(x)

    def feed_forward(self, x: Tensor) -> Tensor:
        if self.norm_first:
            return self.narrow(self.widen(self.feed_norm(x)), residual=x)
        return self.feed_norm(self.narrow(self.widen(x), residual=x))
