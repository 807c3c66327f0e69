"""Any file to its items."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.read import documents
from polyvec.read.columns import Columns
from polyvec.read.formats import TABLES, format_of, kind_of
from polyvec.read.item import Item, Kind, Modality
from polyvec.read.rows import read_rows
from polyvec.read.walk import os_cause

MODALITIES: dict[Kind, tuple[Modality, ...]] = {
    "text": ("text",),
    "image": ("picture",),
    "audio": ("sound",),
    "video": ("picture", "sound"),
}


def unsupported(path: Path) -> str:
    return f"{path.suffix.lower()} files are not supported" if path.suffix else "its name has no extension"


def modalities_in(path: Path, wanted: Collection[Modality]) -> list[Modality]:
    """What a file can give, going by its name and size."""
    with reading(path):
        if not path.stat().st_size:
            raise UnreadableFile(path, "it is empty")
    if (kind := kind_of(path)) is None:
        raise UnreadableFile(path, unsupported(path))
    modalities = [modality for modality in MODALITIES[kind] if modality in wanted]
    if not modalities:
        raise UnreadableFile(path, f"it is {kind}, and the model takes only {' and '.join(sorted(wanted))}")
    return modalities


def read_file(
    path: Path,
    wanted: Collection[Modality] = ("text", "picture", "sound"),
    columns: Columns | None = None,
    side: int | None = None,
    moving: bool = False,
) -> Iterator[Item]:
    """Stream a file's items, at least one. `UnreadableFile` follows whatever part of it could be read.

    `side` is the size that a picture model looks at. For a `moving` one, a picture is a second of frames.
    """
    modalities = modalities_in(path, wanted)
    found, failure = False, None
    for modality in modalities:  # broken frames do not cost a video its sound
        try:
            with reading(path):
                for item in reader_for(path, modality, columns or Columns(), side, moving)(path):
                    found = True
                    yield item
        except UnreadableFile as error:
            failure = failure or error
    if failure:
        raise failure
    if not found:
        raise UnreadableFile(path, f"it has no {' or '.join(modalities)}")


def reader_for(
    path: Path, modality: Modality, columns: Columns, side: int | None, moving: bool
) -> Callable[[Path], Iterator[Item]]:
    form = format_of(path)
    if form in TABLES:
        return partial(read_rows, columns=columns)
    if modality == "text":
        return getattr(documents, f"read_{form}")
    if form == "image":
        from polyvec.read.pictures import read_animation, read_pictures

        return read_animation if moving else partial(read_pictures, side=side)
    from polyvec.read.media import read_frames, read_motion, read_sound

    if modality == "picture" and moving:
        return partial(read_motion, side=side)
    return read_frames if modality == "picture" else read_sound


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for whatever its decoder raises."""
    try:
        yield
    except (UnreadableFile, ImportError):
        raise
    except UsageError as error:
        raise UnreadableFile(path, str(error)) from error
    except MemoryError as error:
        raise UnreadableFile(path, "there is not enough memory to decode it", passing=True) from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno and type(error).__module__ == "builtins":
            raise UnreadableFile(path, os_cause(error), passing=True) from error
        detail = str(getattr(error, "strerror", None) or error).partition(" <")[0].rstrip(".")
        raise UnreadableFile(path, f"it is damaged, or not what its name says ({detail})") from error
