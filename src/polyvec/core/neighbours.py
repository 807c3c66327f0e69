"""Finding vectors that nearly coincide, and the groups that pairs make."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from polyvec.core.arrays import Matrix

TILE = 2048  # rows
MOST_LINKS = 16  # for one row in one tile; a thousand copies need not make half a million pairs


def close_pairs(vectors: Matrix, least: float) -> Iterator[tuple[int, int]]:
    """Rows of length one whose cosine reaches `least`, enough of them to connect every such group."""
    for first in range(0, len(vectors), TILE):
        for second in range(0, first + 1, TILE):
            is_close = vectors[first : first + TILE] @ vectors[second : second + TILE].T >= least
            is_close = np.tril(is_close, -1) if first == second else is_close
            for row in np.flatnonzero(is_close.any(1)).tolist():
                for other in np.flatnonzero(is_close[row])[:MOST_LINKS].tolist():
                    yield first + row, second + other


def equal_pairs(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Each place whose key came before, with the first such place. None equals nothing."""
    firsts: dict[Hashable, int] = {}
    for place, key in enumerate(keys):
        if key is not None and firsts.setdefault(key, place) != place:
            yield place, firsts[key]


def groups_from(size: int, pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    """For each of `size` places, the number of its group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(list(pairs), int).reshape(-1, 2).T
    return connected_components(
        coo_array((np.ones(ends.shape[1]), tuple(ends)), (size, size)), directed=False
    )[1]
