"""HOG's loops. A gradient's bin is the count of boundaries that it lies beyond, with no arctangent."""

import math

import numpy as np
from numba import njit, uint64

from polyvec.core.compiled import compiled
from polyvec.core.simd import kernel

NEAR = 1e-9  # radians from a boundary


@compiled(error_model="numpy")
def vote(
    pixels: np.ndarray, first: int, cell: int, boundaries: np.ndarray, ties: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """Fill `cells`, whose top row is row `first` of the picture's cells. `boundaries` are in degrees.

    `ties` holds one number, of the type for gradients: channels that differ by a smaller share are equal.
    Unless it is 0, pixels that rounding decides are left out, and marked in the mask that is returned.
    """
    height, width, channels = pixels.shape
    rows, bins = pixels.reshape(height, width * channels), cells.shape[2]
    right, down = np.zeros(width * channels, ties.dtype), np.zeros(width * channels, ties.dtype)
    x, y, power, passed, margin = np.empty((5, width))
    sums, angles = np.empty((cells.shape[1], bins)), np.deg2rad(boundaries) - 1e-13  # on one is past it
    cosines, sines = np.cos(angles), np.sin(angles)
    near, doubtful = NEAR * (ties[0] > 0), np.zeros((len(cells) * cell, cells.shape[1] * cell), np.bool_)
    for band in range(len(cells)):
        sums[:] = 0
        for row in range((first + band) * cell, (first + band + 1) * cell):
            inside = 0 < row < height - 1
            subtract(rows[row + inside], rows[row - inside], down)
            subtract(rows[row, 2 * channels :], rows[row], right[channels:-channels])
            if channels == 3:  # as a constant, it lets the compiler use vector instructions
                steepest(right, down, 3, ties[0], x, y, power, margin)
            else:
                steepest(right, down, channels, ties[0], x, y, power, margin)
            passed[:] = 0
            for boundary in range(bins - 1):
                cosine, sine = cosines[boundary], sines[boundary]
                for at in range(width):
                    side = y[at] * cosine - x[at] * sine
                    passed[at] += 1.0 if side > 0 else 0.0
                    margin[at] = min(margin[at], abs(side))
            marks = doubtful[row - first * cell]
            for at in range(len(marks)):
                length = math.sqrt(power[at])
                marks[at] = margin[at] < near * length
                power[at] = 0.0 if marks[at] else length
            for offset in range(cell):  # across the cells, so that no sum waits for the one before
                for column in range(cells.shape[1]):
                    place = uint64(column * cell + offset)
                    sums[column, uint64(np.int32(passed[place]))] += power[place]
        for column in range(cells.shape[1]):
            for orientation in range(bins):
                cells[band, column, orientation] = sums[column, orientation] / (cell * cell)
    return doubtful


@njit(inline="always")
def subtract(after: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = np.float64(after[at]) - np.float64(before[at])


@kernel
def steepest(
    right: np.ndarray,
    down: np.ndarray,
    channels: int,
    ties: float,
    x: np.ndarray,
    y: np.ndarray,
    power: np.ndarray,
    margin: np.ndarray,
) -> None:
    """Each pixel's steepest gradient, turned to point downward, and its distance from level: 0 for doubt."""
    if channels == 1:
        for at in range(len(x)):
            x[at], y[at], margin[at] = right[at], down[at], np.inf
    else:
        for at in range(len(x)):
            best, best_x, best_y, doubtful = 0.0, 0.0, 0.0, False
            for channel in range(channels):
                place = uint64(at * channels + channel)
                own_x, own_y = np.float64(right[place]), np.float64(down[place])
                own = own_x * own_x + own_y * own_y
                doubtful |= bool(abs(own - best) < ties * best) & bool(
                    abs(own_x * best_y - own_y * best_x) > 1e-3 * best
                )
                best_x, best_y = (own_x if own > best else best_x), (own_y if own > best else best_y)
                best = max(own, best)
            x[at], y[at], margin[at] = best_x, best_y, 0.0 if doubtful else np.inf
    for at in range(len(x)):
        power[at] = x[at] * x[at] + y[at] * y[at]
        x[at] = -x[at] if y[at] < 0 else x[at] if y[at] > 0 else abs(x[at])
        y[at] = abs(y[at])
        margin[at] = min(margin[at], y[at] if y[at] > 0 else np.inf)
