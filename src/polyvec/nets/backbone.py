"""timm's networks as the feature maps under detectors, U-Nets and style transfer."""

from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from polyvec.nets.linear import Convolution
from polyvec.nets.runtime import Runtime


class Backbone(nn.Module):
    """From pictures (batch, 3, height, width) between 0 and 1 to maps, from the finest to the coarsest."""

    def __init__(self, architecture: str, mean: list[float], std: list[float], least_stride: int = 1) -> None:
        import timm

        super().__init__()
        # timm first makes, and fills at random, the 120 million weights of VGG's head, only to drop them.
        with torch.device("meta" if (is_vgg := architecture.startswith("vgg")) else "cpu"):
            self.network = timm.create_model(architecture, features_only=True)
        if is_vgg:
            self.network.to_empty(device="cpu")
        told = self.network.feature_info
        self._kept = [place for place, stride in enumerate(told.reduction()) if stride >= least_stride]
        self.widths, self.strides = (
            [own[place] for place in self._kept] for own in (told.channels(), told.reduction())
        )
        self.mean: Tensor
        self.std: Tensor
        for name, values in (("mean", mean), ("std", std)):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = self.network(((pixels - self.mean) / self.std).contiguous(memory_format=torch.channels_last))
        return [maps[place] for place in self._kept]


def as_tensor(picture: Image.Image | np.ndarray, device: Any) -> Tensor:
    """(3, height, width) from 0 to 1, or with a first axis for a batch."""
    return torch.from_numpy(np.array(picture)).to(device).movedim(-1, -3) / 255


def as_picture(pixels: Tensor) -> Image.Image:
    rows = (pixels.detach().clamp(0, 1) * 255).round().byte().permute(1, 2, 0).cpu().numpy()
    return Image.fromarray(rows[..., 0] if len(pixels) == 1 else rows)


def fuse_resnets(network: nn.Module, runtime: Runtime) -> None:
    """For inference, make each convolution of timm's plain ResNets one pass with its norm, sum and ReLU."""
    from timm.models.resnet import BasicBlock, Bottleneck

    for block in list(network.modules()):
        children: dict[str, Any] = dict(block.named_children())
        is_plain = not any(
            own for name in ("se", "aa") if not isinstance(own := getattr(block, name, None), nn.Identity)
        )
        if type(block) in (BasicBlock, Bottleneck) and is_plain and type(children["act1"]) is nn.ReLU:
            block.forward = Residual(children, runtime).forward
        elif "layer1" in children and [type(children.get(own)) for own in ("conv1", "act1")] == [
            nn.Conv2d,
            nn.ReLU,
        ]:
            stem = Convolution(children["conv1"], children["bn1"], runtime)
            children["conv1"].forward = partial(stem, relu=True)
            children["bn1"].forward = children["act1"].forward = lambda x: x


class Residual:
    def __init__(self, parts: dict[str, Any], runtime: Runtime) -> None:
        self._steps = [
            Convolution(parts[f"conv{own}"], parts[f"bn{own}"], runtime)
            for own in "123"
            if f"conv{own}" in parts
        ]
        self._pool, self._shortcut = nn.Sequential(), None
        if "downsample" in parts:
            *pools, convolution, norm = parts["downsample"]
            self._pool, self._shortcut = nn.Sequential(*pools), Convolution(convolution, norm, runtime)

    def forward(self, x: Tensor) -> Tensor:
        first = x = x.to(self._steps[0].dtype)
        for step in self._steps[:-1]:
            x = step(x, relu=True)
        return self._steps[-1](x, self._shortcut(self._pool(first)) if self._shortcut else first, relu=True)
