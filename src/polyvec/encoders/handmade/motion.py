"""Histograms of optical flow (Laptev et al., 2008)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.arrays import Vector, unit
from polyvec.core.settings import setting
from polyvec.encoders.handmade.pictures import PictureFormula, grid_means
from polyvec.vision.flow import follow

STILL = 0.01  # picture sides a second; slower flow is the codec's noise


@dataclass(eq=False)
class Flow(PictureFormula):
    """For each part of a grid, how much moves in each direction; and last, a number for stillness."""

    kind = "flow"
    moving = True

    size: int = setting(64, "The side of the square.", least=32)
    directions: int = setting(8, "Around the circle.", least=2)
    grid: int = setting(4, "Parts along a side; 1 ignores where things move.", least=1)

    @property
    def dim(self) -> int:
        return self.directions * self.grid**2 + 1

    def prepare_picture(self, picture: Any) -> Vector:
        """For a second's frames, each with its time."""
        square = (self.size, self.size)
        frames = [
            (at, np.asarray(frame.convert("L").resize(square, Image.Resampling.BILINEAR)))
            for at, frame in picture
        ]
        motion = np.zeros((self.directions, *square), np.float32)
        for (start, before), (end, after) in pairwise(frames):
            right, down = follow(before, after).transpose(2, 0, 1) / np.float32(self.size)
            distance = np.maximum(np.hypot(right, down) - np.float32(STILL * (end - start)), 0)
            turn = np.arctan2(down, right) * np.float32(self.directions / (2 * np.pi))
            apart = np.abs(turn - np.arange(self.directions, dtype=np.float32)[:, None, None])
            motion += distance * np.maximum(1 - np.minimum(apart, np.abs(self.directions - apart)), 0)
        speeds = grid_means(motion, self.grid) / max(frames[-1][0] - frames[0][0], 1e-3)
        return unit(np.sqrt(np.append(speeds.ravel(), np.float32(STILL))))
