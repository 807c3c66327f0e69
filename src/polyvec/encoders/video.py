"""Video features as in YouTube-8M (Abu-El-Haija et al., 2016): a picture and a sound vector each second."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyvec.core.arrays import SAMPLE_RATE, Matrix, Vector
from polyvec.core.catalogue import DEFAULTS
from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.parallel import batches, one_ahead
from polyvec.core.places import located
from polyvec.encoders.base import Encoder
from polyvec.encoders.load import load_compressor, load_encoder, name_of
from polyvec.encoders.video_settings import VideoSettings
from polyvec.read.apart import apart
from polyvec.read.blame import reading
from polyvec.read.files import modalities_in
from polyvec.read.formats import kind_of
from polyvec.read.sound import sound_by_seconds
from polyvec.read.video import frames_by_second

FRAMES_AT_ONCE, WINDOWS_AT_ONCE = 16, 2  # for each thread
OVERHANG = 0.25  # seconds of sound past the last picture's second that are only a codec's padding


class Second(NamedTuple):
    """With a compressor, the vectors are its uint8 codes."""

    seconds: int
    frame_seconds: float  # when the frame first shows; earlier than `seconds` if it is still on screen
    picture: np.ndarray
    sound: np.ndarray | None


class Side(NamedTuple):
    encoder: Any
    compressor: Any

    @property
    def dim(self) -> int:
        return len(self.compressor.steps_) if self.compressor else self.encoder.dim

    def packed(self, vectors: Matrix) -> np.ndarray:
        return self.compressor.compress(vectors) if self.compressor else vectors

    def unpacked(self, vector: np.ndarray) -> Vector:
        return self.compressor.values(vector[None])[0] if self.compressor else vector


class VideoFeatures(VideoSettings, Encoder):
    """`frames` gives a video's seconds, and `summarize` their statistics.

    `encode` joins those in one vector: the pictures', then the sound's (zeros if there is none), and
    last 1 if there is sound.
    """

    @cached_property
    def sides(self) -> dict[str, Side]:
        wanted = {"picture": (self.image_model, self.image_compressor)}
        if self.audio_model != "none":
            wanted["sound"] = (self.audio_model, self.audio_compressor)
        elif self.audio_compressor:
            raise UsageError("With the audio model none, there is nothing for an audio compressor.")
        sides = {}
        for modality, (model, compressor) in wanted.items():
            model = model or DEFAULTS[modality]
            encoder = model if isinstance(model, Encoder) else load_encoder(model, **self.hardware)
            if modality not in encoder.takes or encoder.moving:
                raise UsageError(f"{name_of(encoder, model)} cannot encode a single second's {modality}.")
            sides[modality] = Side(encoder, compressor and load_compressor(compressor, encoder, model))
        return sides

    def source_of(self, modality: str) -> str:
        named = self.image_model if modality == "picture" else self.audio_model
        return name_of(self.sides[modality].encoder, named)

    @property
    def dim(self) -> int:
        return (2 + self.top) * sum(side.dim for side in self.sides.values()) + 1

    def frames(self, path: str | Path) -> Iterator[Second]:
        """Every second from the first to the last, as a stream. `UnreadableFile` follows a readable part."""
        path = located(path).expanduser()
        modalities_in(path)
        if kind_of(path) != "video":
            raise UnreadableFile(path, f"it is {kind_of(path)}, not a video")
        failures: list[UnreadableFile] = []  # damage to one stream does not cost the other its seconds
        shown: Any = None
        pictures = self._pictures(path, failures)
        sounds = self._sounds(path, failures) if "sound" in self.sides else iter(())
        for second in count():
            (length, sound), picture = next(sounds, (0.0, None)), next(pictures, None)
            if picture is None and (shown is None or length < OVERHANG or failures):
                break
            at, vector = shown = picture or shown
            yield Second(second, at, vector, sound)
        if failures or shown is None:
            raise failures[0] if failures else UnreadableFile(path, "it has no pictures")

    def _pictures(self, path: Path, failures: list[UnreadableFile]) -> Iterator[tuple[float, np.ndarray]]:
        side = self.sides["picture"]
        side.encoder.picture_side  # noqa: B018  (loaded here, so that its failure is not blamed on the file)

        def prepared() -> Iterator[tuple[float, Any]]:
            for at, picture in apart(path, frames_by_second):
                yield at, picture and side.encoder.prepare_picture(picture)

        vector = None
        for batch in self._batches(path, prepared(), FRAMES_AT_ONCE, failures):
            fresh = [picture for _, picture in batch if picture is not None]
            vectors = iter(side.packed(side.encoder.encode_pictures(fresh)) if fresh else ())
            for at, picture in batch:
                vector = vector if picture is None else next(vectors)
                yield at, vector  # type: ignore[misc]  # the first second always has a picture

    def _sounds(self, path: Path, failures: list[UnreadableFile]) -> Iterator[tuple[float, np.ndarray]]:
        """Each second's vector, after the seconds of sound that it has."""
        side = self.sides["sound"]
        for waves in self._batches(path, sound_by_seconds(path), WINDOWS_AT_ONCE, failures):
            for wave, vectors in zip(waves, side.encoder.encode_seconds(waves), strict=True):
                for second, vector in enumerate(side.packed(vectors)):
                    yield min(1.0, len(wave) / SAMPLE_RATE - second), vector

    def _batches(
        self, path: Path, pieces: Iterator[Any], size: int, failures: list[Any]
    ) -> Iterator[list[Any]]:
        """Read on another thread, as far as the file allows."""
        damage = []

        def readable() -> Iterator[Any]:
            try:
                with reading(path):
                    yield from pieces
            except UnreadableFile as error:
                damage.append(error)

        yield from one_ahead(batches(readable(), lambda _: 1, size * (self.threads or usable_cores())))
        failures += damage

    def summarize(self, path: str | Path) -> dict[str, Any]:
        """`seconds`, `has_sound`, and for picture and sound the `_mean`, `_std` and `_top` of each number."""
        totals, seconds = {name: Statistics(side.dim, self.top) for name, side in self.sides.items()}, 0
        for row in self.frames(path):
            seconds += 1
            for name, side in self.sides.items():
                if (vector := getattr(row, name)) is not None:
                    totals[name].add(side.unpacked(vector))
        found = {
            f"{name}_{kind}": value for name, own in totals.items() for kind, value in own.result().items()
        }
        return {"seconds": seconds, "has_sound": found.get("sound_mean") is not None} | found

    def encode_each(self, inputs: Sequence[Any]) -> Iterator[Vector | UnreadableFile]:
        for source in inputs:
            if not isinstance(source, os.PathLike):
                raise UsageError(f"Give each video as a pathlib.Path, not {source!r:.60}.")
            try:
                _, has_sound, *parts = self.summarize(located(source)).values()
                numbers = np.concatenate([part.ravel() for part in parts if part is not None])
                yield np.append(np.pad(numbers, (0, self.dim - 1 - len(numbers))), np.float32(has_sound))
            except UnreadableFile as error:
                yield error

    def __getstate__(self) -> dict[str, Any]:
        return self.get_params()


class Statistics:
    """Of each number over a stream of vectors, by Welford's method."""

    def __init__(self, dim: int, top: int) -> None:
        self._count, self._mean, self._squares = 0, np.zeros(dim), np.zeros(dim)
        self._top = np.full((top, dim), -np.inf, np.float32)

    def add(self, vector: Vector) -> None:
        self._count += 1
        step = vector - self._mean
        self._mean += step / self._count
        self._squares += step * (vector - self._mean)
        for rank in self._top:
            rank[:], vector = np.maximum(rank, vector), np.minimum(rank, vector)

    def result(self) -> dict[str, np.ndarray | None]:
        """The top values are (top, dim), highest first. A shorter video repeats its lowest."""
        if not self._count:
            return dict.fromkeys(("mean", "std", "top"))
        deviation = np.sqrt(self._squares / self._count)
        top = self._top[np.arange(len(self._top)).clip(max=self._count - 1)]
        return {"mean": self._mean.astype(np.float32), "std": deviation.astype(np.float32), "top": top}
