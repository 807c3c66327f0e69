"""Any file to its items."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile
from polyvec.read.apart import apart
from polyvec.read.blame import reading
from polyvec.read.columns import Columns
from polyvec.read.formats import CONTAINERS, TABLES, format_of, kind_of
from polyvec.read.item import Item, Kind, Modality
from polyvec.read.rows import read_rows

MODALITIES: dict[Kind, tuple[Modality, ...]] = {
    "text": ("text",),
    "image": ("picture",),
    "audio": ("sound",),
    "video": ("picture", "sound"),
}
HINTS = {
    "pst ost": "convert them to mbox with readpst (pst-utils)",
    "msg": "convert them to .eml with msgconvert (libemail-outlook-message-perl)",
    "emlx olm nsf": "export the mailbox as mbox from the mail program",
    "doc ppt rtf wpd pages key numbers": "convert them with soffice --convert-to pdf (LibreOffice)",
    "mobi azw azw3": "convert them to .epub with ebook-convert (Calibre)",
    "rar 7z iso dmg cab": "unpack them with 7z x",
    "djvu": "convert them with ddjvu -format=pdf (DjVuLibre)",
    "p7m pgp gpg": "decrypt them first",
    "dat": "if it is winmail.dat, unpack it with tnef",
}
HARMLESS = {"plain", "delimited", "jsonl", "subtitles"}
TEXT_READERS = {
    "pdf": "pdf",
    "pptx": "packages",
    "odt": "packages",
    "epub": "packages",
    "subtitles": "subtitles",
}


def unsupported(path: Path) -> str:
    if not (suffix := path.suffix.lower()):
        return "its name has no extension"
    hint = next((f"; {own}" for suffixes, own in HINTS.items() if suffix[1:] in suffixes.split()), "")
    return f"{suffix} files are not supported{hint}"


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
            for item in decoded(path, items_of, modality, columns or Columns(), side, moving):
                found = True
                yield item
        except UnreadableFile as error:
            failure = failure or error
    if failure:
        raise failure
    if not found:
        raise UnreadableFile(path, f"it has no {' or '.join(modalities)}")


def decoded(path: Path, read: Callable[..., Iterator[Item]], *arguments: Any) -> Iterator[Item]:
    """In another process, if the file's format needs a decoder that could crash."""
    if format_of(path) in HARMLESS | CONTAINERS:
        with reading(path):
            yield from read(path, *arguments)
    else:
        yield from apart(path, read, *arguments)


def items_of(path: Path, *how: Any) -> Iterator[Item]:
    return reader_for(path, *how)(path)


def reader_for(
    path: Path, modality: Modality, columns: Columns, side: int | None, moving: bool
) -> Callable[[Path], Iterator[Item]]:
    form = format_of(path)
    if form in TABLES:
        return partial(read_rows, columns=columns)
    if modality == "text":
        if form in CONTAINERS:
            return read_inside
        return getattr(
            import_module(f"polyvec.read.{TEXT_READERS.get(form or '', 'documents')}"), f"read_{form}"
        )
    if form == "image":
        from polyvec.read.pictures import read_animation, read_pictures

        return read_animation if moving else partial(read_pictures, side=side)
    from polyvec.read.media import read_frames, read_motion, read_sound

    if modality == "picture" and moving:
        return partial(read_motion, side=side)
    return read_frames if modality == "picture" else read_sound


def read_inside(path: Path) -> Iterator[Item]:
    """The text of mail or an archive, for those who take a file as one input."""
    from polyvec.read.contents import Contents

    yield from (contents := Contents(path, only_text=True))
    for member, error in contents.problems.items():
        raise UnreadableFile(path, ": ".join(filter(None, (member, error.cause))))
