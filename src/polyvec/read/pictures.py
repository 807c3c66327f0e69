"""Pictures as a viewer shows them: upright, in sRGB, on white."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pillow_heif
from PIL import Image, ImageCms, ImageOps, ImageSequence

from polyvec.core.errors import UnreadableFile
from polyvec.read.apart import once_apart, still_working
from polyvec.read.frames import MOTION_RATE, clips, distinct, each_second
from polyvec.read.item import Item

pillow_heif.register_heif_opener()

FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "HEIF", "AVIF", "BMP", "PPM"]
ANIMATED = {"GIF", "WEBP", "PNG", "AVIF"}
MOST_PIXELS = 500_000_000
HUGE = 50_000_000  # pixels; a larger picture is shrunk before it leaves its decoder
DRAFT_MARGIN = 3  # a JPEG is decoded small only down to this many times the model's size
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))

# Pillow's own limit warns at 89 megapixels, which phones exceed. It has no setting for one file.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    try:
        with path.open("rb") as file, Image.open(file, formats=FORMATS) as picture:
            yield within_limit(picture)
    except Image.DecompressionBombError:  # also Pillow's own, at twice the limit
        raise UnreadableFile(path, f"it has more than {MOST_PIXELS // 10**6} megapixels") from None


def within_limit(picture: Image.Image) -> Image.Image:
    if picture.width * picture.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    return picture


def read_pictures(path: Path, side: int | None = None) -> Iterator[Item]:
    """A photo, each page of a TIFF, or one frame a second of an animation.

    `side` is the size that the model looks at, which lets a large JPEG be decoded faster.
    """
    with opened(path) as picture:
        several = getattr(picture, "is_animated", False)
        if several and picture.format == "TIFF":
            for number, page in enumerate(ImageSequence.Iterator(picture), 1):
                yield Item("picture", as_shown(within_limit(page)), page=number)
        elif several and picture.format in ANIMATED:
            yield from distinct((at, as_shown(frame)) for at, _, frame in each_second(timed_frames(picture)))
        else:
            size = picture.size
            if side and picture.format in ("JPEG", "MPO"):
                picture.draft(None, (side * DRAFT_MARGIN, side * DRAFT_MARGIN))
            shown = as_shown(picture)
            if side and shown.width * shown.height > HUGE:
                shown = shown.reduce(max(1, min(shown.size) // (side * DRAFT_MARGIN)))
            in_full = partial(once_apart, path, whole_picture) if max(shown.size) < max(size) else None
            is_fax = (picture.format, picture.mode) == ("TIFF", "1")
            yield Item("picture", shown, is_scan=is_fax, in_full=in_full)


def whole_picture(path: Path) -> Image.Image:
    return next(read_pictures(path)).content


def as_stored(path: Path) -> Image.Image:
    """Upright, but with the file's own numbers and palette."""
    with opened(path) as picture:
        return ImageOps.exif_transpose(picture)


def read_animation(path: Path) -> Iterator[Item]:
    with opened(path) as picture:
        if not (getattr(picture, "is_animated", False) and picture.format in ANIMATED):
            raise UnreadableFile(path, "it is a still picture, and the model measures motion", passing=True)
        yield from clips(
            (at, as_shown(frame)) for at, _, frame in each_second(timed_frames(picture), MOTION_RATE)
        )


def timed_frames(animation: Image.Image) -> Iterator[tuple[float, float, Image.Image]]:
    end = 0.0  # in milliseconds, which add up exactly
    for frame in ImageSequence.Iterator(animation):
        frame.load()
        still_working()
        start, end = end, end + (frame.info.get("duration") or 100)  # as browsers play it
        yield start / 1000, end / 1000, frame


def as_shown(picture: Image.Image) -> Image.Image:
    """A new RGB picture."""
    picture = ImageOps.exif_transpose(picture)
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith(("I", "F")):
        picture = to_eight_bits(picture)
    alpha = None
    if picture.has_transparency_data:
        colours = "L" if picture.mode in ("L", "LA") else "RGB"
        picture = picture.convert("RGBA")
        picture, alpha = picture.convert(colours), picture.getchannel("A")
    if picture.mode not in ("RGB", "L", "CMYK"):
        picture = picture.convert("RGB")
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError, OSError):  # viewers, too, ignore a broken profile
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(source).startswith("sRGB"):
                picture = ImageCms.profileToProfile(picture, source, SRGB, outputMode="RGB") or picture
    if picture.mode != "RGB":
        picture = picture.convert("RGB")
    return Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha) if alpha else picture


def to_eight_bits(grey: Image.Image) -> Image.Image:
    """Scale 16-bit grey. Stretch what would come out black, as a 12-bit scan would, or has no fixed range."""
    import numpy as np

    stored = np.asarray(grey)
    values = np.nan_to_num(stored.astype(np.float32), posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if grey.mode == "F" and low >= 0 and high <= 1:
        low, high = 0, 1
    elif grey.mode != "F" and low >= 0 and (4096 <= high <= 65535 or low == high):
        low, high = 0, max(high, 65535)
    scaled = Image.fromarray(np.rint((values - low) * (255 / (high - low or 1))).astype(np.uint8))
    if "transparency" in grey.info:
        scaled.putalpha(Image.fromarray(stored != grey.info["transparency"]))
    return scaled
