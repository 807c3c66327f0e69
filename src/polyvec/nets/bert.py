"""BERT (Devlin et al., 2019) and RoBERTa (Liu et al., 2019), straight from their weights."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from polyvec.nets.attention import Packing
from polyvec.nets.block import Block, Layout
from polyvec.nets.linear import GELUS
from polyvec.nets.weights import Weights

LAYOUT = Layout(
    qkv=("attention.self.query", "attention.self.key", "attention.self.value"),
    mix="attention.output.dense",
    attention_norm="attention.output.LayerNorm",
    widen="intermediate.dense",
    narrow="output.dense",
    feed_norm="output.LayerNorm",
    norm_first=False,
)
ROW_MULTIPLE = 16  # oneDNN compiles, and keeps, a kernel for each number of rows it meets


class Bert(nn.Module):
    @staticmethod
    def runs(config: dict[str, Any]) -> bool:
        return (
            config.get("model_type") in ("bert", "roberta", "xlm-roberta")
            and config.get("position_embedding_type", "absolute") == "absolute"
            and config.get("hidden_act") in GELUS
            and not config.get("is_decoder")
        )

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.runtime = weights.runtime
        heads, eps = config["num_attention_heads"], config.get("layer_norm_eps", 1e-12)
        self.words = weights.table("embeddings.word_embeddings.weight")
        first_segment = weights["embeddings.token_type_embeddings.weight"][0].float()
        unused = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        positions = weights["embeddings.position_embeddings.weight"][unused:]
        self.positions = (positions + first_segment).to(self.words.device)
        self.norm = weights.norm("embeddings.LayerNorm", eps)
        self.blocks = nn.ModuleList(
            Block(weights, f"encoder.layer.{number}", LAYOUT, heads, eps, config["hidden_act"])
            for number in range(config["num_hidden_layers"])
        )

    def forward(self, sequences: Sequence[Sequence[int]], use_kernel: bool) -> Tensor:
        """Every token's last state, (tokens, dim)."""
        lengths = [len(sequence) for sequence in sequences]
        tokens = sum(lengths)
        filler = [0] * (-tokens % ROW_MULTIPLE)
        lengths += [len(filler)] if filler else []
        ids = torch.from_numpy(np.fromiter(chain(*sequences, filler), np.int64)).to(self.words.device)
        places = torch.from_numpy(np.concatenate([np.arange(n) for n in lengths])).to(self.words.device)
        x = self.positions.index_select(0, places).add_(self.words.index_select(0, ids))
        x = self.runtime.place(self.norm(x))
        for block in self.blocks:
            x = block(x, Packing(lengths, use_kernel))
        return x[:tokens]
