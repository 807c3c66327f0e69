"""A picture's pixels by class, and the forms that they are written in."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from polyvec.read.masks import COLOUR
from polyvec.read.scenes import Scene
from polyvec.tasks.locate.found import indexed
from polyvec.tasks.locate.legend import spelled
from polyvec.vision.overlays import canvas, colour_of, tag, tint


@dataclass
class Segments:
    scene: Scene
    mask: np.ndarray = field(repr=False)  # (height, width): each pixel's place among the classes
    classes: list[str]
    values: list[int] = field(repr=False)  # that stood for the classes in the training masks

    @cached_property
    def shares(self) -> dict[str, float]:
        counts = Image.fromarray(self.mask).histogram()
        return {
            name: round(own / self.mask.size, 6)
            for name, own in zip(self.classes, counts, strict=False)
            if own
        }

    def rows(self) -> list[dict[str, Any]]:
        return [{"label": name, "share": own} for name, own in self.shares.items()]

    def to_json(self) -> dict[str, Any]:
        width, height = self.scene.size
        values = {
            name: spelled(own) if own >= COLOUR else own
            for name, own in zip(self.classes, self.values, strict=True)
        }
        return self.scene.place() | {
            "width": width,
            "height": height,
            "shares": self.shares,
            "values": values,
        }

    def draw(self) -> Image.Image:
        """The first class is taken for the background, and stays clear."""
        picture = canvas(self.scene.pictures[0])[0]
        small = np.asarray(Image.fromarray(self.mask).resize(picture.size, Image.Resampling.NEAREST))
        present = [
            (number, name) for number, name in enumerate(self.classes) if number and name in self.shares
        ]
        for number, _ in present:
            tint(picture, small == number, (0, 0, *picture.size), colour_of(number))
        for line, (number, name) in enumerate(present, 1):
            tag(
                picture,
                f"{name} {self.shares[name]:.0%}",
                0,
                line * max(16, max(picture.size) // 45),
                colour_of(number),
            )
        return picture

    def mask_picture(self) -> Image.Image:
        """With the numbers or colours of the training masks."""
        values = np.array(self.values)
        if values[-1] >= COLOUR:
            return Image.fromarray((values[:, None] >> [16, 8, 0]).astype(np.uint8)[self.mask])
        numbers = values.astype(np.uint8 if values[-1] < 256 else np.uint16)[self.mask]
        return indexed(numbers) if values[-1] < 255 else Image.fromarray(numbers)
