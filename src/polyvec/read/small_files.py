"""Small pictures and documents, decoded many to a request: asking for one takes as long as decoding it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches
from polyvec.core.places import is_remote
from polyvec.read.apart import apart
from polyvec.read.files import is_read_whole, read_file
from polyvec.read.formats import kind_of
from polyvec.read.item import Item, Modality

SMALL, SHORT_SOUND = 2**14, 2**18  # bytes
FEWEST, MOST = 16, 256  # files in a request; a shorter run would hold up the threads that read larger files


@dataclass
class Decoded:
    """Iterating gives what `read_file` gave."""

    path: Path
    items: list[Item] = field(default_factory=list)
    error: UnreadableFile | None = None

    def __iter__(self) -> Iterator[Item]:
        yield from self.items
        if self.error:
            raise self.error


def small_files_decoded(
    sources: Iterable[Any], wanted: Collection[Modality], side: int | None = None
) -> Iterator[Any]:
    """The sources, with a `Decoded` in the place of each file in a run of small ones."""
    for are_small, run in groupby(sources, is_small):
        if not are_small:
            yield from run
            continue
        for paths in batches(run, lambda _: 1, MOST):
            yield from decoded_together(paths, wanted, side) if len(paths) >= FEWEST else paths


def decoded_together(paths: list[Path], wanted: Collection[Modality], side: int | None) -> Iterator[Any]:
    done = 0
    with suppress(UnreadableFile):  # one of them has ended the process
        for found in apart(paths[0], decode_each, paths[1:], wanted, side):
            done += 1
            yield found
    yield from paths[done:]  # to be read one by one, which shows the culprit


def is_small(source: Any) -> bool:
    return isinstance(source, Path) and is_read_whole(source) and is_at_most(source, SMALL)


def is_short_sound(path: Path) -> bool:
    """Few enough bytes for minutes at most, so that several can be decoded whole at a time."""
    return kind_of(path) == "audio" and is_at_most(path, SHORT_SOUND)


def is_at_most(path: Path, size: int) -> bool:
    with suppress(OSError, ValueError):
        return not is_remote(path) and os.path.getsize(path) <= size
    return False


def decode_each(
    first: Path, others: list[Path], wanted: Collection[Modality], side: int | None
) -> Iterator[Decoded]:
    for found in map(Decoded, (first, *others)):
        try:
            found.items.extend(read_file(found.path, wanted, side=side))
        except UnreadableFile as error:
            found.error = error
        yield found
