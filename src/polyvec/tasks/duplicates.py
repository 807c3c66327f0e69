"""Exact and near copies in a store. Nothing is ever deleted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import UsageError
from polyvec.core.neighbours import close_pairs, equal_pairs, groups_from
from polyvec.encoders.handmade.pictures import Thumbnail
from polyvec.store.wholes import Wholes
from polyvec.text.tokens import ROUGH_WORD

NEAR = {"text": 0.9, "picture": 0.93, "sound": 0.99}  # cosines, for the default models
RELATED, SAME_PIXELS, SIDE = 0.6, 0.98, 24  # cosines of vectors and of thumbnails, and the latter's size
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
        near = close_pairs(wholes.vectors, threshold or NEAR[wholes.modality])
        pairs = chain(
            equal_pairs(wholes.digests),
            (pair for pair in near if wholes.modality != "text" or is_worded_alike(wholes, *pair)),
        )
        if wholes.modality == "picture" and threshold is None:
            pairs = chain(pairs, resized_pairs(wholes))
        members = defaultdict(list)
        for place, group in enumerate(groups_from(len(wholes.places), pairs).tolist()):
            members[group].append(place)
        for places in (own for own in members.values() if len(own) > 1):
            cosines = (wholes.vectors[places] @ wholes.vectors[places[0]]).clip(max=1).round(3).tolist()
            digests = {wholes.digests[place] for place in places}
            listed = [
                wholes.places[place] | {"cosine": round(own, 3)}
                for place, own in zip(places, cosines, strict=True)
            ]
            found.append(Copies(len(digests) == 1 and None not in digests, listed))
    return sorted(found, key=lambda copies: (not copies.exact, -len(copies.members)))


def resized_pairs(wholes: Wholes) -> Iterator[tuple[int, int]]:
    """A model sees blur and lost detail, so a small copy can lie far off. Its thumbnail gives it away."""
    suspects = sorted({place for pair in close_pairs(wholes.vectors, RELATED) for place in pair})
    found = Thumbnail(size=SIDE).encode_each([Path(wholes.places[place]["path"]) for place in suspects])
    thumbnails = {
        place: own for place, own in zip(suspects, found, strict=True) if isinstance(own, np.ndarray)
    }
    places = list(thumbnails)
    for pair in close_pairs(np.array(list(thumbnails.values())), SAME_PIXELS):
        one, other = (places[own] for own in pair)
        if wholes.vectors[one] @ wholes.vectors[other] >= RELATED:
            yield one, other


def is_worded_alike(wholes: Wholes, one: int, other: int) -> bool:
    first, second = (word_pairs(wholes.texts[place]) for place in (one, other))
    return 2 * len(first & second) >= SHARED_WORDING * (len(first) + len(second))


def word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(["", *ROUGH_WORD.findall(text.casefold()), ""]))
