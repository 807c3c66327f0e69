"""The two towers of SigLIP (Zhai et al., 2023) and fixed-size SigLIP 2, from their safetensors file."""

from typing import Any

from torch import Tensor, nn

from polyvec.nets.attention import Packing, attend_once
from polyvec.nets.block import Block, Layout
from polyvec.nets.linear import Linear
from polyvec.nets.weights import Weights

LAYOUT = Layout(
    qkv=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    mix="self_attn.out_proj",
    attention_norm="layer_norm1",
    widen="mlp.fc1",
    narrow="mlp.fc2",
    feed_norm="layer_norm2",
    norm_first=True,
)
# A configuration file lists only what differs from the base model.
BASE: dict[str, Any] = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
    "patch_size": 16,
    "max_position_embeddings": 64,
}


class Tower(nn.Module):
    def __init__(self, weights: Weights, config: dict[str, Any], last_norm: str) -> None:
        super().__init__()
        self.runtime = weights.runtime
        self.heads, eps = config["num_attention_heads"], config["layer_norm_eps"]
        self.positions = weights.placed("embeddings.position_embedding.weight")
        self.blocks = nn.ModuleList(
            Block(weights, f"encoder.layers.{number}", LAYOUT, self.heads, eps, config["hidden_act"])
            for number in range(config["num_hidden_layers"])
        )
        self.last_norm = weights.norm(last_norm, eps)

    def states(self, embedded: Tensor, use_kernel: bool = True) -> Tensor:  # (batch, length, dim), in and out
        batch, length, _ = embedded.shape
        x = (embedded + self.positions).flatten(0, 1)
        for block in self.blocks:
            x = block(x, Packing([length] * batch, use_kernel))
        return self.last_norm(x).unflatten(0, (batch, length))


class TextTower(Tower):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights, BASE | config, "final_layer_norm")
        self.words = weights.table("embeddings.token_embedding.weight")
        self.head = weights.linear("head")

    def forward(self, ids: Tensor, use_kernel: bool) -> Tensor:  # (batch, length), padded to the full length
        embedded = self.words[ids].float()
        return self.head(self.states(embedded, use_kernel)[:, -1].contiguous())  # (batch, dim)


class Patches(Tower):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights, config, "post_layernorm")
        self.patch = config["patch_size"]
        # On flat colour, rounding in this one layer moves the vector more than in all the others together.
        kernel, bias = (weights[f"embeddings.patch_embedding.{part}"] for part in ("weight", "bias"))
        self.embed = Linear(kernel.flatten(1), bias, self.runtime, exact=True)

    def patches(self, pixels: Tensor) -> Tensor:  # (batch, 3, height, width) to (batch, length, dim)
        squares = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        return self.states(self.embed(squares.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)))


class PictureTower(Patches):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights, config := BASE | config)
        weight, bias = weights["head.attention.in_proj_weight"], weights["head.attention.in_proj_bias"]
        dim = weight.shape[1]
        self.probe = self.runtime.place(
            weights["head.probe"][0].float() @ weight[:dim].float().T + bias[:dim]
        )
        self.keys_values = Linear(weight[dim:], bias[dim:], self.runtime)
        self.mix = weights.linear("head.attention.out_proj")
        self.feed_norm = weights.norm("head.layernorm", config["layer_norm_eps"])
        self.widen = weights.linear("head.mlp.fc1", activation=config["hidden_act"])
        self.narrow = weights.linear("head.mlp.fc2")

    def forward(self, pixels: Tensor) -> Tensor:  # (batch, 3, height, width)
        return self.pool(self.patches(pixels))

    def pool(self, states: Tensor) -> Tensor:
        keys, values = self.keys_values(states).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        pooled = self.mix(attend_once(self.probe.expand(len(states), -1), keys, values)).float()
        return self.narrow(self.widen(self.feed_norm(pooled)), residual=pooled)  # (batch, dim)
