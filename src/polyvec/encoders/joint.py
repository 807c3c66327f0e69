"""Models that put pictures and texts in one space, as CLIP does."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import normalize

from polyvec.encoders.pretrained import PictureSide, TextSide
from polyvec.nets import siglip
from polyvec.nets.borrowed import from_transformers, transformers_network
from polyvec.nets.weights import Weights
from polyvec.text.passages import Splitter
from polyvec.vision.preprocessing import Preprocessing, by_processor, squeezed


class JointEncoder(TextSide, PictureSide):
    """Any transformers model with text and image features."""

    takes = frozenset({"text", "picture"})

    @property
    def unit_length(self) -> bool:
        return True

    @property
    def _is_siglip(self) -> bool:
        """SigLIP reads lower-case text at its last position, padded to the full length with no mask."""
        return self.files.config["model_type"].startswith("siglip")

    @cached_property
    def _network(self) -> Any:
        return transformers_network(self.files.network_folder, self.runtime)

    @cached_property
    def logit(self) -> tuple[float, float | None]:
        """The scale and, if it has one, the bias that the model learned for a cosine."""
        scale, bias = (getattr(self._network, name, None) for name in ("logit_scale", "logit_bias"))
        return 100.0 if scale is None else math.exp(scale), None if bias is None else float(bias)

    @cached_property
    def splitter(self) -> Splitter:
        tokenizer = from_transformers("AutoTokenizer", self.files.network_folder)
        limit = min(tokenizer.model_max_length, self._network.config.text_config.max_position_embeddings)
        return Splitter(tokenizer.backend_tokenizer, limit, lower_case=self._is_siglip)

    def tokens_in(self, ids: list[int]) -> int:
        return self.splitter.limit

    def _padded(self, sequences: list[list[int]], filler: int) -> Tensor:
        length = self.splitter.limit if self._is_siglip else max(map(len, sequences))
        return torch.tensor(
            [ids + [filler] * (length - len(ids)) for ids in sequences], device=self.runtime.device
        )

    @cached_property
    def _pad_id(self) -> int:
        return self.splitter.tokenizer.token_to_id(self._pad_token) or 0

    @property
    def _pad_token(self) -> str:
        token = (
            self.files.json(self.files.network_folder / "tokenizer_config.json", {}).get("pad_token") or ""
        )
        return token["content"] if isinstance(token, dict) else token

    def text_forward(self, queries: bool) -> Callable[[list[list[int]]], Tensor]:
        network, pad_id = self._network, self._pad_id

        def forward(sequences: list[list[int]]) -> Tensor:
            mask = None if self._is_siglip else self._padded([[1] * len(ids) for ids in sequences], 0)
            features = network.get_text_features(
                input_ids=self._padded(sequences, pad_id), attention_mask=mask
            )
            return normalize(features.pooler_output)

        return forward

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return by_processor(from_transformers("AutoImageProcessor", self.files.network_folder))

    def picture_forward(self) -> Callable[..., Tensor]:
        network = self._network
        return lambda **pixels: normalize(network.get_image_features(**pixels).pooler_output)


class SiglipEncoder(JointEncoder):
    """SigLIP on our own blocks. A search loads the text tower alone, and indexing the picture tower."""

    @cached_property
    def logit(self) -> tuple[float, float | None]:
        weights = Weights(self.files.weights, self.runtime)
        return math.exp(weights["logit_scale"]), float(weights["logit_bias"])

    @cached_property
    def splitter(self) -> Splitter:
        limit = (siglip.BASE | self.files.config.get("text_config", {}))["max_position_embeddings"]
        return Splitter(
            Tokenizer.from_file(str(self.files.folder / "tokenizer.json")), limit, lower_case=True
        )

    @cached_property
    def _text_tower(self) -> siglip.TextTower:
        weights = Weights(self.files.weights, self.runtime, "text_model.")
        return siglip.TextTower(weights, self.files.config.get("text_config", {}))

    @cached_property
    def _picture_tower(self) -> siglip.PictureTower:
        weights = Weights(self.files.weights, self.runtime, "vision_model.")
        return siglip.PictureTower(weights, self.files.config.get("vision_config", {}))

    def text_forward(self, queries: bool) -> Callable[[list[list[int]]], Tensor]:
        tower, pad_id = self._text_tower, self._pad_id
        return lambda sequences: normalize(
            tower(self._padded(sequences, pad_id), use_kernel=not queries).float()
        )

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return squeezed(self.files.json("preprocessor_config.json"))

    def picture_forward(self) -> Callable[..., Tensor]:
        tower = self._picture_tower
        return lambda pixels: normalize(tower(pixels).float())

    def regions_forward(self) -> Callable[..., tuple[Tensor, Tensor]]:
        tower = self._picture_tower

        def forward(pixels: Tensor) -> tuple[Tensor, Tensor]:
            states = tower.patches(pixels)
            return tower.pool(states), states.mT.unflatten(2, (pixels.shape[2] // tower.patch, -1))

        return forward
