"""Bodies for pictures and clips."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.parallel import chain_reads
from polyvec.encoders.base import is_worth_a_thread
from polyvec.encoders.networks.body import Body, Piece
from polyvec.nets.borrowed import config_of, from_config, pooled, to_train
from polyvec.nets.trainable import vision
from polyvec.nets.trainable.loop import Habits
from polyvec.read.frames import MOTION_RATE
from polyvec.read.scenes import pictures_in
from polyvec.read.small_files import small_files_decoded

USUAL_SIZE, TIMM_SIZE, CLIP_SIZE = 64, 96, 48  # pixels; Inception needs 75
FRAMES = MOTION_RATE + 1
FLOW_LEVELS = 32  # for each pixel of motion between frames
MIDDLE = {"mean": [0.5], "std": [0.5]}


class PictureBody(Body):
    """Our own network, or with `timm` or `config` in the recipe, one of timm or transformers."""

    modality, numbers_at_once = "picture", 2**19

    def __init__(self, recipe: dict[str, Any], network: Any = None) -> None:
        super().__init__(recipe)
        self.size, self.pretrained = recipe["size"], recipe.get("pretrained", False)
        self.network = (network or self._build()).eval()
        self.habits = self._habits()
        with torch.no_grad():
            self.eval()
            self.dim = self(self.collate([self.shrink(self._blank())])).shape[1]

    def _blank(self) -> Any:
        return Image.new("RGB", (self.size, self.size))

    def _habits(self) -> Habits:
        if "config" in self.recipe:
            return Habits(3e-5, 16, 3, 40, clip=True)
        return Habits(1e-3, 32, 5, 100) if self.pretrained else Habits(3e-3, 128, 10, 300, decay=0.05)

    def _build(self) -> Any:
        recipe = self.recipe
        if "config" in recipe:
            return from_config(recipe["config"])
        if "timm" in recipe:
            import timm

            fixed = getattr(timm.get_pretrained_cfg(recipe["timm"]), "fixed_input_size", False)
            network = timm.create_model(
                recipe["timm"], num_classes=0, **({"img_size": self.size} if fixed else {})
            )
        else:
            network = vision.PictureNetwork(3, self.size, **recipe["shape"])
        return network.to(memory_format=torch.channels_last)

    @classmethod
    def new(cls, name: str, settings: Any, values: Sequence[Any]) -> Self:
        recipe = MIDDLE | {"augment": settings.augment}
        if name == "cnn":
            shape = {own: getattr(settings, own) for own in ("layers", "activation", "norm", "pooling")}
            return cls(recipe | {"size": settings.size or usual_side(values), "shape": shape})
        import timm

        if not timm.is_model(name):
            raise UsageError(
                f"There is no network {name!r} for pictures. Give cnn, or a timm name such as resnet18."
            )
        try:
            return cls(recipe | {"size": settings.size or TIMM_SIZE, "timm": name})
        except (RuntimeError, AssertionError, TypeError) as error:
            raise UsageError(
                f"{name} cannot take pictures of this size ({error}). Give a larger size."
            ) from error

    @classmethod
    def from_encoder(cls, encoder: Any, settings: Any) -> Self:
        files, recipe = encoder.files, {"pretrained": True, "augment": settings.augment}
        if "pretrained_cfg" in files.config:
            import timm

            told = files.config["pretrained_cfg"]
            recipe |= {"mean": told["mean"], "std": told["std"], "timm": files.config["architecture"]}
            size = None if told.get("fixed_input_size") else settings.size
            body = cls(recipe | {"size": size or told["input_size"][-1]})
            body.network.load_state_dict(
                timm.create_model(f"local-dir:{files.folder}", pretrained=True, num_classes=0).state_dict()
            )
            return body
        network, told = (
            to_train(files.network_folder),
            files.json(files.network_folder / "preprocessor_config.json"),
        )
        sides = told.get("crop_size") or told["size"]
        recipe |= {"mean": told["image_mean"], "std": told["image_std"], "config": config_of(network)}
        return cls(
            recipe | {"size": max(filter(None, sides.values())) if isinstance(sides, dict) else sides},
            network,
        )

    def shrink(self, picture: Any) -> np.ndarray:
        return np.asarray(picture.resize((self.size, self.size), Image.Resampling.BILINEAR, reducing_gap=3))

    def pieces(self, values: Sequence[Any]) -> Iterator[list[Piece] | UnreadableFile]:
        def read(value: Any) -> list[Any]:
            try:
                items = pictures_in(value, self.size, self.modality == "motion")
                return [[Piece(self.shrink(item.content), item.seconds) for item in items]]
            except UnreadableFile as error:
                return [error]

        sources = values if self.modality == "motion" else small_files_decoded(values, {"picture"}, self.size)
        return chain_reads(sources, read, in_pool=is_worth_a_thread, threads=usable_cores())

    def collate(self, data: Sequence[np.ndarray]) -> Tensor:
        pixels = np.stack(data)
        if self.training and self.recipe["augment"] != "none":
            pixels = self._varied(pixels)
        # Along whole rows, since broadcasting over three channels uses no vector instructions.
        mean, deviation = (
            self.placed(np.resize(np.float32(self.recipe[name]) * 255, pixels.shape[-2] * pixels.shape[-1]))
            for name in ("mean", "std")
        )
        rows = self.placed(pixels).flatten(-2).float().sub_(mean).div_(deviation)
        return rows.view(pixels.shape).movedim(-1, -3)

    def _varied(self, pixels: np.ndarray) -> np.ndarray:
        reach, size = max(1, self.size // 20), self.size
        padded = np.pad(pixels, [(0, 0)] * (pixels.ndim - 3) + [(reach, reach)] * 2 + [(0, 0)], "edge")
        steps = torch.randint(2 * reach + 1, (len(pixels), 2)).tolist()
        flips = (torch.rand(len(pixels)) < 0.5 * (self.recipe["augment"] == "flip")).tolist()
        for place, ((down, across), flip) in enumerate(zip(steps, flips, strict=True)):
            moved = padded[place, ..., down : down + size, across : across + size, :]
            pixels[place] = self._mirrored(moved) if flip else moved
        return pixels

    def _mirrored(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[..., ::-1, :]

    def forward(self, pixels: Tensor) -> Tensor:
        return pooled(self.network(pixel_values=pixels)) if "config" in self.recipe else self.network(pixels)


def usual_side(values: Sequence[Any]) -> int:
    """Small pictures stay as they are."""
    sides = [8]
    for value in values[:: len(values) // 8 + 1]:
        with suppress(UnreadableFile):
            sides.append(max(next(iter(pictures_in(value, USUAL_SIZE))).content.size))
    return min(USUAL_SIZE, max(sides))


class ClipBody(PictureBody):
    """A piece is one second, as (frames, height, width, channels)."""

    modality = "motion"

    @classmethod
    def new(cls, name: str, settings: Any, values: Sequence[Any]) -> Self:
        return cls(
            MIDDLE | {"name": name, "size": max(32, settings.size or CLIP_SIZE), "augment": settings.augment}
        )

    def _build(self) -> Any:
        if self.recipe["name"] == "two-stream":
            return vision.TwoStream(self.size, FRAMES)
        return vision.Conv3d() if self.recipe["name"] == "conv3d" else vision.CnnRnn(self.size)

    def _habits(self) -> Habits:
        return Habits(2e-3, 16, 10, 200, decay=0.05)

    def _blank(self) -> Any:
        return [(0.0, super()._blank())]

    def shrink(self, picture: Any) -> np.ndarray:
        """Evenly in time; the end of a video holds its last frame."""
        times, frames = (
            np.array([at for at, _ in picture]),
            [PictureBody.shrink(self, own) for _, own in picture],
        )
        clip = np.stack(frames)[np.abs(times[0] + np.arange(FRAMES)[:, None] / MOTION_RATE - times).argmin(1)]
        if self.recipe["name"] != "two-stream":
            return clip
        from polyvec.vision.flow import follow

        greys = clip.mean(-1).astype(np.uint8)
        flows = np.stack(
            [follow(before, after) for before, after in zip(greys, [*greys[1:], greys[-1]], strict=True)]
        )
        return np.concatenate([clip, (flows * FLOW_LEVELS + 128).clip(0, 255).astype(np.uint8)], -1)

    def _mirrored(self, pixels: np.ndarray) -> np.ndarray:
        mirrored = pixels[..., ::-1, :].copy()
        mirrored[..., 3:4] = 255 - mirrored[..., 3:4]  # flow to the right is now to the left
        return mirrored
