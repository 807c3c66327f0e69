"""Words, or an example file, as vectors to look for in each space."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Vector, unit
from polyvec.core.catalogue import DEFAULTS
from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches
from polyvec.core.progress import notice
from polyvec.encoders.base import work
from polyvec.read.files import MODALITIES, read_file
from polyvec.read.formats import kind_of
from polyvec.read.item import Item
from polyvec.store import calibration
from polyvec.store.hit import Hit
from polyvec.store.ingest import sound_rows
from polyvec.store.manifest import Space
from polyvec.store.spaces import Encoders
from polyvec.store.table import Snapshot, literal, matrix

MOST_PARTS = 8  # a long example is looked for as this many consecutive parts
OPENING = 300  # characters of an example's text that pictures are compared with


@dataclass
class Probe:
    space: Space
    vector: Vector  # of length one
    anchors: Sequence[float]
    odds: tuple[float, float]

    def log_odds(self, cosine: float, evidence: float = 0.0) -> float:
        (unrelated, related), (slope, even) = self.anchors, self.odds
        return slope * ((cosine - unrelated) / (related - unrelated) + evidence - even)


def word_probes(queries: Sequence[str], spaces: Sequence[tuple[Space, Any]]) -> list[list[Probe]]:
    """For each query, a probe in each space that takes words."""
    probes: list[list[Probe]] = [[] for _ in queries]
    for space, encoder in spaces:
        for own, vector in zip(probes, unit(encoder.encode_queries(queries)), strict=True):
            own.append(Probe(space, vector, space.anchors or (), calibration.ODDS[space.modality]))
    return probes


def example_probes(path: Path, spaces: Sequence[Space], encoders: Encoders) -> list[Probe]:
    """Pictures find pictures, and sounds find sounds. Text and speech find whatever words find."""
    of = {modality: [space for space in spaces if space.modality == modality] for modality in DEFAULTS}
    worded = [space for space in spaces if space.anchors]
    reachable = {"text": worded, "picture": of["picture"], "sound": of["sound"] or worded}
    kind = kind_of(path)
    wanted = [modality for modality in (MODALITIES[kind] if kind else ()) if reachable[modality]]
    if kind and not wanted and path.is_file():
        return []

    parts: dict[str, list[Vector]] = defaultdict(list)
    texts: list[str] = []
    for space in [space for space in of["picture"] if "picture" in wanted and encoders.of(space).moving]:
        of["picture"].remove(space)
        clips = readable(path, ["picture"], moving=True)
        parts[space.column] += (encoders.of(space).prepare_picture(clip.content) for clip in clips)
    items = readable(path, wanted)
    for batch in batches(items, lambda item: work(item) * (8 if item.modality == "picture" else 1), 1):
        texts += [item.content for item in batch if item.modality == "text"]
        if pictures := [item.content for item in batch if item.modality == "picture"]:
            for space in of["picture"]:
                parts[space.column].extend(unit(encoders.of(space).encode(pictures)))
        if sounds := [item for item in batch if item.modality == "sound"]:
            listeners: Sequence[Space | None] = [*of["sound"]] or [None]
            for ears in listeners:
                encoder = encoders.of(ears) if ears else encoders.named(DEFAULTS["sound"])
                for item, heard in zip(
                    sounds, encoder.listen([item.content for item in sounds]), strict=True
                ):
                    texts += [" ".join(phrase.text for phrase in heard.phrases)] * bool(heard.phrases)
                    if ears:
                        parts[ears.column] += [
                            row["vector"] for row in sound_rows(item, heard.vectors, ears.column)
                        ]
    for space in of["text"] if texts else ():
        parts[space.column].extend(unit(encoders.of(space).encode_passages(texts)[1]))

    return probes_for(parts, texts[0] if texts else "", spaces, encoders)


def stored_probes(hit: Hit, snapshot: Snapshot, spaces: Sequence[Space], encoders: Encoders) -> list[Probe]:
    """From the vectors that the store holds of a hit's file, member or table row."""
    place = (
        f"path = {literal(str(hit.path))}",
        f"member = {literal(hit.member)}" if hit.member else "member IS NULL",
        f"`row` = {hit.row}" if hit.row else "`row` IS NULL",
    )
    rows = snapshot.dataset.to_table([space.column for space in spaces], " AND ".join(place))
    parts = {name: list(matrix(rows[name]).astype(np.float32)) for name in rows.column_names}
    return probes_for(parts, (hit.text or "") * (hit.kind != "image"), spaces, encoders)


def probes_for(
    parts: Mapping[str, list[Vector]], opening: str, spaces: Sequence[Space], encoders: Encoders
) -> list[Probe]:
    probes = []
    for space in spaces:
        anchors = calibration.EXAMPLE_ANCHORS.get(space.modality) or space.anchors or ()
        odds = calibration.ODDS["text" if space.modality == "text" else "example"]
        if vectors := parts[space.column]:
            groups = np.array_split(np.array(vectors), min(MOST_PARTS, len(vectors)))
            probes += [Probe(space, unit(group.mean(0)), anchors, odds) for group in groups]
    if opening:
        joint = [(own, encoders.of(own)) for own in spaces if own.modality == "picture" and own.anchors]
        probes += word_probes([" ".join(opening[:OPENING].split())], joint)[0]
    return probes


def readable(path: Path, wanted: Sequence[Any], moving: bool = False) -> Iterator[Item]:
    """A file's items; if only a part can be read, that part, and the user is told."""
    found = False
    try:
        for item in read_file(path, wanted, moving=moving):
            found = True
            yield item
    except UnreadableFile as error:
        if not found:
            raise
        notice(f"Only a part of {path} could be read: {error.cause}.")
