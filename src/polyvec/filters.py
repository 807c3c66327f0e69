"""Filters as functions on arrays. A picture is (height, width) or (height, width, channels)."""

from polyvec.vision.convolution import (
    box_blur,
    convolve,
    gain,
    pool,
    sharpen,
    shift,
    sobel,
    sobel_orientation,
)
from polyvec.vision.flow import draw_flow, optical_flow
from polyvec.vision.gabor import gabor_bank
from polyvec.vision.hog import draw_hog, hog, hog_cells

__all__ = [
    "box_blur", "convolve", "draw_flow", "draw_hog", "gabor_bank", "gain", "hog", "hog_cells", "optical_flow",
    "pool", "sharpen", "shift", "sobel", "sobel_orientation",
]  # fmt: skip
