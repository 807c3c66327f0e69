"""A Llama decoder (Touvron et al., 2023) and the picture tower that Idefics 3 and SmolVLM put before it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm, silu

from polyvec.nets.linear import Linear
from polyvec.nets.siglip import BASE, Patches
from polyvec.nets.trainable.decoder import Cache, as_pairs, attend, earlier
from polyvec.nets.weights import Weights


class Layer(nn.Module):
    def __init__(self, weights: Weights, name: str, config: dict[str, Any]) -> None:
        super().__init__()
        self.eps, self.heads = config["rms_norm_eps"], config["num_attention_heads"]
        self.shared_heads = config.get("num_key_value_heads") or self.heads
        self.gains = [weights.placed(f"{name}.{own}_layernorm.weight") for own in ("input", "post_attention")]
        self.qkv = weights.linear(*(f"{name}.self_attn.{own}_proj" for own in "qkv"))
        self.widen = weights.linear(f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj")
        self.mix, self.narrow = (
            weights.linear(f"{name}.self_attn.o_proj"),
            weights.linear(f"{name}.mlp.down_proj"),
        )

    def forward(
        self, x: Tensor, turns: tuple[Tensor, Tensor], mask: Tensor | None, cache: Cache, number: int
    ) -> Tensor:
        qkv = self.qkv(rms_norm(x, x.shape[-1:], self.gains[0], self.eps))
        heads = qkv.unflatten(2, (self.heads + 2 * self.shared_heads, -1))
        turned = heads[:, :, : -self.shared_heads]  # queries and keys, by their places (Su et al., 2021)
        turned.copy_(turned * turns[0] + turned.roll(turned.shape[3] // 2, 3) * turns[1])
        queries, pairs = qkv.tensor_split([self.heads * heads.shape[3]], 2)
        x = self.mix(attend(queries, cache.extend(number, as_pairs(pairs, self.shared_heads)), mask), x)
        gate, wide = self.widen(rms_norm(x, x.shape[-1:], self.gains[1], self.eps)).chunk(2, 2)
        return self.narrow(silu(gate) * wide, x)


class Llama(nn.Module):
    banned: tuple[int, ...] = ()

    def __init__(self, weights: Weights, config: dict[str, Any], first: int, last: int) -> None:
        """`first` is the last token of every prompt, and `last` ends an answer."""
        super().__init__()
        self.first, self.last, self.eps = first, last, config["rms_norm_eps"]
        self.table, self.gain = weights.table("embed_tokens.weight"), weights.placed("norm.weight")
        self.layers = nn.ModuleList(
            Layer(weights, f"layers.{own}", config) for own in range(config["num_hidden_layers"])
        )
        self.words = Linear(
            weights["lm_head.weight" if "lm_head.weight" in weights else "embed_tokens.weight"],
            None,
            weights.runtime,
        )
        width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        base = (config.get("rope_parameters") or config)["rope_theta"]
        self.speeds = (base ** (-torch.arange(0, width, 2) / width)).to(self.gain.device)

    def forward(self, ids: Tensor, cache: Cache) -> Tensor:
        return self.read(self.table[ids].float(), cache)

    def read(self, x: Tensor, cache: Cache) -> Tensor:  # (rows, time, dim), in and out
        angles = (
            torch.arange(cache.place, cache.place + x.shape[1], device=x.device)[:, None, None] * self.speeds
        )
        turns = angles.cos().repeat(1, 1, 2), torch.cat([-angles.sin(), angles.sin()], 2)
        mask = earlier(x.shape[1], cache.place, x.device)
        for number, layer in enumerate(self.layers):
            x = layer(x, turns, mask, cache, number)
        cache.place += x.shape[1]
        return rms_norm(x, x.shape[-1:], self.gain, self.eps)


class Eyes(Patches):
    """Squares of neighbouring patches become one token each."""

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights, BASE | config["vision_config"])
        self.square = config["scale_factor"]
        self.project = weights.linear("model.connector.modality_projection.proj")

    def forward(self, pixels: Tensor) -> Tensor:  # (batch, 3, side, side) to (batch, tokens, dim)
        side = pixels.shape[2] // self.patch // self.square
        squares = self.patches(pixels).view(len(pixels), side, self.square, side, -1).transpose(2, 3)
        return self.project(squares.flatten(3).flatten(1, 2)).float()
