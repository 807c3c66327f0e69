"""Pictures and videos as the scenes that a task looks at."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.parallel import chain_reads
from polyvec.read.collection import checked
from polyvec.read.examples import Clip, examples_from
from polyvec.read.files import read_file
from polyvec.read.formats import kind_of
from polyvec.read.item import Item
from polyvec.read.memory import items_in_memory
from polyvec.read.small_files import Decoded

MOST_FRAMES = 8  # that stand for a whole video


def pictures_in(value: Any, side: int | None = None, moving: bool = False) -> Iterable[Item]:
    if isinstance(value, Decoded):
        return value
    if isinstance(value, Clip):
        return value.within(read_file(value.path, {"picture"}, side=side, moving=moving))
    if isinstance(value, os.PathLike):
        return read_file(Path(value).expanduser(), {"picture"}, side=side, moving=moving)
    return items_in_memory(value, moving)


def picture_of(value: Any, side: int | None = None) -> Image.Image:
    """The first page or frame."""
    return next(iter(pictures_in(checked_input(value), side))).content


def checked_input(value: Any) -> Any:
    if value is None or isinstance(value, str) or getattr(value, "ndim", 2) < 2:
        raise UsageError(f"A picture is a pathlib.Path, a PIL picture or an array, not {value!r:.60}.")
    return value


def picture_inputs(data: Any, usual_split: str = "all", **columns: Any) -> list[Any]:
    """From a `Path` to a file, folder or table, from one picture, or from a list."""
    if isinstance(data, Image.Image) or (isinstance(data, np.ndarray) and data.ndim == 2):
        return [data]
    if isinstance(data, np.ndarray) and data.ndim == 3 and data.shape[2] in (1, 3, 4):
        return [data]
    if not isinstance(data, os.PathLike | Iterable):
        raise UsageError(f"Give a picture, a list of them or a pathlib.Path, not {data!r:.60}.")
    if not isinstance(data, os.PathLike):
        return list(map(checked_input, [data] if isinstance(data, str) else data))
    if (path := checked(data)).is_file() and kind_of(path) in ("image", "video"):
        return [path]
    rows = examples_from(path, columns, labelled=False, split=usual_split, files_only=True).rows
    if isinstance(rows[0][-1], str):
        raise UnreadableFile(path, "it is not a picture, a video, a folder or a table of files")
    return [row[-1] for row in rows if row[-1] is not None]


def shrunk(picture: Image.Image, side: int) -> Image.Image:
    """With its shape kept, and no side longer than `side`."""
    if (scale := side / max(picture.size)) >= 1:
        return picture
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=3)


@dataclass
class Scene:
    """One picture, page or frame; or, for a task that takes a video whole, frames from all over it."""

    row: int  # its input's place
    source: Any
    places: list[int]  # among the source's pictures
    size: tuple[int, int]
    page: int | None = None
    start_seconds: float | None = None
    held: list[Image.Image] = field(default_factory=list, repr=False)

    @property
    def pictures(self) -> list[Image.Image]:
        """Those of a file are read again once `held` has been emptied."""
        items = () if self.held else enumerate(islice(pictures_in(self.source), self.places[-1] + 1))
        return self.held or [item.content for place, item in items if place in self.places]

    def place(self) -> dict[str, Any]:
        name = str(self.source) if isinstance(self.source, os.PathLike | Clip) else f"picture {self.row + 1}"
        where = {"input": name, "page": self.page, "start_seconds": self.start_seconds}
        return {key: own for key, own in where.items() if own is not None}


def scenes_of(
    inputs: Sequence[Any], side: int | None = None, whole: bool = False
) -> Iterator[Scene | UnreadableFile]:
    """With a `side`, pictures may come smaller than they are, but not smaller than that."""

    def read(row: int) -> Iterator[Scene | UnreadableFile]:
        frames, stride, source = list[tuple[int, Image.Image]](), 1, inputs[row]
        try:
            for place, item in enumerate(pictures_in(source, side)):
                picture = item.content
                if not whole or item.start_seconds is None:
                    yield Scene(row, source, [place], picture.size, item.page, item.start_seconds, [picture])
                elif place % stride == 0:
                    frames.append((place, shrunk(picture, 2 * side) if side else picture))
                    if len(frames) == 4 * MOST_FRAMES:
                        frames, stride = frames[::2], 2 * stride
        except UnreadableFile as error:
            yield error
            return
        if frames:
            count = min(len(frames), MOST_FRAMES)
            places, pictures = zip(
                *(frames[(2 * at + 1) * len(frames) // (2 * count)] for at in range(count)), strict=True
            )
            yield Scene(row, source, list(places), pictures[0].size, held=list(pictures))

    def is_photo(row: int) -> bool:
        return isinstance(own := inputs[row], Path) and own.suffix.lower() in (".jpg", ".jpeg", ".heic")

    return chain_reads(range(len(inputs)), read, in_pool=is_photo, threads=usable_cores())
