"""Checking arrays of pixels, and changing their type without wrapping around."""

from numbers import Integral
from typing import Any

import cv2
import numpy as np

from polyvec.core.errors import UsageError

NATIVE = frozenset(map(np.dtype, (np.uint8, np.uint16, np.int16, np.float32, np.float64)))  # to OpenCV
MOST_CHANNELS = 128  # OpenCV's limit
LUMA = np.array([[0.299, 0.587, 0.114]])


def as_pixels(picture: Any) -> np.ndarray:
    if hasattr(picture, "getbands"):  # a PIL picture, whose raw numbers may be places in a palette
        from PIL.ImageOps import exif_transpose

        from polyvec.read.pictures import as_shown

        is_grey = picture.mode[0] in "IF" or (picture.mode == "L" and not picture.has_transparency_data)
        picture = exif_transpose(picture) if is_grey else as_shown(picture)
    array = np.asarray(picture)
    if not array.dtype.isnative or (array.dtype.kind == "f" and array.itemsize > 8):
        array = array.astype(f"{array.dtype.kind}{min(array.itemsize, 8)}")
    if array.dtype.kind not in "buif":
        raise UsageError(f"A picture is an array of real numbers or a PIL picture, not {picture!r:.60}.")
    if not array.size or array.ndim not in (2, 3) or array.shape[2:] > (MOST_CHANNELS,):
        raise UsageError(f"A picture is (height, width) or (height, width, channels), not {array.shape}.")
    return array


def native(array: np.ndarray) -> np.ndarray:
    return array if array.dtype in NATIVE else array.astype(np.float64)


def floats(array: np.ndarray) -> np.ndarray:
    """float32, unless that would lose digits."""
    return array.astype(np.result_type(array.dtype, np.float32), copy=False)


def like(result: np.ndarray, original: np.ndarray) -> np.ndarray:
    """In the original's type and with its axes. Integers are rounded and stop at the ends of their range."""
    kind, result = original.dtype, result.reshape(result.shape[:2] + original.shape[2:])
    if result.dtype == kind or kind.kind == "f":
        return result.astype(kind, copy=False)
    least, most = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return np.rint(result).clip(least, most - (most >> 53)).astype(kind)  # float64 rounds 2**63 - 1 up


def grey(array: np.ndarray) -> np.ndarray:
    """The brightness of an RGB or RGBA picture, as floats in the same units."""
    if array.ndim == 2 or array.shape[2] <= 2:
        return floats(array if array.ndim == 2 else array[..., 0])
    if array.shape[2] > 4:
        raise UsageError(f"This takes a grey or RGB picture, not {array.shape[2]} channels.")
    return cv2.transform(floats(array[..., :3]), LUMA)


def check_counts(least: int = 1, **values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise UsageError(f"{name} is {value!r}; it must be a whole number, at least {least}.")
