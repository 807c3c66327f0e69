"""Vectors to points on a plane, with neighbours kept near.

Neighbours attract and random pairs repel, as in LargeVis (Tang et al., 2016) and UMAP.
"""

import numpy as np

from polyvec.core.arrays import Matrix, unit
from polyvec.core.compiled import compiled
from polyvec.tasks.cluster import main_components

COMPONENTS, NEIGHBOURS, STRANGERS = 48, 10, 3
EXACT, CELLS_SEEN = 4096, 8  # with more vectors, neighbours are sought in so many of the nearest cells
STEPS, FEWEST_EPOCHS, MOST_EPOCHS = 10**7, 80, 400  # a step moves one point


def lay_out(vectors: Matrix) -> Matrix:
    """(n, 2), from 0 to 1."""
    if len(vectors) < 3:
        return np.linspace([0.3, 0.5], [0.7, 0.5], len(vectors), dtype=np.float32)
    components, random = main_components(vectors, COMPONENTS), np.random.default_rng(0)
    start = components[:, [-1, -min(2, components.shape[1])]]
    points = (5 * start / (start.std() + 1e-9) + random.normal(0, 0.01, start.shape)).astype(np.float32, "C")
    epochs = int(np.clip(STEPS // len(points), FEWEST_EPOCHS, MOST_EPOCHS))
    settle(points, neighbours_of(unit(components), random), epochs)
    points -= (points.min(0) + points.max(0)) / 2
    return points / (np.ptp(points, axis=0).max() + 1e-9) + 0.5


def neighbours_of(points: Matrix, random: np.random.Generator) -> np.ndarray:
    """(n, k), in no order. A point may be among its own."""
    count = min(NEIGHBOURS + 1, max(2, len(points) // 3))
    centres = points[
        random.choice(len(points), 1 if len(points) <= EXACT else int(len(points) ** 0.5), False)
    ]
    for _ in range(3):
        cells = np.concatenate([(own @ centres.T).argmax(1) for own in np.array_split(points, len(centres))])
        members = np.split(cells.argsort(kind="stable"), np.bincount(cells).cumsum()[:-1])
        members = [own for own in members if len(own)]
        centres = unit(np.array([points[own].mean(0) for own in members]))
    found = np.empty((len(points), count), np.int32)
    for own, centre in zip(members, centres, strict=True):
        nearest = (centres @ centre).argsort()[::-1][: max(CELLS_SEEN, count)]
        for part in np.array_split(own, 1 + len(own) // (EXACT + 1)):  # copies can all fall in one cell
            near = np.concatenate([part, *(members[at][:EXACT] for at in nearest if members[at] is not own)])
            found[part] = near[np.argpartition(points[part] @ points[near].T, -count)[:, -count:]]
    return found


@compiled(fastmath=True)
def settle(points: Matrix, neighbours: np.ndarray, epochs: int) -> None:
    """Moves the points in place."""
    state, size = np.uint64(1), np.uint64(len(points))
    for epoch in range(epochs):
        rate = 1 - epoch / epochs
        for one in range(len(points)):
            x, y = points[one, 0], points[one, 1]
            for other in neighbours[one]:
                if other == one:
                    continue
                across, down = points[other, 0] - x, points[other, 1] - y
                pull = rate / (1 + across * across + down * down)
                x, y = x + pull * across, y + pull * down
                points[other, 0] -= pull * across
                points[other, 1] -= pull * down
                push_x = push_y = 0.0
                for _ in range(STRANGERS):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    stranger = ((state >> np.uint64(32)) * size) >> np.uint64(32)
                    across, down = x - points[stranger, 0], y - points[stranger, 1]
                    square = across * across + down * down
                    push = 2 * rate / ((0.05 + square) * (1 + square))
                    push_x, push_y = push_x + push * across, push_y + push * down
                x, y = x + push_x, y + push_y
            points[one, 0], points[one, 1] = x, y
