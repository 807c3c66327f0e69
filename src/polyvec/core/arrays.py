"""The array types that cross floors."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]  # (dim,)
Matrix: TypeAlias = NDArray[np.float32]  # (n, dim)
Wave: TypeAlias = NDArray[np.float32]  # (samples,), mono, at SAMPLE_RATE, from -1 to 1

SAMPLE_RATE = 16_000


def unit(vectors: Matrix) -> Matrix:
    """Scale each vector to length one; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))


def objects(values: Sequence[Any]) -> np.ndarray:
    """An array of the values themselves, which NumPy does not look into."""
    return np.fromiter(values, object, len(values))


def with_room(array: np.ndarray, size: int) -> np.ndarray:
    """The array itself or, if it is shorter than `size`, a copy with zeros to spare."""
    if len(array) >= size:
        return array
    larger = np.zeros(len(array) + size, array.dtype)
    larger[: len(array)] = array
    return larger


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the k highest scores in each row, highest first."""
    k = min(k, scores.shape[-1])
    top = np.argpartition(scores, -k, axis=-1)[..., -k:]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, -1), kind="stable"), -1)


def aligned_zeros(shape: tuple[int, ...], kind: type = np.float32) -> np.ndarray:
    """Zeros that begin on a cache line."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(kind).reshape(shape)
