"""Picture models from transformers and timm."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from torch import Tensor

from polyvec.encoders.pretrained import PictureSide
from polyvec.nets.borrowed import accelerate, from_transformers, pooled, transformers_network
from polyvec.vision.preprocessing import Preprocessing, by_processor, by_timm


class TransformersPictureEncoder(PictureSide):
    """The model's pooled output or, where no pooler was trained, its class token."""

    takes = frozenset({"picture"})

    @cached_property
    def _network(self) -> Any:
        return transformers_network(self.files.folder, self.runtime)

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return by_processor(from_transformers("AutoImageProcessor", self.files.folder))

    def picture_forward(self) -> Callable[..., Tensor]:
        network = self._network
        return lambda **pixels: pooled(network(**pixels))


class TimmEncoder(PictureSide):
    """What the model's classifier would be given."""

    takes = frozenset({"picture"})

    @cached_property
    def _network(self) -> Any:
        import timm

        network = timm.create_model(f"local-dir:{self.files.folder}", pretrained=True, num_classes=0)
        return accelerate(network, self.runtime)

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return by_timm(self._network)

    def picture_forward(self) -> Callable[..., Tensor]:
        return self._network

    def regions_forward(self) -> Callable[..., tuple[Tensor, Tensor]]:
        network = self._network

        def forward(x: Tensor) -> tuple[Tensor, Tensor]:
            maps = network.forward_intermediates(x, indices=1, norm=True, intermediates_only=True)[0]
            return maps.mean((2, 3)), maps

        return forward
