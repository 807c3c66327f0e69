"""Text models from sentence-transformers and transformers."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from polyvec.core.errors import PolyvecError
from polyvec.encoders.files import tensors_in
from polyvec.encoders.pretrained import TextSide
from polyvec.nets.attention import equal_lengths
from polyvec.nets.bert import Bert
from polyvec.nets.borrowed import PackedStates, from_transformers, transformers_network
from polyvec.nets.pooling import POOLINGS
from polyvec.nets.weights import Weights
from polyvec.text.passages import Splitter

OLD_POOLING_KEYS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "weightedmean": "weightedmean_tokens",
}
ACTIVATIONS = {"Identity", "Tanh", "ReLU", "GELU", "Sigmoid", "SiLU"}


class SentenceEncoder(TextSide):
    """A Transformer and the pooling its files name; without any, the mean of its last states."""

    takes = frozenset({"text"})

    @cached_property
    def _modules(self) -> list[tuple[str, str]]:
        """The class and folder of each sentence-transformers module after the Transformer."""
        modules = [
            (module["type"].rpartition(".")[2], module["path"])
            for module in self.files.json("modules.json", [])
        ]
        order = " ".join(kind for kind, _ in modules)
        if modules and not re.fullmatch(r"Transformer Pooling( Dense| Normalize)*", order):
            raise PolyvecError(
                f"{self.model} is made of {order}; polyvec runs Transformer, Pooling, Dense and Normalize."
            )
        return modules[1:]

    @property
    def unit_length(self) -> bool:
        return bool(self._modules) and self._modules[-1][0] == "Normalize"

    @cached_property
    def _is_bert(self) -> bool:
        tokenizer = self.files.network_folder / "tokenizer.json"
        is_plain = self.files.config["model_type"] == "bert"  # the others' tokenizers need transformers
        return (
            is_plain and Bert.runs(self.files.config) and self.files.weights.exists() and tokenizer.exists()
        )

    @cached_property
    def splitter(self) -> Splitter:
        folder, config = self.files.network_folder, self.files.config
        if self._is_bert:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        else:
            tokenizer = from_transformers("AutoTokenizer", folder).backend_tokenizer
        own = self.files.json(folder / "sentence_bert_config.json", {})
        positions = config.get("max_position_embeddings") or config.get("n_positions") or 512
        positions -= 2 * (positions % 8 == 2)  # RoBERTa and MPNet number theirs from 2
        declared = self.files.json(folder / "tokenizer_config.json", {}).get("model_max_length") or positions
        limit = min(own.get("max_seq_length") or declared, positions)
        return Splitter(tokenizer, int(limit), lower_case=own.get("do_lower_case", False))

    @cached_property
    def _states(self) -> Callable[[list[list[int]], bool], Tensor]:
        """From token ids to every token's last state, (tokens, dim)."""
        if self._is_bert:
            return Bert(Weights(self.files.weights, self.runtime, "bert."), self.files.config)
        return PackedStates(transformers_network(self.files.network_folder, self.runtime)).eval()

    @cached_property
    def _pooling(self) -> dict[str, Any]:
        return self.files.json(f"{self._modules[0][1]}/config.json") if self._modules else {}

    @cached_property
    def _head(self) -> list[Callable[[Tensor], Tensor]]:
        return [
            self._dense(path) if kind == "Dense" else nn.functional.normalize
            for kind, path in self._modules[1:]
        ]

    def _dense(self, path: str) -> Callable[[Tensor], Tensor]:
        name = self.files.json(f"{path}/config.json").get("activation_function", "Tanh").rpartition(".")[2]
        if name not in ACTIVATIONS:
            raise PolyvecError(f"{self.model} ends with the activation {name}, which polyvec does not run.")
        layer = {
            key.removeprefix("linear."): value.to(self.runtime.device).float()
            for key, value in tensors_in(self.files.folder / path).items()
        }
        activation = getattr(nn, name)()
        return lambda pooled: activation(nn.functional.linear(pooled, layer["weight"], layer.get("bias")))

    def text_forward(self, queries: bool) -> Callable[[list[list[int]]], Tensor]:
        states, head, pooling = self._states, self._head, self._pooling
        prefix = self.files.prefixes[queries]
        modes = pooling.get("pooling_mode") or [
            mode for mode in POOLINGS if pooling.get(f"pooling_mode_{OLD_POOLING_KEYS.get(mode, mode)}")
        ]
        pools = [POOLINGS[mode] for mode in ([modes] if isinstance(modes, str) else modes or ["mean"])]
        unpooled = (
            len(self.splitter.tokenizer.encode(prefix)) - 1
            if prefix and pooling.get("include_prompt") is False
            else 0
        )

        def forward(sequences: list[list[int]]) -> Tensor:
            sequences = [ids or [0] for ids in sequences]  # GPT-2 gives an empty text no token at all
            groups = equal_lengths(states(sequences, not queries).float(), [len(ids) for ids in sequences])
            vectors = torch.cat(
                [torch.cat([pool(group[:, unpooled:]) for group in groups]) for pool in pools], dim=1
            )
            for layer in head:
                vectors = layer(vectors)
            return vectors

        return forward
