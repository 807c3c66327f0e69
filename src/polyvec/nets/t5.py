"""T5 (Raffel et al., 2020), straight from its safetensors file, as a decoder for our own search."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm

from polyvec.nets.linear import Linear
from polyvec.nets.trainable.decoder import Cache, as_pairs, attend
from polyvec.nets.weights import Weights


class Layer(nn.Module):
    def __init__(self, weights: Weights, name: str, config: dict[str, Any]) -> None:
        super().__init__()
        self.heads, self.eps = config["num_heads"], config["layer_norm_epsilon"]
        self.has_memory = name.startswith("decoder")
        own, other = f"{name}.layer.0.SelfAttention", f"{name}.layer.1.EncDecAttention"
        feed = f"{name}.layer.{1 + self.has_memory}.DenseReluDense"
        self.gains = [
            weights.placed(f"{name}.layer.{place}.layer_norm.weight") for place in range(2 + self.has_memory)
        ]
        self.qkv, self.mix = weights.linear(f"{own}.q", f"{own}.k", f"{own}.v"), weights.linear(f"{own}.o")
        if self.has_memory:
            self.ask, self.answer = weights.linear(f"{other}.q"), weights.linear(f"{other}.o")
            self.pairs = weights.linear(f"{other}.k", f"{other}.v")
        self.gate = (
            weights.linear(f"{feed}.wi_0", activation="gelu_new")
            if f"{feed}.wi_0.weight" in weights
            else None
        )
        self.widen, self.narrow = (
            weights.linear(f"{feed}.wi{'_1' * bool(self.gate)}"),
            weights.linear(f"{feed}.wo"),
        )

    def _normal(self, x: Tensor, place: int) -> Tensor:
        return rms_norm(x, x.shape[-1:], self.gains[place], self.eps)

    def forward(self, x: Tensor, bias: Tensor, cache: Cache, number: int) -> Tensor:  # float32, in and out
        qkv = self.qkv(self._normal(x, 0))
        queries, pairs = qkv.tensor_split([qkv.shape[2] // 3], 2)
        x = self.mix(attend(queries, cache.extend(number, as_pairs(pairs, self.heads)), bias, scale=1), x)
        if self.has_memory:
            x = self.answer(
                attend(self.ask(self._normal(x, 1)), cache.memory[number], cache.mask, cache.looks, 1), x
            )
        wide = self.widen(normal := self._normal(x, -1))
        return self.narrow(wide * self.gate(normal) if self.gate else wide.relu_(), x)


class T5(nn.Module):
    @staticmethod
    def runs(config: dict[str, Any]) -> bool:
        return config.get("model_type") == "t5" and config.get("feed_forward_proj", "relu") in (
            "relu",
            "gated-gelu",
        )

    def __init__(self, weights: Weights, config: dict[str, Any], tokens: int) -> None:
        """`tokens` is how many the tokenizer knows, which is fewer than the table has rows."""
        super().__init__()
        self.config, self.runtime, self.table = config, weights.runtime, weights.table("shared.weight")
        self.first, self.last = config["decoder_start_token_id"], config["eos_token_id"]
        self.banned = [config["pad_token_id"], *range(tokens, len(self.table))]
        sizes = {
            "encoder": config["num_layers"],
            "decoder": config.get("num_decoder_layers") or config["num_layers"],
        }
        self.layers = {
            side: [Layer(weights, f"{side}.block.{number}", config) for number in range(size)]
            for side, size in sizes.items()
        }
        self.gains = {side: weights.placed(f"{side}.final_layer_norm.weight") for side in sizes}
        self.biases = {
            side: weights.placed(
                f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", exact=False
            )
            for side in sizes
        }
        is_scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
        output = weights["lm_head.weight" if "lm_head.weight" in weights else "shared.weight"]
        self.words = Linear(output * config["d_model"] ** (-0.5 * is_scaled), None, self.runtime)

    def start(self, source: Tensor) -> Cache:
        """`source` is (batch, time), padded with -1."""
        mask = (source >= 0)[:, None, None]
        x = self._run("encoder", source.clamp(min=0), Cache(), mask)
        return Cache([as_pairs(own.pairs(x), own.heads).contiguous() for own in self.layers["decoder"]], mask)

    def forward(self, ids: Tensor, cache: Cache) -> Tensor:
        x = self._run("decoder", ids, cache, None)
        cache.place += ids.shape[1]
        return x

    def _run(self, side: str, ids: Tensor, cache: Cache, mask: Tensor | None) -> Tensor:
        places = torch.arange(cache.place + ids.shape[1], device=ids.device)
        ahead = places - places[cache.place :, None]  # (queries, keys)
        bias = self.biases[side][self._buckets(ahead, side == "encoder")].permute(2, 0, 1)[None]
        bias, x = bias.masked_fill(ahead > 0 if mask is None else ~mask, -math.inf), self.table[ids].float()
        for number, layer in enumerate(self.layers[side]):
            x = layer(x, bias, cache, number)
        return rms_norm(x, x.shape[-1:], self.gains[side], self.config["layer_norm_epsilon"])

    def _buckets(self, ahead: Tensor, both_ways: bool) -> Tensor:
        """Near distances have a bucket each, and far ones share theirs by the logarithm."""
        count = self.config["relative_attention_num_buckets"] // (1 + both_ways)
        near, farthest, distances = (
            count // 2,
            self.config.get("relative_attention_max_distance", 128),
            ahead.abs(),
        )
        far = (
            near
            + ((distances / near).log() / math.log(farthest / near) * (count - near))
            .clamp(0, count - near - 1)
            .long()
        )
        return distances.where(distances < near, far) + count * (ahead > 0) * both_ways
