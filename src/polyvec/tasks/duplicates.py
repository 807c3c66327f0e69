"""Exact and near copies in a store. Nothing is ever deleted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import unit
from polyvec.core.errors import UsageError
from polyvec.core.neighbours import close_pairs, confirmed, cosines_to, equal_pairs, groups_from
from polyvec.encoders.handmade.pictures import Thumbnail
from polyvec.store.wholes import Wholes
from polyvec.text.tokens import ROUGH_WORD

NEAR = {"text": 0.9, "picture": 0.93, "sound": 0.99}  # cosines, for the default models
RELATED, SAME_PIXELS, SIDE = 0.6, 0.98, 24  # cosines of vectors and of thumbnails, and the latter's size
SKETCH = 256  # numbers kept of a thumbnail
SHARED_WORDING = 0.6  # of their pairs of words; texts that only mean the same are no copies


@dataclass
class Copies:
    exact: bool  # whether all are the same bytes, or for rows the same text
    members: list[dict[str, Any]]  # each with its `cosine` to the first


def find_duplicates(
    store: Any, *, threshold: float | None = None, kind: Any = None, under: str | Path | None = None
) -> list[Copies]:
    """Groups of files or table rows, the exact and the larger first."""
    if threshold is not None and not 0 < threshold <= 1:
        raise UsageError(f"threshold is {threshold}; it is a cosine, up to 1.")
    return copies_among(store.wholes(kind=kind, under=under), threshold)


def copies_among(everything: list[Wholes], threshold: float | None = None) -> list[Copies]:
    found = []
    for wholes in everything:
        groups = groups_from(len(wholes.places), copied_pairs(wholes, threshold))
        members = defaultdict(list)
        for place in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
            members[groups[place]].append(place)
        found += [described(wholes, places) for places in members.values()]
    return sorted(found, key=lambda copies: (not copies.exact, -len(copies.members)))


def copied_pairs(wholes: Wholes, threshold: float | None) -> Iterator[tuple[int, int]]:
    """The first of some exact copies stands for all of them in the search for near ones."""
    is_first = np.ones(len(wholes.places), bool)
    for later, first in equal_pairs(wholes.digests):
        is_first[later] = False
        yield later, first
    firsts = np.flatnonzero(is_first)
    near = close_pairs(wholes.vectors, threshold or NEAR[wholes.modality], firsts)
    if wholes.modality == "text":
        near = confirmed(len(is_first), near, partial(is_worded_alike, wholes))
    yield from near
    if wholes.modality == "picture" and threshold is None and len(firsts) > 1:
        yield from resized_pairs(wholes, firsts)


def described(wholes: Wholes, places: list[int]) -> Copies:
    cosines = cosines_to(wholes.vectors[places[0]], wholes.vectors, places).clip(max=1).tolist()
    digests = {wholes.digests[place] for place in places}
    listed = [
        place | {"cosine": round(own, 3)}
        for place, own in zip(wholes.places.take(places), cosines, strict=True)
    ]
    return Copies(len(digests) == 1 and None not in digests, listed)


def resized_pairs(wholes: Wholes, among: np.ndarray) -> Iterator[tuple[int, int]]:
    """A model sees blur and lost detail, so a small copy can lie far off. Its thumbnail gives it away."""
    sketches = np.zeros((len(among), SKETCH), np.float32)
    # Random directions keep a cosine near SAME_PIXELS to about 0.003, in a seventh of the memory.
    directions = np.random.default_rng(0).standard_normal((3 * SIDE**2, SKETCH), np.float32)
    thumbnails = Thumbnail(size=SIDE).encode_each([Path(own["path"]) for own in wholes.places.take(among)])
    for sketch, thumbnail in zip(sketches, thumbnails, strict=True):
        if isinstance(thumbnail, np.ndarray):
            sketch[:] = unit(np.einsum("p,ps->s", thumbnail, directions))  # BLAS's threads slow the readers
    for pair in close_pairs(sketches, SAME_PIXELS):
        one, other = among[list(pair)].tolist()
        if wholes.vectors[one] @ wholes.vectors[other] >= RELATED:
            yield one, other


def is_worded_alike(wholes: Wholes, one: int, other: int) -> bool:
    first, second = (word_pairs(wholes.texts[place]) for place in (one, other))
    return 2 * len(first & second) >= SHARED_WORDING * (len(first) + len(second))


def word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(["", *ROUGH_WORD.findall(text.casefold()), ""]))
