"""Pictures for people to look at: boxes, masks, captions and sheets."""

import colorsys
import math
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from polyvec.core.errors import UsageError
from polyvec.core.saving import replacing

FORMS = (".png", ".jpg", ".jpeg", ".webp")
SOFTWARE, MAKER = 0x0131, "polyvec"  # the EXIF tag by which a later run knows that it may replace a file
SMALLEST, LARGEST = 512, 1600  # pixels along a picture that is drawn on
Colour = tuple[int, int, int]


@cache
def font(size: int) -> Any:
    """Matplotlib's, which has far more letters than Pillow's own."""
    home = Path(getattr(find_spec("matplotlib"), "origin", "")).parent
    return ImageFont.truetype(home / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def colour_of(number: int) -> Colour:
    """Hues a golden angle apart, so that neighbouring numbers differ."""
    red, green, blue = (round(255 * own) for own in colorsys.hsv_to_rgb(number * 0.381966 % 1, 0.75, 1))
    return red, green, blue


def canvas(picture: Image.Image, largest: int = LARGEST) -> tuple[Image.Image, float]:
    """A copy at a size that suits a screen, and its scale."""
    scale = min(max(max(picture.size), SMALLEST), largest) / max(picture.size)
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=3), scale


def tint(picture: Image.Image, mask: np.ndarray, box: Sequence[float], colour: Colour) -> None:
    """Colour the mask's pixels, stretched over the box."""
    left, top, right, bottom = map(round, box)
    shade = Image.fromarray(mask.astype(np.uint8) * 130).resize(
        (max(1, right - left), max(1, bottom - top)), Image.Resampling.BILINEAR
    )
    picture.paste(colour, (left, top), shade)


def tag(picture: Image.Image, text: str, left: float, bottom: float, colour: Colour) -> None:
    draw, own = ImageDraw.Draw(picture), font(max(12, max(picture.size) // 60))
    text = " ".join(text.split())
    width, height = draw.textlength(text, own) + 6, own.size * 1.3
    left, top = max(0, min(left, picture.width - width)), max(0, bottom - height)
    draw.rectangle((left, top, left + width, top + height), colour)
    draw.text((left + 3, top), text, "black", own)


def outline(picture: Image.Image, box: Sequence[float], colour: Colour) -> None:
    ImageDraw.Draw(picture).rectangle(tuple(box), outline=colour, width=max(2, max(picture.size) // 400))


def captioned(picture: Image.Image, lines: Iterable[str], size: int = 18) -> Image.Image:
    """With the text under it."""
    width = max(picture.width, 8 * size)
    text = "\n".join(
        own for line in lines for own in textwrap.wrap(line, int((width - size) / (0.56 * size)))
    )
    result = Image.new("RGB", (width, picture.height + (text.count("\n") + 1) * (size + 5) + size), "white")
    result.paste(picture, ((width - picture.width) // 2, 0))
    ImageDraw.Draw(result).multiline_text(
        (size // 2, picture.height + size // 2), text, "black", font(size), spacing=5
    )
    return result


def sheet(pictures: Sequence[Image.Image], columns: int | None = None, gap: int = 2) -> Image.Image:
    columns = min(len(pictures), columns or math.ceil(math.sqrt(len(pictures))))
    width, height = (max(own.size[axis] for own in pictures) + gap for axis in (0, 1))
    result = Image.new(
        "RGB", (columns * width - gap, math.ceil(len(pictures) / columns) * height - gap), "white"
    )
    for place, own in enumerate(pictures):
        result.paste(own, (place % columns * width, place // columns * height))
    return result


def check_form(path: Path) -> None:
    if path.suffix.lower() not in FORMS:
        raise UsageError(f"A picture's name must end in one of {', '.join(FORMS)}, unlike {path.name}.")


def save_picture(picture: Image.Image, path: Path) -> None:
    check_form(path)
    (exif := Image.Exif())[SOFTWARE] = MAKER
    with replacing(path) as scratch:
        picture.save(scratch, quality=92, compress_level=1, exif=exif)
