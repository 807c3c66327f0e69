"""Histograms of oriented gradients (Dalal and Triggs, 2005), with scikit-image's values."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UsageError
from polyvec.core.parallel import in_threads
from polyvec.vision.pixels import as_pixels, check_counts

Norm: TypeAlias = Literal["L1", "L1-sqrt", "L2", "L2-Hys"]

PIXELS_AT_ONCE = 2**17
MOST_ORIENTATIONS = 180
EPSILON, CLIP = np.float32(1e-5), np.float32(0.2)
WORTH_A_KERNEL = 2**20  # pixels, which NumPy goes through in the time that Numba takes to load
_pixels_seen = 0


def hog(
    picture: Any, orientations: int = 9, cell: int = 8, block: int = 3, *, norm: Norm = "L2-Hys"
) -> np.ndarray:
    """Each square of `block` cells a side, normalised: float32 (down, across, block, block, orientations).

    Its `ravel()` is scikit-image's feature vector.
    """
    check_counts(block=block)
    if norm not in get_args(Norm):
        raise UsageError(f"norm is {norm!r}; choose one of {', '.join(get_args(Norm))}.")
    cells = hog_cells(picture, orientations, cell)
    down, across = (size - block + 1 for size in cells.shape[:2])
    if min(down, across) < 1:
        raise UsageError(f"The picture is smaller than one block, which has {block * cell} pixels a side.")
    squares = sliding_window_view(cells, (block, block, orientations))[:, :, 0]
    blocks = np.empty(squares.shape, np.float32)

    def fill(first: int, end: int) -> None:
        blocks[first:end] = squares[first:end]
        normalize(blocks[first:end].reshape(-1, block * block * orientations), norm)

    by_rows(fill, down, across * cell**2)
    return blocks


def normalize(rows: Matrix, norm: Norm) -> None:
    if norm.startswith("L1"):
        rows /= rows.sum(1, keepdims=True) + EPSILON
    else:
        rows *= 1 / np.sqrt(np.einsum("ij,ij->i", rows, rows) + EPSILON**2)[:, None]
    if norm == "L1-sqrt":
        np.sqrt(rows, out=rows)
    elif norm == "L2-Hys":
        normalize(np.minimum(rows, CLIP, out=rows), "L2")


def hog_cells(picture: Any, orientations: int = 9, cell: int = 8) -> np.ndarray:
    """(down, across, orientations): the mean gradient of each cell, by its direction from 0 to 180 degrees.

    In a colour picture, each pixel votes with its steepest channel.
    """
    global _pixels_seen
    array = as_pixels(picture)
    check_counts(orientations=orientations, cell=cell)
    if orientations > MOST_ORIENTATIONS or cell > min(array.shape[:2]):
        raise UsageError(f"A cell must fit in the picture, and has up to {MOST_ORIENTATIONS} orientations.")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise UsageError("The picture holds numbers that are not finite.")
    kind: Any = np.float32 if array.dtype in (np.float16, np.float32) else np.float64
    pixels = np.ascontiguousarray(np.atleast_3d(array), np.uint8 if array.dtype == np.uint8 else kind)
    cells = np.zeros((len(pixels) // cell, pixels.shape[1] // cell, orientations), np.float32)
    ties = np.array([8 * np.finfo(kind).eps * (array.dtype.kind == "f")], kind)
    boundaries = (np.arange(1, orientations + 1, dtype=np.float32) * np.float32(180 / orientations)).astype(
        float
    )

    _pixels_seen += pixels.shape[0] * pixels.shape[1]

    def fill(first: int, end: int) -> None:
        if _pixels_seen > WORTH_A_KERNEL:
            from polyvec.vision.hog_kernel import vote

            left = vote(pixels, first, cell, boundaries, ties, cells[first:end])
        else:
            left = np.ones((len(cells[first:end]) * cell, cells.shape[1] * cell), bool)
        if left.any():
            rows, columns = np.divmod(np.flatnonzero(left), left.shape[1])
            vote_by_angle(pixels, first * cell + rows, columns, cell, boundaries, cells)

    by_rows(fill, len(cells), cells.shape[1] * cell**2)
    return cells


def vote_by_angle(
    pixels: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    cell: int,
    boundaries: np.ndarray,
    cells: np.ndarray,
) -> None:
    """For a program's first pixels, and float ones on a boundary, where NumPy rounds as scikit-image does."""
    (height, width, _), each = pixels.shape, np.arange(len(rows))
    step_down, step_right = (rows > 0) & (rows < height - 1), (columns > 0) & (columns < width - 1)
    kind = np.float64 if pixels.dtype == np.uint8 else pixels.dtype
    down = np.subtract(pixels[rows + step_down, columns], pixels[rows - step_down, columns], dtype=kind)
    right = np.subtract(pixels[rows, columns + step_right], pixels[rows, columns - step_right], dtype=kind)
    steepest = np.hypot(down, right).argmax(1)
    down, right = down[each, steepest].astype(float), right[each, steepest].astype(float)
    bins = boundaries.searchsorted(np.rad2deg(np.arctan2(down, right)) % 180, "right")
    votes = np.hypot(down, right) / cell**2 * (bins < len(boundaries))  # an angle can round up to 180
    np.add.at(cells, (rows // cell, columns // cell, bins % len(boundaries)), votes)


def by_rows(work: Any, rows: int, pixels_in_row: int) -> None:
    step = max(1, PIXELS_AT_ONCE // pixels_in_row)
    in_threads(lambda first: work(first, first + step), range(0, rows, step))


def draw_hog(picture: Any, orientations: int = 9, cell: int = 8) -> np.ndarray:
    """A grey uint8 picture with a star in each cell, whose strokes lie along the edges there."""
    cells = hog_cells(picture, orientations, cell)
    angles = (np.pi * (np.arange(orientations) + 0.5) / orientations)[:, None, None]
    down, across = np.indices((cell, cell)) - (cell - 1) / 2
    strokes = np.clip(1 - np.abs(across * np.cos(angles) + down * np.sin(angles)), 0, 1)
    strokes *= np.clip(cell / 2 - np.hypot(down, across) + 0.25, 0, 1)
    bright = np.quantile(cells[cells > 0], 0.99) if cells.any() else 1  # a few edges would dim all others
    stars = np.tensordot(cells * np.float32(255 / bright), strokes.astype(np.float32), 1)
    drawing = stars.clip(0, 255).astype(np.uint8).swapaxes(1, 2).reshape(len(cells) * cell, -1)
    return np.pad(drawing, [(0, size % cell) for size in as_pixels(picture).shape[:2]])
