"""The array types that cross floors."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]  # (dim,)
Matrix: TypeAlias = NDArray[np.float32]  # (n, dim)
Wave: TypeAlias = NDArray[np.float32]  # (samples,), mono, at SAMPLE_RATE, from -1 to 1

SAMPLE_RATE = 16_000


def unit(vectors: Matrix) -> Matrix:
    """Scale each vector to length one; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))


def with_room(array: np.ndarray, size: int) -> np.ndarray:
    """The array itself or, if it is shorter than `size`, a copy with zeros to spare."""
    return array if len(array) >= size else np.pad(array, (0, size))
