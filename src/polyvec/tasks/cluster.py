"""Groups of like things in a store, each with a name and examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix, best, unit
from polyvec.core.errors import EmptyVocabulary, UsageError
from polyvec.core.neighbours import cosines_to
from polyvec.store.wholes import Wholes

COMPONENTS = 30
COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40)
SAMPLE = 4000  # on which counts are compared, and from which words are taken
LEARNED_FROM = 65_536  # vectors at most, for the components and the groups' centres
NAME_WORDS = 4
SUBJECTS = """
people, a portrait, children, a baby, a crowd, a wedding, a party, a concert, sport, ball games, winter
sports, water sports, dogs, cats, birds, horses, farm animals, wild animals, fish, insects, reptiles,
flowers, trees, a garden, mountains, a beach, the sea, a river or lake, a field, snow, the sky, a sunset,
night, a city, a street, buildings, a church, a bridge, a room, a kitchen, a bathroom, a bedroom, an office,
a shop, furniture, food, fruit, cake, drinks, cars, buses and lorries, bicycles, motorcycles, trains,
aircraft, boats, signs, clothes, shoes, toys, tools, machines, computers, phones, musical instruments,
books, a document, a receipt, handwriting, a screenshot, a chart, a map, a logo, a drawing, a painting, a
cartoon, a pattern, a medical scan, a microscope image, outer space
"""


@dataclass
class Cluster:
    name: str
    modality: str
    members: list[dict[str, Any]]  # the most typical first


def find_clusters(
    store: Any,
    count: int | None = None,
    *,
    labels: Sequence[str] = (),
    kind: Any = None,
    under: str | Path | None = None,
    seed: int = 0,
) -> list[Cluster]:
    """Texts, pictures and sounds are grouped apart, each into `count` groups or as many as suit them.

    A group is named by its telling words, or by the nearest of `labels` or of some everyday subjects.
    """
    if count is not None and count < 1:
        raise UsageError(f"count is {count}; it must be at least 1.")
    found = []
    for wholes in store.wholes(kind=kind, under=under):
        for name, ranked in named_groups(store, wholes, group(wholes.vectors, count, seed), labels):
            listed = list(wholes.places.take(ranked))
            for member, at in zip(listed, ranked, strict=True):
                if text := " ".join(wholes.texts[at][:200].split()):
                    member["text"] = text
            found.append(Cluster(name, wholes.modality, listed))
    return sorted(found, key=lambda cluster: -len(cluster.members))


def named_groups(
    store: Any, wholes: Wholes, groups: np.ndarray, labels: Sequence[str] = ()
) -> Iterator[tuple[str, list[int]]]:
    """Each group's name, and its members with the most typical first."""
    members = [np.flatnonzero(groups == number) for number in np.unique(groups)]
    centres = unit(np.array([wholes.vectors[spread(own, LEARNED_FROM)].mean(0) for own in members]))
    names = names_for(store, wholes, members, centres, labels)
    for own, centre, name in zip(members, centres, names, strict=True):
        ranked = own[np.argsort(-cosines_to(centre, wholes.vectors, own), kind="stable")].tolist()
        yield name or f"like {Path(wholes.places[ranked[0]]['path']).name}", ranked


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """All of them, or a random choice that is always the same."""
    return (
        rows if len(rows) <= most else rows[np.sort(np.random.default_rng(0).choice(len(rows), most, False))]
    )


def main_components(vectors: Matrix, count: int) -> Matrix:
    """The strongest last."""
    centred = vectors[spread(np.arange(len(vectors)), LEARNED_FROM)]
    centred -= (mean := centred.mean(0))
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -count:]
    return np.concatenate(
        [(vectors[at : at + SAMPLE] - mean) @ axes for at in range(0, len(vectors), SAMPLE)]
    )


def group(vectors: Matrix, count: int | None, seed: int) -> np.ndarray:
    """k-means on the directions of the main components; without a count, the one with the best silhouette."""
    points = unit(main_components(vectors, min(COMPONENTS, 2 + len(vectors) // 3)))
    sample = points[np.random.default_rng(seed).permutation(len(points))[:SAMPLE]]
    distinct = len({own.tobytes() for own in sample.round(4) + 0.0})
    if count is None:
        counts = [own for own in COUNTS if own <= min(distinct, len(sample) ** 0.5)]
        count = max(counts, key=lambda own: silhouette(sample, k_means(sample, own, 3, seed)), default=1)
    return k_means(points, min(count, distinct), 10 if len(points) <= SAMPLE else 3, seed)


def k_means(points: np.ndarray, count: int, starts: int, seed: int = 0) -> np.ndarray:
    """Each point's group. OpenCV loads in a tenth of scikit-learn's time."""
    import cv2

    if count == 1:  # OpenCV would take one point for a list of numbers
        return np.zeros(len(points), int)
    cv2.setRNGSeed(seed + 1)
    learned, unused = np.float32(spread(points, LEARNED_FROM)), np.empty(0, np.int32)
    enough = cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 0.01 * float(learned.std())
    centres = cv2.kmeans(learned, count, unused, enough, starts, cv2.KMEANS_PP_CENTERS)[2]  # type: ignore
    return (points @ centres.T - np.square(centres).sum(1) / 2).argmax(1)


def silhouette(points: Matrix, groups: np.ndarray) -> float:
    """Rousseeuw's (1987), by cosines: the mean of those with a group is that with the group's mean."""
    is_in = groups[:, None] == np.unique(groups)  # (points, groups)
    sizes = is_in.sum(0)
    distances = (sizes - points @ (points.T @ is_in)) / np.maximum(sizes - is_in, 1)
    own, nearest = distances[is_in], np.where(is_in, 2, distances).min(1)
    return float(np.mean((nearest - own) / np.maximum(own, nearest).clip(1e-9) * (is_in @ sizes > 1)))


def names_for(
    store: Any, wholes: Wholes, members: list[np.ndarray], centres: Matrix, labels: Sequence[str]
) -> list[str]:
    if wholes.modality == "text" and not labels:
        return telling_words(
            [[wholes.texts[at] for at in own[:: len(wholes.texts) // SAMPLE + 1]] for own in members]
        )
    if "text" not in (encoder := store.encoder_for(wholes.modality)).takes:
        return [""] * len(members)
    names = list(labels) or " ".join(SUBJECTS.split()).split(", ")
    prompts = names if wholes.modality == "text" else [f"This is a photo of {name}." for name in names]
    cosines = centres @ unit(encoder.encode_queries(prompts)).T
    return [", ".join(names[at] for at in best(own, 1 if labels else 2)) for own in cosines]


def telling_words(groups: list[list[str]]) -> list[str]:
    """The words that many of a group's texts have, and few of the others'."""
    from polyvec.encoders.counts.bag import BagOfWords

    bag = BagOfWords(binary=True, stop_words="auto", digits="drop")
    try:
        counts = bag.fit_transform([text for own in groups for text in own])
    except EmptyVocabulary:
        return [""] * len(groups)
    edges, everywhere = np.cumsum([0, *map(len, groups)]), counts.sum(0)
    names = []
    for start, end in pairwise(edges):
        own = counts[start:end].sum(0)
        merit = own * (own / everywhere)
        names.append(", ".join(str(bag.words_[word]) for word in best(merit, NAME_WORDS) if own[word]))
    return names
