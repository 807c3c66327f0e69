"""Exact and near copies in a store. Nothing is ever deleted."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.core.neighbours import close_pairs, equal_pairs, groups_from
from polyvec.store.wholes import Wholes
from polyvec.text.tokens import ROUGH_WORD

NEAR = {"text": 0.9, "picture": 0.93, "sound": 0.99}  # cosines, for the default models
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
    found = []
    for wholes in store.wholes(kind=kind, under=under):
        near = close_pairs(wholes.vectors, threshold or NEAR[wholes.modality])
        pairs = chain(
            equal_pairs(wholes.digests),
            (pair for pair in near if wholes.modality != "text" or is_worded_alike(wholes, *pair)),
        )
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


def is_worded_alike(wholes: Wholes, one: int, other: int) -> bool:
    first, second = (word_pairs(wholes.texts[place]) for place in (one, other))
    return 2 * len(first & second) >= SHARED_WORDING * (len(first) + len(second))


def word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(["", *ROUGH_WORD.findall(text.casefold()), ""]))
