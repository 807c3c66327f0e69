"""Dense optical flow by OpenCV's DIS (Kroeger et al., 2016), and its picture."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from polyvec.core.errors import UsageError
from polyvec.vision.pixels import as_pixels, grey

SMALLEST = 32  # pixels a side that DIS needs for its pyramid
FULL_DETAIL = 2**20  # pixels; larger frames are matched at a half or a quarter of their size
# The Middlebury wheel (Baker et al., 2011): its corner colours, and the steps from each to the next.
CORNERS = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
STEPS = (15, 6, 4, 11, 13, 6)


def optical_flow(first: Any, second: Any) -> np.ndarray:
    """float32 (height, width, 2): how far each pixel of the first frame moves right and down."""
    frames = [grey(as_pixels(frame)) for frame in (first, second)]
    if frames[0].shape != frames[1].shape:
        sizes = " and ".join(f"{frame.shape[1]} by {frame.shape[0]}" for frame in frames)
        raise UsageError(f"The two frames must have one size, not {sizes} pixels.")
    least, most = min(frame.min() for frame in frames), max(frame.max() for frame in frames)
    if not all(np.isfinite(frame).all() for frame in frames):
        raise UsageError("A frame holds numbers that are not finite.")
    (height, width), factor = frames[0].shape, 255 / float(most - least or 1)
    margins = [(0, max(0, SMALLEST - size)) for size in (height, width)]
    before, after = (
        np.pad(cv2.convertScaleAbs(frame - least, alpha=factor), margins, "edge") for frame in frames
    )
    return follow(before, after)[:height, :width]


def follow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`optical_flow` for grey uint8 frames that are large enough."""
    solver: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    is_broad = min(before.shape) >= 8 * SMALLEST
    solver.setFinestScale(is_broad * ((before.size > FULL_DETAIL) + (before.size > 4 * FULL_DETAIL)))
    return solver.calc(before, after, None)


def draw_flow(flow: Any, longest: float | None = None) -> np.ndarray:
    """An RGB picture: hue is direction (right is red), and white is still. `longest` gets full colour."""
    flow = as_pixels(flow)
    if flow.shape[2:] != (2,):
        raise UsageError(f"A flow has the shape (height, width, 2), not {flow.shape}.")
    right, down = np.moveaxis(np.nan_to_num(flow.astype(np.float32), posinf=0, neginf=0), 2, 0)
    wheel = np.concatenate(
        [
            np.linspace(*ends, steps, endpoint=False)
            for ends, steps in zip(pairwise(CORNERS), STEPS, strict=True)
        ]
    )
    places = np.linspace(0, len(wheel) - 1, 1024)
    paleness = 255 - 255 * np.stack([np.interp(places, range(len(wheel)), own) for own in wheel.T], 1)
    turns = np.arctan2(down, right) / np.float32(2 * np.pi) % 1
    lengths = np.hypot(right, down)
    strength = np.minimum(lengths / np.float32(longest or lengths.max() or 1), 1)[..., None]
    return (255.5 - strength * paleness.astype(np.float32).take((turns * 1023).astype(int), 0)).astype(
        np.uint8
    )
