"""What a place in a file looks like: a photo, a page or a frame."""

from pathlib import Path

from PIL import Image

from polyvec.core.errors import UnreadableFile
from polyvec.read.apart import once_apart
from polyvec.read.contents import member_at
from polyvec.read.formats import format_of
from polyvec.read.pdf import page_at
from polyvec.read.pictures import read_pictures
from polyvec.read.video import frame_at


def preview(
    path: Path, member: str | None, page: int | None, seconds: float | None, side: int
) -> Image.Image:
    """No longer than `side`."""
    return once_apart(path, drawn, member, page, seconds or 0, side)


def drawn(path: Path, member: str | None, page: int | None, seconds: float, side: int) -> Image.Image:
    source, picture = member_at(path, member), None
    if (form := format_of(source)) == "pdf":
        picture = page_at(source, page or 1, side)
    elif form == "video":
        picture = frame_at(source, seconds)
    elif form == "image":
        for item in read_pictures(source, side // 2):
            picture = item.content
            if (item.page or 1) >= (page or 1) and (item.start_seconds or 0) >= seconds:
                break
    if picture is None:
        raise UnreadableFile(path, "it has no picture")
    picture.thumbnail((side, side))
    return picture
