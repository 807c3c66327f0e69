"""Any file to its items."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args

from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile
from polyvec.read.apart import apart, start_decoders
from polyvec.read.blame import reading
from polyvec.read.columns import Columns
from polyvec.read.formats import CONTAINERS, TABLES, format_of, kind_of
from polyvec.read.item import Item, Kind, Modality
from polyvec.read.rows import read_rows
from polyvec.read.walk import walk

MODALITIES: dict[Kind, tuple[Modality, ...]] = {
    "text": ("text",),
    "image": ("picture",),
    "audio": ("sound",),
    "video": ("picture", "sound"),
}
EVERY_MODALITY: tuple[Modality, ...] = get_args(Modality)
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
EARLY_DECODERS = 4  # at most; others start when they are needed
TEXT_READERS = {  # module:function, imported when such a file is met
    "plain": "documents:read_plain",
    "html": "documents:read_html",
    "docx": "documents:read_docx",
    "pdf": "pdf:read_pdf",
    "pptx": "packages:read_pptx",
    "odt": "packages:read_odt",
    "epub": "packages:read_epub",
    "subtitles": "subtitles:read_subtitles",
}


def unsupported(path: Path) -> str:
    if not (suffix := path.suffix.lower()):
        return "its name has no extension; if it is text, add .txt"
    if suffix == ".gz":
        return "this kind of file is not read while it is gzipped; unpack it"
    hint = next((f"; {own}" for suffixes, own in HINTS.items() if suffix[1:] in suffixes.split()), "")
    return f"{suffix} files are not supported{hint}"


def modalities_in(path: Path, wanted: Collection[Modality] = EVERY_MODALITY) -> list[Modality]:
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
    wanted: Collection[Modality] = EVERY_MODALITY,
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
    if needs_decoder(path):
        yield from apart(path, read, *arguments)
    else:
        with reading(path):
            yield from read(path, *arguments)


def needs_decoder(path: Path | str) -> bool:
    return format_of(path) not in (*HARMLESS, *CONTAINERS, None)


def is_read_whole(path: Path) -> bool:
    """Whether it is a picture or a document, of which several can be decoded at a time."""
    return kind_of(path) in ("image", "text") and needs_decoder(path)


def expect_files(source: Path) -> None:
    """Start the processes that will decode a file, or a folder's first files."""
    first = walk(str(source), most=min(usable_cores(), EARLY_DECODERS)).files
    if forms := [format_of(path) for path in first if needs_decoder(path) and format_of(path) != "parquet"]:
        pictures = forms.count("image")
        start_decoders(pictures or 1, __name__, *["polyvec.read.pictures"] * bool(pictures))


def items_of(
    path: Path, modality: Modality, columns: Columns, side: int | None, moving: bool
) -> Iterator[Item]:
    form = format_of(path) or ""
    if form in TABLES:
        return read_rows(path, columns)
    if form in CONTAINERS:
        return read_inside(path)
    if form in TEXT_READERS:
        return resolve_name(f"polyvec.read.{TEXT_READERS[form]}")(path)
    if form == "image":
        from polyvec.read.pictures import read_animation, read_pictures

        return read_animation(path) if moving else read_pictures(path, side)
    if modality == "sound":
        from polyvec.read.sound import read_sound

        return read_sound(path)
    from polyvec.read.video import read_frames, read_motion

    return read_motion(path, side) if moving else read_frames(path)


def read_inside(path: Path) -> Iterator[Item]:
    """The text of mail or an archive, for those who take a file as one input."""
    from polyvec.read.contents import Contents

    yield from (contents := Contents(path, only_text=True))
    for member, error in contents.problems.items():
        raise UnreadableFile(path, ": ".join(filter(None, (member, error.cause))))
