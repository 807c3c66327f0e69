"""A vector for any stretch of a sound or video file, from one for each of its seconds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Vector, unit
from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches
from polyvec.read.apart import once_apart
from polyvec.read.examples import Clip
from polyvec.read.files import read_file


class Timelines:
    """Each file is read once, however many of its stretches are asked for."""

    def __init__(self, encoder: Any, modality: str) -> None:
        self._encoder, self._modality = encoder, modality
        self._known: dict[Path, Any] = {}

    def mean(self, clip: Clip) -> Vector | UnreadableFile | None:
        """None where this modality has ended."""
        if clip.path not in self._known:
            try:
                self._known[clip.path] = np.array(list(self._seconds(clip.path)), np.float32)
            except UnreadableFile as error:
                self._known[clip.path] = error
        if isinstance(vectors := self._known[clip.path], UnreadableFile):
            return vectors
        starts = np.arange(len(vectors))
        overlaps = (np.minimum(starts + 1, clip.end) - np.maximum(starts, clip.start)).clip(0)
        if not overlaps.any():
            return None
        mean = np.average(vectors, 0, overlaps).astype(np.float32)
        return unit(mean) if self._encoder.unit_length else mean

    def _seconds(self, path: Path) -> Iterator[Vector]:
        from polyvec.encoders.video import VideoFeatures
        from polyvec.read.sound import sound_by_seconds

        encoder = self._encoder
        if self._modality == "picture":
            yield from (
                row.picture for row in VideoFeatures(image_model=encoder, audio_model="none").frames(path)
            )
        elif self._modality == "sound":
            for waves in batches(sound_by_seconds(path), lambda _: 1, 4):
                yield from np.concatenate(encoder.encode_seconds(waves))
        else:
            done = 0
            for item in read_file(path, {"picture"}, side=encoder.picture_side, moving=True):
                [vector] = encoder.encode_pictures([encoder.prepare_picture(item.content)])
                until = max(done + 1, round(item.end_seconds or 0))
                yield from [vector] * (until - done)
                done = until


def seconds_of(path: Path) -> list[Clip]:
    from polyvec.read.media import length_and_sound

    length, _ = once_apart(path, length_and_sound)
    return [
        Clip(path, second, min(second + 1, max(length, 0.001))) for second in range(max(1, round(length)))
    ]
