"""Finding vectors that nearly coincide, and the groups that pairs make."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix, Vector

EXACT_UP_TO, TILE = 16_384, 2048  # rows
MOST_LINKS = 16  # for one row in one tile; a thousand copies need not make half a million pairs


def close_pairs(vectors: Matrix, least: float, among: np.ndarray | None = None) -> Iterator[tuple[int, int]]:
    """Rows of length one whose cosine reaches `least`, enough of them to connect every such group.

    Only the rows `among` count. With more than EXACT_UP_TO, a few pairs near the threshold are missed.
    """
    among = np.arange(len(vectors)) if among is None else among
    if len(among) <= EXACT_UP_TO:
        yield from comparing_all(vectors, least, among)
        return
    from polyvec.core.hyperplanes import likely_pairs

    pairs = likely_pairs(vectors, least, among)
    for first in range(0, len(pairs), TILE):
        yield from zip(*pairs[first : first + TILE].T.tolist(), strict=True)


def comparing_all(vectors: Matrix, least: float, among: np.ndarray) -> Iterator[tuple[int, int]]:
    tiles = [among[first : first + TILE] for first in range(0, len(among), TILE)]
    for number, rows in enumerate(tiles):
        for others in tiles[: number + 1]:
            is_close = vectors[rows] @ vectors[others].T >= least
            is_close = np.tril(is_close, -1) if others is rows else is_close
            for place in np.flatnonzero(is_close.any(1)):
                for other in others[is_close[place]][:MOST_LINKS].tolist():
                    yield int(rows[place]), other


def cosines_to(vector: Vector, vectors: Matrix, rows: Any) -> np.ndarray:
    """Of some rows, without a copy of them all."""
    return np.concatenate([vectors[rows[at : at + TILE]] @ vector for at in range(0, len(rows), TILE)])


def confirmed(
    size: int, pairs: Iterable[tuple[int, int]], is_true: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    """The pairs that pass a slow test, which is spared those that are connected already."""
    parents = list(range(size))
    for one, other in pairs:
        if (root := root_of(parents, one)) != (other_root := root_of(parents, other)) and is_true(one, other):
            parents[root] = other_root
            yield one, other


def root_of(parents: Any, place: int) -> int:
    """In a forest of groups, whose paths it shortens. Numba compiles this too."""
    while parents[place] != place:
        parents[place] = parents[parents[place]]
        place = parents[place]
    return place


def equal_pairs(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """Each place whose key came before, with the first such place. None equals nothing."""
    firsts: dict[Hashable, int] = {}
    for place, key in enumerate(keys):
        if key is not None and firsts.setdefault(key, place) != place:
            yield place, firsts[key]


def groups_from(size: int, pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    """For each of `size` places, the number of its group, counted as they come."""
    parents = list(range(size))
    for one, other in pairs:
        first, later = sorted((root_of(parents, one), root_of(parents, other)))
        parents[later] = first
    roots = np.array(parents, int)
    while (roots != (higher := roots[roots])).any():
        roots = higher
    return (roots == np.arange(size)).cumsum()[roots] - 1
