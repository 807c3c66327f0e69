"""Shape, texture and colour. A picture of any size is first squeezed to a square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.arrays import Matrix, Vector, unit
from polyvec.core.errors import UsageError
from polyvec.core.settings import changed_default, setting
from polyvec.encoders.trained import Formula

LARGEST = 2048  # pixels a side


@dataclass(eq=False)
class PictureFormula(Formula):
    takes = frozenset({"picture"})

    size: int = setting(64, "The side of the square.", least=8)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size > LARGEST:
            raise UsageError(f"size is {self.size}; it can be at most {LARGEST}.")

    @property
    def picture_side(self) -> int:
        return self.size

    def describe(self, pixels: np.ndarray) -> Vector:
        raise NotImplementedError

    def prepare_picture(self, picture: Any) -> Vector:
        """All the work, which is then spread over the reading threads."""
        return self.describe(
            np.asarray(picture.resize((self.size,) * 2, Image.Resampling.BILINEAR, reducing_gap=3))
        )

    def encode_pictures(self, prepared: Sequence[Any]) -> Matrix:
        return unit(np.array(prepared, np.float32))


@dataclass(eq=False)
class Hog(PictureFormula):
    """Where edges lie and how they lean."""

    kind = "hog"

    orientations: int = setting(9, "Directions from 0 to 180 degrees.", least=1)
    cell: int = setting(8, "Pixels along a cell.", least=1)
    block: int = setting(2, "Cells along a block.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cell * self.block > self.size:
            raise UsageError(f"A block of {self.cell * self.block} pixels does not fit in size {self.size}.")

    @property
    def dim(self) -> int:
        return ((self.size // self.cell - self.block + 1) * self.block) ** 2 * self.orientations

    def describe(self, pixels: np.ndarray) -> Vector:
        from polyvec.vision.hog import hog

        return hog(pixels, self.orientations, self.cell, self.block).ravel()


@dataclass(eq=False)
class Gabor(PictureFormula):
    """Texture: the root of each filter's mean response in each part of a grid (Oliva and Torralba, 2001)."""

    kind = "gabor"

    size: int = changed_default(PictureFormula, "size", 96)
    frequencies: tuple[float, ...] = setting((0.08, 0.16, 0.32), "Cycles a pixel.")
    orientations: int = setting(6, "Directions from 0 to 180 degrees.", least=1)
    grid: int = setting(4, "Parts along a side; 1 ignores where a texture lies.", least=1)

    @property
    def dim(self) -> int:
        return len(self.frequencies) * self.orientations * self.grid**2

    def describe(self, pixels: np.ndarray) -> Vector:
        from polyvec.vision.gabor import gabor_bank
        from polyvec.vision.pixels import grey

        brightness = grey(pixels)
        # The kernels do not sum to zero, so they would answer to flat grey.
        sizes = np.abs(gabor_bank(brightness - np.median(brightness), self.frequencies, self.orientations))
        return np.sqrt(grid_means(sizes, self.grid)).ravel()


@dataclass(eq=False)
class Color(PictureFormula):
    """The root of each colour's share. A pixel is split between the nearest points of an RGB lattice."""

    kind = "color"

    levels: int = setting(6, "Of each of red, green and blue.", least=2)

    @property
    def dim(self) -> int:
        return self.levels**3

    def describe(self, pixels: np.ndarray) -> Vector:
        nearness = 1 - np.abs(np.linspace(0, self.levels - 1, 256)[:, None] - np.arange(self.levels))
        red, green, blue = (
            nearness.clip(0).astype(np.float32).T.take(pixels.reshape(-1, 3).T, 1).swapaxes(0, 1)
        )
        return np.sqrt((red[:, None] * green).reshape(self.levels**2, -1) @ blue.T).ravel()


class Thumbnail(PictureFormula):
    """The pixels themselves, which stay alike when a picture is resized or saved again."""

    def describe(self, pixels: np.ndarray) -> Vector:
        return (pixels - pixels.mean(dtype=np.float32)).ravel()


def grid_means(values: np.ndarray, grid: int) -> np.ndarray:
    """The means of the parts of a grid over the last two axes, which are equal."""
    parts = np.arange(values.shape[-1]) * grid // values.shape[-1] == np.arange(grid)[:, None]
    weights = (parts / np.maximum(parts.sum(1, keepdims=True), 1)).astype(np.float32)
    return weights @ values @ weights.T
