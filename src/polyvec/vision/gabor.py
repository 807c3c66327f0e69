"""Gabor filters (Daugman, 1985), with scikit-image's kernels.

Under a round envelope the kernel is a row times a column, so it costs its width rather than its area.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from polyvec.core.errors import UsageError
from polyvec.core.parallel import in_threads
from polyvec.vision.pixels import as_pixels, check_counts, grey

DEVIATIONS = 3  # of the envelope, on each side
MOST_FILTERS = 256
WIDEST = 700  # pixels of deviation
PIXELS_FOR_THREADS = 2**16


def gabor_bank(
    picture: Any, frequencies: Sequence[float] = (0.1, 0.25), orientations: int = 4, *, bandwidth: float = 1.0
) -> np.ndarray:
    """Complex responses (frequencies, orientations, height, width) of a picture's brightness.

    Frequencies are in cycles a pixel and the bandwidth in octaves. Orientation n is the angle
    n * pi / orientations; 0 answers upright stripes. Take `abs` for a response that ignores phase.
    """
    image, frequencies = (
        grey(as_pixels(picture)).astype(np.float32, copy=False),
        np.ravel(frequencies).tolist(),
    )
    check_counts(orientations=orientations)
    if (
        not frequencies
        or not all(0 < frequency <= 0.5 for frequency in frequencies)
        or not 0 < bandwidth <= 10
    ):
        raise UsageError("Frequencies lie above 0 and up to 0.5 cycles a pixel, and the bandwidth up to 10.")
    if deviation_of(min(frequencies), bandwidth) > WIDEST:
        raise UsageError("These filters would be thousands of pixels wide. Raise the frequency or bandwidth.")
    if len(frequencies) * orientations > MOST_FILTERS:
        raise UsageError(f"A bank has at most {MOST_FILTERS} filters.")
    bank = np.empty((len(frequencies), orientations, *image.shape), np.complex64)

    def respond(job: tuple[int, int]) -> None:
        """Mirrored angles share all four products of a real or imaginary row and column."""
        band, turn = job
        row, column = factors(frequencies[band], turn * math.pi / orientations, bandwidth)
        (both_real, row_real), (column_real, neither) = (
            [filtered(image, across, down) for down in column] for across in row
        )
        store(bank[band, turn], both_real - neither, row_real + column_real)
        if 0 < 2 * turn < orientations:
            store(bank[band, -turn], both_real + neither, row_real - column_real)

    jobs = [(band, turn) for band in range(len(frequencies)) for turn in range(orientations // 2 + 1)]
    in_threads(respond, jobs, image.size >= PIXELS_FOR_THREADS)
    return bank


def deviation_of(frequency: float, bandwidth: float) -> float:
    return math.sqrt(math.log(2) / 2) / math.pi * (2**bandwidth + 1) / (2**bandwidth - 1) / frequency


@lru_cache(256)
def factors(frequency: float, angle: float, bandwidth: float) -> list[list[np.ndarray | None]]:
    """The real and imaginary parts of the row and of the column, flipped for OpenCV; None for zeros."""
    deviation, steps = deviation_of(frequency, bandwidth), (math.cos(angle), math.sin(angle))
    reach = math.ceil(max(DEVIATIONS * deviation * max(map(abs, steps)), 1))
    places = np.arange(reach, -reach - 1, -1)
    envelope = np.exp(-0.5 * (places / deviation) ** 2) / (math.sqrt(2 * math.pi) * deviation)
    waves = (envelope * np.exp(2j * math.pi * frequency * step * places) for step in steps)
    return [
        [part.astype(np.float32) if np.abs(part).max() > 1e-12 else None for part in (wave.real, wave.imag)]
        for wave in waves
    ]


def filtered(image: np.ndarray, across: np.ndarray | None, down: np.ndarray | None) -> Any:
    if across is None or down is None:
        return np.float32(0)
    return cv2.sepFilter2D(image, -1, across, down, borderType=cv2.BORDER_REFLECT)


def store(response: np.ndarray, real: Any, imaginary: Any) -> None:
    response.real, response.imag = real, imaginary
