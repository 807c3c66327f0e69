"""Convolution, the everyday filters made from it, and pooling.

A filter that gives a picture keeps its type. One that gives measurements gives floats in its units.
"""

import math
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np

from polyvec.core.errors import UsageError
from polyvec.vision.pixels import MOST_CHANNELS, NATIVE, as_pixels, check_counts, floats, like, native

Border: TypeAlias = Literal["zeros", "reflect", "edge", "wrap"]

PAD_MODES: dict[str, Any] = {"zeros": "constant", "reflect": "symmetric", "edge": "edge", "wrap": "wrap"}
MOST_PADDING = 10_000  # on each side
MOST_BOX = 2001  # pixels; OpenCV's integer sums overflow from 2,902
REFLECT = cv2.BORDER_REFLECT
SOBEL_DEPTHS = {kind: cv2.CV_64F if kind == np.float64 else cv2.CV_32F for kind in NATIVE}


def convolve(
    array: Any,
    kernel: Any,
    *,
    stride: int | tuple[int, int] = 1,
    padding: Literal["same", "valid", "full"] | int = "same",
    border: Border = "zeros",
    flip: bool = True,
) -> np.ndarray:
    """Convolve the first axis with a 1-D kernel, or the first two with a 2-D one; each channel by itself.

    `padding` is a count for each side, or as in SciPy. Without `flip` it is the cross-correlation that
    neural networks call convolution.

    >>> convolve([1, 2, 3], [1, -1], padding="valid")
    array([1., 1.])
    """
    try:
        weights, values = np.asarray(kernel), np.asarray(array)
        down, across = stride if isinstance(stride, tuple | list) else (stride, stride)
    except ValueError as error:
        raise UsageError("Rows must have equal lengths, and a stride is one number or two.") from error
    if weights.dtype.kind not in "buif" or weights.ndim not in (1, 2) or not weights.size:
        raise UsageError(f"A kernel is a row or a matrix of real numbers, not {kernel!r:.60}.")
    if weights.ndim == 1 and (values.ndim not in (1, 2) or values.shape[1:] > (MOST_CHANNELS,)):
        raise UsageError(
            "A 1-D kernel takes (samples,) or (samples, channels). For a picture, give [kernel]."
        )
    values = floats(as_pixels(array if weights.ndim == 2 else values[:, None]))
    weights = weights.reshape(len(weights), -1).astype(values.dtype)
    check_counts(stride=down)
    check_counts(stride=across)
    if border not in PAD_MODES:
        raise UsageError(f"border is {border!r}; choose one of {', '.join(PAD_MODES)}.")
    if not np.isfinite(weights).all() or not np.isfinite(values).all():
        raise UsageError("The numbers must be finite: a large kernel would spread one NaN everywhere.")

    is_row = np.ndim(kernel) == 1
    margins = [margin(padding, size, flip) for size in weights.shape[: 2 - is_row]]
    padded = np.pad(values, margins + [(0, 0)] * (values.ndim - len(margins)), PAD_MODES[border])
    height, width = np.subtract(padded.shape[:2], weights.shape) + 1
    if min(height, width) < 1:
        raise UsageError(f"The kernel {np.shape(kernel)} is larger than the padded array. Pad it more.")
    weights = weights[::-1, ::-1] if flip else weights
    if is_row:
        from scipy import signal

        channels = [
            signal.correlate(own, weights[:, 0], "valid")[::down]
            for own in padded[:, 0].reshape(len(padded), -1).T
        ]
        return np.stack(channels, -1).reshape(-1, *np.shape(array)[1:])
    result = cv2.filter2D(padded, -1, weights, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    return like(np.ascontiguousarray(result[:height:down, :width:across]), values)


def margin(padding: Any, size: int, flip: bool) -> tuple[int, int]:
    """An even kernel's spare row goes where SciPy puts it or, unflipped, where PyTorch does."""
    same = (size // 2, (size - 1) // 2)
    named = {"same": same if flip else same[::-1], "valid": (0, 0), "full": (size - 1, size - 1)}
    if isinstance(padding, str) and padding in named:
        return named[padding]
    if not isinstance(padding, int | np.integer) or not 0 <= padding <= MOST_PADDING:
        raise UsageError(f"padding is {padding!r}; give same, valid, full or a count up to {MOST_PADDING:,}.")
    return int(padding), int(padding)


def box_blur(picture: Any, size: int = 3) -> np.ndarray:
    """The mean of each square of `size` pixels a side."""
    if is_ready(picture) and type(size) is int and 0 < size <= 15 and picture.itemsize < 4:
        return cv2.blur(picture, (size, size), None, (-1, -1), REFLECT)
    array = as_pixels(picture)
    check_counts(size=size)
    if size > MOST_BOX:
        raise UsageError(f"size is {size:,}; it can be at most {MOST_BOX:,}.")
    summable = array if array.dtype == np.uint8 else floats(array)
    if array.dtype.kind == "f" and (size <= 5 or not np.isfinite(array).all()):
        even = np.full(size, 1 / size)  # running sums would carry a NaN across the picture
        return like(cv2.sepFilter2D(summable, -1, even, even, borderType=REFLECT), array)
    return like(cv2.blur(summable, (int(size),) * 2, borderType=REFLECT), array)


def is_ready(picture: Any) -> bool:
    """Whether OpenCV takes it as it is. On a thumbnail, fuller checks would take as long as the filter."""
    return (
        type(picture) is np.ndarray
        and picture.dtype in NATIVE
        and (picture.ndim == 2 or picture.shape[2:] == (3,))
        and picture.size > 0
    )


def shift(picture: Any, right: int = 0, down: int = 0) -> np.ndarray:
    """Move a picture by whole pixels. What comes in is zero."""
    array = as_pixels(picture)
    if not all(isinstance(step, int | np.integer) for step in (right, down)):
        raise UsageError(f"A shift is by whole pixels, not {right!r} and {down!r}.")

    def landing(step: int, size: int) -> slice:
        return slice(max(step, 0), max(size + step, 0))

    right, down = int(right), int(down)
    moved, (height, width) = np.zeros_like(array), array.shape[:2]
    moved[landing(down, height), landing(right, width)] = array[
        landing(-down, height), landing(-right, width)
    ]
    return moved


def gain(picture: Any, factor: float, bias: float = 0.0) -> np.ndarray:
    """`picture * factor + bias`."""
    array = as_pixels(picture)
    check_moderate(factor=factor, bias=bias)
    if array.dtype == np.uint8:
        return like(
            cv2.LUT(array, like(np.arange(256.0)[None] * factor + bias, np.zeros((1, 1), np.uint8))), array
        )
    return like(floats(array) * float(factor) + float(bias), array)


def sharpen(picture: Any, amount: float = 1.0) -> np.ndarray:
    """Add `amount` times the picture's difference from its 3 by 3 box blur."""
    array = as_pixels(picture)
    check_moderate(amount=amount)
    kernel = np.full((3, 3), -float(amount) / 9)
    kernel[1, 1] += 1 + float(amount)
    return like(cv2.filter2D(native(array), -1, kernel, borderType=REFLECT), array)


def check_moderate(**values: float) -> None:
    for name, value in values.items():
        if not math.isfinite(value) or abs(value) > 1e6:
            raise UsageError(f"{name} is {value!r}; it must lie between minus and plus a million.")


def gradients(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    depth = SOBEL_DEPTHS[picture.dtype]
    return (
        cv2.Sobel(picture, depth, 1, 0, None, 3, 1, 0, REFLECT),
        cv2.Sobel(picture, depth, 0, 1, None, 3, 1, 0, REFLECT),
    )


def sobel(picture: Any) -> np.ndarray:
    """The strength of edges in each channel, by the usual unscaled kernels: a step of 1 gives 4."""
    if not is_ready(picture):
        array = as_pixels(picture)
        return cv2.magnitude(*gradients(native(array))).reshape(array.shape)
    across, down = gradients(picture)
    return cv2.magnitude(across, down, across)


def sobel_orientation(picture: Any) -> np.ndarray:
    """The direction in which each channel brightens, in radians: 0 is right and pi / 2 is down."""
    array = as_pixels(picture)
    across, down = gradients(native(array))
    return np.arctan2(down, across).reshape(array.shape)


def pool(
    picture: Any, size: int = 2, *, stride: int | None = None, mode: Literal["max", "mean"] = "max"
) -> np.ndarray:
    """The greatest or mean value of each square, one every `stride` pixels. Partial squares are left out."""
    array, stride = as_pixels(picture), size if stride is None else stride
    check_counts(size=size, stride=stride)
    if mode not in ("max", "mean"):
        raise UsageError(f"mode is {mode!r}; choose max or mean.")
    if size > min(array.shape[:2]):
        raise UsageError(f"size is {size}, and the picture only {array.shape[1]} by {array.shape[0]} pixels.")
    size, stride = int(size), int(stride)
    combine: Any = np.maximum if mode == "max" else np.add
    result = array
    for _ in range(2):  # down the rows, and then down the columns
        end = len(result) - size + 1
        total = result[:end:stride].astype(array.dtype if mode == "max" else floats(array[:0]).dtype)
        for offset in range(1, size):
            combine(total, result[offset : end + offset : stride], out=total)
        result = total.swapaxes(0, 1)
    return like(np.ascontiguousarray(result if mode == "max" else result / size**2), array)
