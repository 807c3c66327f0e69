"""When a file says that it was made. The file system's times are not asked: copying changes them."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from polyvec.read.documents import local_name
from polyvec.read.formats import format_of
from polyvec.read.packages import package_of
from polyvec.read.zipped import unzipped

WRITTEN = re.compile(r"(?:D:)?(\d{4})(?:[-:]?(\d\d)(?:[-:]?(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)?)?)?)?")
UNSET = ("0001", "1601", "1904-01-01", "1970-01-01", "0101")  # what programs write for no date
EXIF, TAKEN, DIGITIZED, CHANGED = 0x8769, 0x9003, 0x9004, 0x0132


def date_of(path: Path) -> str | None:
    """In ISO's form, as the file has it, without its time zone."""
    with suppress(Exception):  # whatever is wrong with the file, its reader will say
        return next((date for own in written_dates(path) if (date := stamp_as_iso(own))), None)
    return None


def written_dates(path: Path) -> list[str | None]:
    if (form := format_of(path)) == "image":
        from polyvec.read.pictures import opened

        with opened(path) as picture:
            # For a PNG whose EXIF does not come first, getexif would decode all of it.
            exif = picture.getexif() if picture.format != "PNG" or "exif" in picture.info else None
            return [*map(exif.get_ifd(EXIF).get, (TAKEN, DIGITIZED)), exif.get(CHANGED)] if exif else []
    if form in ("audio", "video"):
        from polyvec.read import media

        with media.opened(path) as container:
            told = {name.lower(): own for name, own in container.metadata.items()}
        return list(map(told.get, ("com.apple.quicktime.creationdate", "creation_time", "date")))
    if form == "pdf":
        from polyvec.read import pdf

        with pdf.opened(path) as document, pdf.lock:
            return list(map(document.get_metadata_value, ("CreationDate", "ModDate")))
    if form not in ("docx", "pptx", "odt", "epub", "workbook"):
        return []
    with unzipped(path) as archive:
        part = "meta.xml" if "meta.xml" in archive.NameToInfo else "docProps/core.xml"
        root = package_of(archive)[1] if form == "epub" else archive.xml(part)
    found = {local_name(own): own.text for own in root.iter()}
    return list(map(found.get, ("created", "creation-date", "date", "modified")))


def stamp_as_iso(written: str | None) -> str | None:
    if not (found := WRITTEN.match(str(written or "").strip())):
        return None
    parts = [int(own) for own in found.groups() if own]
    with suppress(ValueError):
        whole = datetime(*parts, *[1] * (3 - len(parts))).isoformat()  # type: ignore[arg-type]
        return None if whole.startswith(UNSET) else whole[: {1: 4, 2: 7, 3: 10}.get(len(parts))]
    return None
