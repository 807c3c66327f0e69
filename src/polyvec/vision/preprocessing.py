"""Bringing a picture to the size and range that a network was trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate


@dataclass(frozen=True)
class Preprocessing:
    side: int  # the longest side the network looks at
    resize: Callable[[Image.Image], Any]  # runs on reading threads, so it should return something small
    collate: Callable[[list[Any]], dict[str, Tensor]]  # the network's arguments for a batch


def squeezed(config: dict[str, Any]) -> Preprocessing:
    """SigLIP's recipe: resize the whole picture, whatever its shape, then normalise."""
    size = config["size"]["height"], config["size"]["width"]
    mode = "bilinear" if config["resample"] == Image.Resampling.BILINEAR else "bicubic"
    mean, deviation = (torch.tensor(config[name])[:, None, None] for name in ("image_mean", "image_std"))

    def resize(picture: Image.Image) -> Tensor:
        # As transformers does it. Pillow rounds some pixels the other way, and SigLIP can notice.
        pixels = torch.from_numpy(np.array(picture)[None]).permute(0, 3, 1, 2)
        return interpolate(pixels, size, mode=mode, antialias=True)

    def collate(pictures: list[Tensor]) -> dict[str, Tensor]:
        return {"pixels": (torch.cat(pictures) * config["rescale_factor"] - mean) / deviation}

    return Preprocessing(max(size), resize, collate)


def by_processor(processor: Any) -> Preprocessing:
    """Whatever a transformers image processor does."""
    sizes = [dict(getattr(processor, name, None) or {}) for name in ("size", "crop_size")]
    side = max((side for size in sizes for side in size.values() if side), default=512)
    return Preprocessing(
        side,
        lambda picture: processor(images=picture, return_tensors="pt"),
        lambda pictures: {name: torch.cat([picture[name] for picture in pictures]) for name in pictures[0]},
    )


def by_timm(network: Any) -> Preprocessing:
    import timm

    config = timm.data.resolve_model_data_config(network)
    transform = timm.data.create_transform(**config)
    side = round(max(config["input_size"]) / config["crop_pct"])
    return Preprocessing(side, transform, lambda pictures: {"x": torch.stack(pictures)})
