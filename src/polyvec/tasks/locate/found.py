"""The objects found in a picture, and the forms that they are written in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from polyvec.read.scenes import Scene
from polyvec.vision.overlays import canvas, colour_of, outline, tag, tint

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass
class Found:
    label: str
    category_id: int
    score: float
    box: Box  # in pixels of the upright picture
    shape: np.ndarray | None = field(default=None, repr=False)  # the mask's chances, stretched over the box

    @property
    def bbox(self) -> list[float]:
        """As COCO has it: left, top, width, height."""
        left, top, right, bottom = self.box
        return [round(own, 2) for own in (left, top, right - left, bottom - top)]

    def mask(self, size: tuple[int, int]) -> np.ndarray:
        """(height, width) of booleans, for a picture of this width and height."""
        whole, (left, top, right, bottom) = np.zeros(size[::-1], bool, "F"), whole_pixels(self.box, size)
        whole[top:bottom, left:right] = self.inside(size)
        return whole

    def inside(self, size: tuple[int, int]) -> np.ndarray:
        """The mask within the whole pixels around the box."""
        assert self.shape is not None
        (left, top, right, bottom), side = whole_pixels(self.box, size), len(self.shape)
        across, down = (side / max(1e-3, self.box[axis + 2] - self.box[axis]) for axis in (0, 1))
        steps = across, 0, 1 + (left - self.box[0]) * across, 0, down, 1 + (top - self.box[1]) * down
        chances = Image.fromarray(np.pad(self.shape, 1))
        return (
            np.asarray(
                chances.transform(
                    (right - left, bottom - top), Image.Transform.AFFINE, steps, Image.Resampling.BILINEAR
                )
            )
            > 0.5
        )


def whole_pixels(box: Any, size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top = (min(max(0, math.floor(box[axis])), size[axis] - 1) for axis in (0, 1))
    right, bottom = (
        max(start + 1, min(size[axis], math.ceil(box[axis + 2]))) for axis, start in enumerate((left, top))
    )
    return left, top, right, bottom


@dataclass
class Detections:
    scene: Scene
    objects: list[Found]  # the surest first
    has_masks: bool = False

    def rows(self) -> list[dict[str, Any]]:
        names = ("left", "top", "width", "height")
        return [
            {"label": own.label, "score": round(own.score, 4), **dict(zip(names, own.bbox, strict=True))}
            for own in self.objects
        ]

    def to_json(self) -> dict[str, Any]:
        width, height = self.scene.size
        return self.scene.place() | {
            "width": width,
            "height": height,
            "objects": list(map(self._entry, self.objects)),
        }

    def to_coco(self, image_id: Any, categories: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        """COCO's results. `categories` has another file's ids by lower-case name; other labels get none."""
        entries = [self.scene.place() | {"image_id": image_id} | self._entry(own) for own in self.objects]
        return [
            own | {"category_id": categories.get(own["label"].casefold())} if categories else own
            for own in entries
        ]

    def _entry(self, own: Found) -> dict[str, Any]:
        entry = {
            "label": own.label,
            "category_id": own.category_id,
            "score": round(own.score, 5),
            "bbox": own.bbox,
        }
        return entry | ({"segmentation": run_lengths(own.mask(self.scene.size))} if self.has_masks else {})

    def draw(self) -> Image.Image:
        picture, scale = canvas(self.scene.pictures[0])
        drawn = [
            (
                own,
                [scale * edge for edge in own.box],
                colour_of(number if self.has_masks else own.category_id),
            )
            for number, own in enumerate(self.objects, 1)
        ][::-1]
        for own, box, colour in drawn:
            if own.shape is not None:
                tint(
                    picture,
                    own.inside(self.scene.size),
                    [scale * edge for edge in whole_pixels(own.box, self.scene.size)],
                    colour,
                )
            outline(picture, box, colour)
        for own, box, colour in drawn:
            tag(picture, f"{own.label} {own.score:.2f}", box[0], box[1], colour)
        return picture

    def mask_picture(self) -> Image.Image | None:
        """Each pixel has its object's number, from 1, or 0. Of two objects, the surer gets it."""
        if not self.has_masks:
            return None
        numbers = np.zeros(self.scene.size[::-1], np.uint8 if len(self.objects) < 256 else np.uint16)
        for number, own in reversed(list(enumerate(self.objects, 1))):
            left, top, right, bottom = whole_pixels(own.box, self.scene.size)
            numbers[top:bottom, left:right][own.inside(self.scene.size)] = number
        return indexed(numbers) if numbers.dtype == np.uint8 else Image.fromarray(numbers)


def indexed(numbers: np.ndarray) -> Image.Image:
    """Numbers that a viewer shows as colours."""
    picture = Image.fromarray(numbers)
    picture.putpalette([0, 0, 0, *(part for number in range(1, 256) for part in colour_of(number))])
    return picture


def run_lengths(mask: np.ndarray) -> dict[str, Any]:
    from pycocotools.mask import encode

    runs = encode(np.asfortranarray(mask).view(np.uint8))
    return {"size": list(runs["size"]), "counts": runs["counts"].decode()}
