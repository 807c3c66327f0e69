"""Style transfer and texture synthesis (Gatys, Ecker and Bethge, 2015 and 2016), from small sizes upward."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import interpolate

from polyvec.core.progress import Progress, silent
from polyvec.nets.backbone import as_picture, as_tensor
from polyvec.nets.runtime import Runtime
from polyvec.nets.trainable.loop import autocast, threads_of
from polyvec.read.scenes import Scene, picture_of
from polyvec.tasks.backbones import pretrained_backbone
from polyvec.tasks.looking import Looking
from polyvec.tasks.paint.settings import StyleSettings

SMALLEST = 128  # pixels
CONTENT_WEIGHT, SMOOTHNESS = 0.35, 0.1
RATE = 0.04


@dataclass
class Stylized:
    picture: Image.Image
    style_loss: tuple[float, float]  # of the content or the noise, and of the result
    content_loss: float | None  # the squared change in the content's features, as a share of their size
    scene: Scene | None = None

    def draw(self) -> Image.Image:
        return self.picture

    def rows(self) -> list[dict[str, Any]]:
        return [self.to_json()]

    def to_json(self) -> dict[str, Any]:
        before, after = self.style_loss
        sizes = {"width": self.picture.width, "height": self.picture.height}
        return (
            (self.scene.place() if self.scene else {})
            | sizes
            | {"style_loss_before": before, "style_loss": after, "content_loss": self.content_loss}
        )


class Vgg(nn.Module):
    """The first map of each block, as Gatys takes them; timm's own features are the last."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone, self.layers = backbone, list(backbone.network.values())
        starts = [
            0,
            *(place + 1 for place, own in enumerate(self.layers[:-1]) if isinstance(own, nn.MaxPool2d)),
        ]
        self.taps = [
            next(at for at in range(start, len(self.layers)) if isinstance(self.layers[at], nn.ReLU))
            for start in starts
        ]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        x, maps = (
            ((pixels - self.backbone.mean) / self.backbone.std).contiguous(memory_format=torch.channels_last),
            [],
        )
        for place, layer in enumerate(self.layers[: self.taps[-1] + 1]):
            x = layer(x)
            maps += [x] * (place in self.taps)
        return maps


class Stylizer(StyleSettings, Looking):
    """Paints a picture in the manner of another.

    >>> Stylizer(size=256).stylize(Path("cat.jpg"), Path("starry-night.jpg")).picture.save("starry-cat.png")
    """

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self)

    @cached_property
    def _network(self) -> nn.Module:
        recipe, backbone = pretrained_backbone(self.model)
        network = Vgg(backbone) if recipe["architecture"].startswith("vgg") else backbone
        return network.eval().requires_grad_(False).to(self.runtime.device)

    def _look(self, scenes: list[Scene], style: Any) -> Iterator[Stylized]:  # type: ignore[override]
        return (replace(self.stylize(own.held[0], style), scene=own) for own in scenes)

    def stylize(self, content: Any, style: Any, *, progress: Progress = silent) -> Stylized:
        """Each is a `Path`, a PIL picture or an array. With no content, it makes a square of texture."""
        painting, photo = (
            picture_of(style, self.size),
            None if content is None else picture_of(content, self.size),
        )
        shape = photo.size if photo else (1, 1)
        sides = [
            self.size >> halved for halved in range(max(0, round(math.log2(self.size / SMALLEST))), -1, -1)
        ]
        counts = [round(self.steps * min(3, self.size / side)) for side in sides]
        noise = torch.rand(1, 3, sides[0], sides[0], generator=torch.Generator().manual_seed(self.seed))
        pixels, done = None, 0
        with threads_of(self.runtime):
            for side, count in zip(sides, counts, strict=True):
                size = [max(32, round(own * side / max(shape))) for own in shape]
                start = (
                    self._tensor(photo, size)
                    if photo
                    else interpolate(noise, size[::-1]).to(self.runtime.device)
                )
                losses = self._losses(
                    start if photo else None, self._tensor(painting, same_area(painting, size))
                )
                pixels = (
                    (start if pixels is None else interpolate(pixels, size[::-1], mode="bicubic"))
                    .clone()
                    .requires_grad_()
                )
                optimizer = torch.optim.Adam([pixels], betas=(0.9, 0.99))
                for step in range(count):
                    optimizer.param_groups[0]["lr"] = RATE * min(1, (step + 1) / 5, 2 * (1 - step / count))
                    style_loss, content_loss = losses(pixels)
                    roughness = pixels.diff(dim=2).square().mean() + pixels.diff(dim=3).square().mean()
                    optimizer.zero_grad()
                    # Scaled up, since Adam's epsilon and float16 would swallow one pixel's share of a mean.
                    (
                        (style_loss + CONTENT_WEIGHT / self.strength * content_loss + SMOOTHNESS * roughness)
                        * 2**10
                    ).backward()
                    optimizer.step()
                    pixels.data.clamp_(0, 1)
                    progress(done := done + 1, sum(counts))
                pixels = pixels.detach()
            assert pixels is not None
            (before, _), (after, changed) = losses(start), losses((pixels * 255).round() / 255)
        return Stylized(
            as_picture(pixels[0]), (float(before), float(after)), float(changed) if photo else None
        )

    def _tensor(self, picture: Image.Image, size: Any) -> Tensor:
        return as_tensor(picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3), self.runtime.device)[
            None
        ]

    def _losses(self, content: Tensor | None, style: Tensor) -> Any:
        """The function from a picture to its two losses. Each layer counts in shares of its target's size."""

        def seen(pixels: Tensor) -> tuple[list[Tensor], Tensor]:
            with autocast(self.runtime):
                maps = self._network(pixels)
            rows = [own[0].permute(1, 2, 0).flatten(0, 1) for own in maps]  # (places, channels)
            rows = [own.float() if own.dtype == torch.float16 else own for own in rows]
            return [(own.T @ own).float() / len(own) for own in rows], maps[-2].float()

        def apart(own: Tensor, wanted: Tensor) -> Tensor:
            return (own - wanted).square().sum() / wanted.square().sum().clamp(min=1e-6)

        grams, features = seen(style)[0], None if content is None else seen(content)[1]

        def losses(pixels: Tensor) -> tuple[Tensor, Tensor]:
            own, deep = seen(pixels)
            style_loss = torch.stack([apart(*pair) for pair in zip(own, grams, strict=True)]).mean()
            return style_loss, 0 * style_loss if features is None else apart(deep, features)

        return losses


def same_area(picture: Image.Image, size: list[int]) -> list[int]:
    """Strokes are then as large against the result as they were against the painting."""
    scale = math.sqrt(math.prod(size) / math.prod(picture.size))
    return [min(4 * max(size), max(32, round(own * scale))) for own in picture.size]
