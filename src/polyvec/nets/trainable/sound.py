"""The first half of Whisper's encoder in trainable layers, for sound of any length up to 30 s."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from polyvec.nets.trainable.text import MeanPool, blocks
from polyvec.nets.weights import Weights

# Our names for a block's layers, and Whisper's.
NAMES = {
    "self_attn.out_proj": "self_attn.out_proj",
    "linear1": "fc1",
    "linear2": "fc2",
    "norm1": "self_attn_layer_norm",
    "norm2": "final_layer_norm",
}


class WhisperNetwork(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.dim = dim = config["d_model"]
        self.conv1, self.conv2 = nn.Conv1d(config["num_mel_bins"], dim, 3, 1, 1), nn.Conv1d(dim, dim, 3, 2, 1)
        self.positions = nn.Parameter(torch.zeros(config["max_source_positions"], dim), requires_grad=False)
        self.blocks = blocks(
            config["encoder_layers"] // 2, dim, config["encoder_attention_heads"], config["encoder_ffn_dim"]
        )
        self.pool, self.norm = MeanPool(), nn.LayerNorm(dim)

    def start_from(self, weights: Weights) -> None:
        state = self.state_dict() | {"positions": weights["embed_positions.weight"]}
        for part in ("weight", "bias"):
            state |= {f"{name}.{part}": weights[f"{name}.{part}"] for name in ("conv1", "conv2")}
            for number in range(len(self.blocks)):
                ours, theirs = f"blocks.{number}", f"layers.{number}"
                state |= {
                    f"{ours}.{own}.{part}": weights[f"{theirs}.{name}.{part}"] for own, name in NAMES.items()
                }
                names = [f"{theirs}.self_attn.{letter}_proj.{part}" for letter in "qkv"]
                found = [weights[name] if name in weights else torch.zeros(self.dim) for name in names]
                state[f"{ours}.self_attn.in_proj_{part}"] = torch.cat(found)
        self.load_state_dict(state)

    def states(self, levels: Tensor, mask: Tensor) -> Tensor:  # (batch, frames, bands), zero where masked out
        x = gelu(self.conv1(levels.transpose(1, 2))) * mask[:, None]
        x = gelu(self.conv2(x)).transpose(1, 2)  # (batch, frames / 2, dim)
        x = x + self.positions[: x.shape[1]]
        for block in self.blocks:
            x = block(x, src_key_padding_mask=~mask[:, ::2])
        return x

    def forward(self, levels: Tensor) -> Tensor:  # padded with NaN
        mask = ~levels[..., 0].isnan()
        return self.norm(self.pool(self.states(levels.nan_to_num(), mask), mask[:, ::2]))
