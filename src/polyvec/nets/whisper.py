"""Whisper's encoder and decoder (Radford et al., 2022), from their safetensors file."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from polyvec.nets.attention import Packing, attend_once
from polyvec.nets.block import Block, Layout
from polyvec.nets.linear import Linear
from polyvec.nets.weights import Weights

LAYOUT = Layout(
    qkv=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    mix="self_attn.out_proj",
    attention_norm="self_attn_layer_norm",
    widen="fc1",
    narrow="fc2",
    feed_norm="final_layer_norm",
    norm_first=True,
)
EPS = 1e-5
STATES_PER_SECOND = 50


def neighbourhoods(frames: Tensor, stride: int) -> Tensor:
    """Each frame with its two neighbours, which turns a convolution into a linear layer."""
    return pad(frames, (0, 0, 1, 1)).unfold(0, 3, stride).flatten(1)  # (frames / stride, 3 * dim)


class WhisperEncoder(nn.Module):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.runtime = weights.runtime
        self.first = weights.linear("encoder.conv1", activation="gelu")
        self.second = weights.linear("encoder.conv2", activation="gelu")
        self.positions = weights.placed("encoder.embed_positions.weight")
        self.blocks = nn.ModuleList(
            Block(weights, f"encoder.layers.{number}", LAYOUT, config["encoder_attention_heads"], EPS, "gelu")
            for number in range(config["encoder_layers"])
        )
        self.norm = weights.norm("encoder.layer_norm", EPS)

    def forward(self, mel: Tensor, whole: bool = True) -> tuple[Tensor, Tensor]:  # (3000, bands)
        """The states (1500, dim) after half of the blocks, and those at the end, which the decoder reads."""
        x = self.first(neighbourhoods(self.runtime.place(mel), 1))
        x = self.second(neighbourhoods(x, 2)) + self.positions
        half, packing = len(self.blocks) // 2, Packing([len(x)])
        for block in self.blocks[:half]:
            x = block(x, packing)
        middle = x
        for block in self.blocks[half:] if whole else []:
            x = block(x, packing)
        return middle, self.norm(x)


class Memory:
    """What one decoder block keeps between steps. Tensors are (2, batch, heads, length, width)."""

    def __init__(self, heard: Tensor, steps: int) -> None:
        self.heard = heard
        self.written = heard.new_empty((*heard.shape[:3], steps, heard.shape[4]))

    def keep(self, rows: Tensor) -> None:
        self.heard, self.written = self.heard[:, rows], self.written[:, rows]


class DecoderBlock(Block):
    def __init__(self, weights: Weights, name: str, heads: int) -> None:
        super().__init__(weights, name, LAYOUT, heads, EPS, "gelu")
        self.cross_norm = weights.norm(f"{name}.encoder_attn_layer_norm", EPS)
        self.cross_query = weights.linear(f"{name}.encoder_attn.q_proj")
        self.cross_keys_values = weights.linear(f"{name}.encoder_attn.k_proj", f"{name}.encoder_attn.v_proj")
        self.cross_mix = weights.linear(f"{name}.encoder_attn.out_proj")

    def remember(self, states: Tensor, steps: int) -> Memory:  # (batch, 1500, dim)
        heard = self.cross_keys_values(states).unflatten(2, (2, self.heads, -1))
        return Memory(heard.permute(2, 0, 3, 1, 4).contiguous(), steps)

    def step(self, x: Tensor, place: int, memory: Memory) -> Tensor:  # (batch, dim)
        qkv = self.qkv(self.attention_norm(x)).unflatten(1, (3, self.heads, -1))
        memory.written[:, :, :, place] = qkv[:, 1:].transpose(0, 1)
        x = self.mix(attend_once(qkv[:, 0].flatten(1), *memory.written[:, :, :, : place + 1]), residual=x)
        x = self.cross_mix(attend_once(self.cross_query(self.cross_norm(x)), *memory.heard), residual=x)
        return self.feed_forward(x)


class WhisperDecoder(nn.Module):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.runtime = weights.runtime
        self.words = weights.table("decoder.embed_tokens.weight")
        self.positions = weights.placed("decoder.embed_positions.weight")
        self.blocks = [
            DecoderBlock(weights, f"decoder.layers.{number}", config["decoder_attention_heads"])
            for number in range(config["decoder_layers"])
        ]
        self.norm = weights.norm("decoder.layer_norm", EPS)
        self.vocabulary = Linear(weights["decoder.embed_tokens.weight"], None, self.runtime)

    def remember(self, states: Tensor, steps: int) -> list[Memory]:
        return [block.remember(states, steps) for block in self.blocks]

    def forward(self, tokens: list[int], place: int, memories: list[Memory]) -> Tensor:
        """Take each sequence's token at `place`, and give the logits (batch, vocabulary) of the next."""
        x = self.words[torch.tensor(tokens)] + self.positions[place]
        for block, memory in zip(self.blocks, memories, strict=True):
            x = block.step(x, place, memory)
        return self.vocabulary(self.norm(x)).float().cpu()
