"""What matters in an input, found by leaving each part out (Zeiler and Fergus, 2014). It suits any model."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

Score: TypeAlias = Callable[[Sequence[Any]], np.ndarray]

WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
MOST_RUNS, MOST_CHARACTERS = 150, 300_000  # to encode in all; a longer text is left out in runs of words
GRID, SIDE = 7, 448


def word_weights(text: str, score: Score) -> list[tuple[str, float]]:
    """The text in pieces that join up to it, each with how far the score falls without it."""
    starts = [found.start() for found in WORD.finditer(text)]
    runs = max(8, min(MOST_RUNS, MOST_CHARACTERS // max(1, len(text))))
    edges = [0, *starts[:: -(-len(starts) // runs) or 1][1:], len(text)]
    spans = list(pairwise(edges))
    whole, *without = score([text, *(text[:start] + text[end:] for start, end in spans)])
    return [(text[start:end], float(whole - own)) for (start, end), own in zip(spans, without, strict=True)]


def small(picture: Image.Image) -> np.ndarray:
    shown = picture.copy()
    shown.thumbnail((SIDE, SIDE))
    return np.asarray(shown)


def covered(pixels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """With the marked cells of a grid in the picture's mean colour."""
    down, across = (
        np.arange(size) * count // size for size, count in zip(pixels.shape, cells.shape, strict=False)
    )
    return np.where(cells[np.ix_(down, across)][..., None], pixels.mean((0, 1)).astype(np.uint8), pixels)


def region_weights(pixels: np.ndarray, score: Score) -> np.ndarray:
    """(7, 7): how far the score falls on average when a cell is among the two by two that are covered."""
    masks: Any = np.zeros((GRID - 1, GRID - 1, GRID, GRID), bool)
    for down, across in np.ndindex(GRID - 1, GRID - 1):
        masks[down, across, down : down + 2, across : across + 2] = True
    masks = masks.reshape(-1, GRID, GRID)
    whole, *without = score([pixels, *(covered(pixels, mask) for mask in masks)])
    return np.tensordot(whole - np.array(without), masks, 1) / masks.sum(0)
