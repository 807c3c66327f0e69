"""What every encoder does: take strings, files, pictures or arrays, and give one vector for each."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from polyvec.audio.heard import Heard
from polyvec.core.arrays import SAMPLE_RATE, Matrix, Vector, Wave, unit
from polyvec.core.compute import usable_cores
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError, or_raise
from polyvec.core.parallel import batches, chain_reads, one_ahead
from polyvec.core.places import located
from polyvec.core.settings import Settings
from polyvec.read.files import MODALITIES, is_read_whole, modalities_in, read_file
from polyvec.read.formats import kind_of
from polyvec.read.item import Item, Modality
from polyvec.read.small_files import Decoded, is_short_sound, small_files_decoded

THUMBNAIL = 2**14  # pixels
JOBS: dict[Any, Any] = {"text": (512, 2**19), "image": (32, 2**27), "audio": (8, 2**21), "video": (1, 1)}


def work(item: object) -> float:
    """An item's share of a batch: a few seconds of encoding on a CPU, and a few megabytes."""
    if not isinstance(item, Item):
        return 1 / 4096
    if item.modality == "text":
        return (len(item.content) + 100) / 500_000
    return 1 / 64 if item.modality == "picture" else 1 / 16


def share_of_job(path: str | Path, size: int | None) -> float:
    """A file's share of what a worker is given at once, which should take a core some seconds."""
    files, size_of_job = JOBS.get(kind_of(path), (512, math.inf))
    return max(1 / files, (size or 0) / size_of_job)


@dataclass(eq=False)
class Encoder(Settings):
    takes: ClassVar[frozenset[Modality]] = frozenset()
    sparse: ClassVar[bool] = False  # whether `encode` gives a SciPy array
    moving: ClassVar[bool] = False  # whether a picture is a second of frames, each with its time

    @property
    def dim(self) -> int:
        raise NotImplementedError

    @property
    def unit_length(self) -> bool:
        """Whether the model scales its vectors to length one."""
        return False

    @property
    def picture_side(self) -> int | None:
        return None

    def encode_texts(self, texts: Sequence[str]) -> Matrix:
        raise NotImplementedError

    def prepare_picture(self, picture: Any) -> Any:
        """Shrink an RGB picture to what `encode_pictures` takes. Safe on several threads."""
        raise NotImplementedError

    def encode_pictures(self, prepared: Sequence[Any]) -> Matrix:
        raise NotImplementedError

    def encode_sounds(self, waves: Sequence[Wave]) -> Matrix:
        """One vector for each wave of at most 30 s."""
        raise NotImplementedError

    def encode_seconds(self, waves: Sequence[Wave]) -> list[Matrix]:
        """For each such wave, a vector for each second that it has begun."""
        return [
            self.encode_sounds(np.split(wave, range(SAMPLE_RATE, len(wave), SAMPLE_RATE))) for wave in waves
        ]

    def listen(self, waves: Sequence[Wave]) -> list[Heard]:
        """Describe such waves for a store."""
        return [Heard(vector[None]) for vector in self.encode_sounds(waves)]

    def encode(self, inputs: Iterable[Any]) -> Matrix:
        """One float32 row for each string, `Path`, PIL picture or array, in order.

        A string is always text. An array is a picture or, with one axis, sound at 16 kHz. An input that
        is too long for the model gives the mean of its parts, weighted by their length.
        """
        inputs = as_list(inputs)
        if inputs and "text" in self.takes and all(isinstance(text, str) for text in inputs):
            return self.encode_texts(inputs)
        vectors = [or_raise(vector) for vector in self.encode_each(inputs)]
        return np.stack(vectors) if vectors else np.empty((0, self.dim), np.float32)

    def encode_each(self, inputs: Sequence[Any]) -> Iterator[Vector | UnreadableFile]:
        """Like `encode`, as a stream, with an error in the place of each file that cannot be read."""
        side = self.picture_side  # loaded here, so that reading threads do not race to do it
        sources = inputs if self.moving else small_files_decoded(inputs, self.takes, side)
        pieces = chain_reads(sources, self._pieces, in_pool=is_worth_a_thread, threads=usable_cores())
        total: Any = 0
        weight = 0.0
        for batch in one_ahead(batches(pieces, work, 1)):
            vectors = self._encode_items([piece for piece in batch if isinstance(piece, Item)])
            for piece in batch:
                if isinstance(piece, Item):
                    total, weight = total + next(vectors) * np.float32(piece.seconds), weight + piece.seconds
                else:
                    yield piece or self._rescale(total / np.float32(weight))
                    total, weight = 0, 0.0

    def check_file(self, path: Path) -> None:
        """Refuse a file whose name or size shows that it can give no vector."""
        modalities_in(path, self.takes or MODALITIES["video"])

    def _rescale(self, means: Any) -> Matrix:
        return unit(means) if self.unit_length else means

    def _pieces(self, source: Any) -> Iterator[Item | UnreadableFile | None]:
        """An input's items, then its error or None."""
        try:
            for item in self._items(source):
                if item.modality not in self.takes:
                    raise UsageError(
                        f"This model takes {' and '.join(sorted(self.takes))}, not {item.modality}."
                        + " A string is always text; give a file as a pathlib.Path." * isinstance(source, str)
                    )
                if item.modality == "picture":
                    item.content = self.prepare_picture(item.content)
                yield item
            yield None
        except UnreadableFile as error:
            yield error

    def _items(self, source: Any) -> Iterable[Item]:
        if isinstance(source, str):
            return [Item("text", source)]
        if isinstance(source, Decoded):
            path, items = source.path, iter(source)
        elif isinstance(source, os.PathLike):
            path = located(source).expanduser()
            items = read_file(path, self.takes, side=self.picture_side, moving=self.moving)
        else:
            from polyvec.read.memory import items_in_memory

            return items_in_memory(source, self.moving)
        return [Item("text", "\n".join(item.content for item in items))] if kind_of(path) == "text" else items

    def _encode_items(self, items: list[Item]) -> Iterator[Vector]:
        encoders: dict[Modality, Any] = {
            "text": self.encode_texts,
            "picture": self.encode_pictures,
            "sound": self.encode_sounds,
        }
        vectors = {
            modality: iter(encoders[modality]([item.content for item in items if item.modality == modality]))
            for modality in {item.modality for item in items}
        }
        return (next(vectors[item.modality]) for item in items)

    # scikit-learn's protocol

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Iterable[Any]) -> Matrix:
        return self.encode(X)

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> Matrix:
        return self.fit(X, y).transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(two_d_array=False, string=True)
        return Tags(
            None, TargetTags(required=False), TransformerTags(), requires_fit=False, input_tags=inputs
        )


def as_list(inputs: Iterable[Any]) -> list[Any]:
    if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
        raise UsageError(f"Give a list of inputs, not one {type(inputs).__name__}: encode([x])[0].")
    if hasattr(inputs, "columns"):
        raise UsageError("Give one column of the table, not the whole table.")
    return list(inputs)


def is_worth_a_thread(source: Any) -> bool:
    """Pictures, documents and short sounds are. On thumbnails, threads mostly wait for each other."""
    if isinstance(source, os.PathLike):
        return is_read_whole(path := located(source)) or is_short_sound(path)
    if hasattr(source, "getbands"):
        return source.width * source.height > THUMBNAIL
    return not isinstance(source, str | Decoded) and getattr(source, "size", np.inf) > 3 * THUMBNAIL


def check_finite(vectors: Matrix, model: object) -> Matrix:
    if not np.isfinite(vectors).all():
        raise PolyvecError(f"{model} gave numbers that are not finite. Set the precision to float32.")
    return vectors
