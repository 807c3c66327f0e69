"""Looking at a large picture in overlapping squares, and joining what they show (Akyon et al., 2022)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from polyvec.core.errors import UsageError
from polyvec.tasks.locate.found import Found

Window = tuple[int, int, int, int]
OVERLAP = 0.25
EDGE = 0.01  # of a tile; an object this near to where it cuts the picture is probably cut too
SAME = 0.5  # the IoU from which two boxes of a class are one object
MOST_TILES = 4096


def windows_of(size: tuple[int, int], tile: int | None) -> list[Window]:
    """The whole picture, which shows the large objects, and then the tiles."""
    if not tile or max(size) <= tile:
        return [(0, 0, *size)]
    counts = [1 + max(0, math.ceil((own - tile) / (tile * (1 - OVERLAP)))) for own in size]
    if math.prod(counts) > MOST_TILES:
        raise UsageError(
            f"A picture of {size[0]} by {size[1]} has over {MOST_TILES:,} tiles of {tile}; give larger ones."
        )
    lefts, tops = (
        np.linspace(0, max(0, own - tile), count).astype(int).tolist()
        for own, count in zip(size, counts, strict=True)
    )
    return [
        (0, 0, *size),
        *((left, top, min(size[0], left + tile), min(size[1], top + tile)) for top in tops for left in lefts),
    ]


def joined(windows: Sequence[Window], seen: Sequence[list[Found]]) -> list[Found]:
    """`seen` has each window's objects in its own coordinates."""
    from torchvision.ops import batched_nms

    if len(windows) == 1:
        return sorted(seen[0], key=lambda own: -own.score)
    found = []
    for window, objects in zip(windows, seen, strict=True):
        margin = EDGE * max(window[2] - window[0], window[3] - window[1])
        for own in objects:
            left, top, right, bottom = box = [edge + window[place % 2] for place, edge in enumerate(own.box)]
            if not any(
                abs(edge - cut) < margin
                for edge, cut, outer in zip(box, window, windows[0], strict=True)
                if cut != outer
            ):
                found.append(replace(own, box=(left, top, right, bottom)))
    if not found:
        return []
    boxes, scores, kinds = (
        torch.tensor([getattr(own, name) for own in found]) for name in ("box", "score", "category_id")
    )
    return [found[place] for place in batched_nms(boxes.float(), scores.float(), kinds, SAME)]
