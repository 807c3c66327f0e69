"""The work behind `polyvec filter`: from picture files, through a filter, to picture files or arrays."""

import math
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from polyvec.core.compute import usable_cores
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.output_checks import check_not_input, output_check
from polyvec.core.parallel import chain_reads
from polyvec.core.progress import Progress, notice
from polyvec.core.saving import replacing, write_npy
from polyvec.read.apart import once_apart
from polyvec.read.collection import checked
from polyvec.read.files import modalities_in
from polyvec.read.formats import kind_of
from polyvec.read.pictures import opened
from polyvec.read.walk import walk
from polyvec.vision.convolution import sobel, sobel_orientation
from polyvec.vision.flow import draw_flow
from polyvec.vision.pixels import as_pixels, grey, like

Step: TypeAlias = Callable[[np.ndarray], np.ndarray]

MANY_NUMBERS = 2**23
FORMS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".npy")


@dataclass
class Filtered:
    pictures: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path to cause


def filter_files(
    source: Path, output: Path, apply: Step, draw: Step | None, progress: Progress, *others: Path
) -> Filtered:
    """A .npy gets the numbers from `apply`, and a picture gets them through `draw`, if there is one."""
    source = checked(source)
    check_not_input(output, (source, *others))
    large = threading.Lock()  # a filter may need a gigabyte for one photo, and then uses every core anyway

    def result_for(path: Path, exact: bool) -> np.ndarray:
        pixels = read_pixels(path)
        with large if pixels.size > MANY_NUMBERS else nullcontext():
            result = apply(pixels)
            if exact or draw:
                return draw(result) if draw and not exact else result
            return result if result.dtype.kind != "f" else like(result, pixels)

    if not source.is_dir():
        if output.suffix.lower() not in FORMS:
            raise UsageError(f"The output's name must end in one of {', '.join(FORMS)}.")
        write(output, result_for(source, output.suffix.lower() == ".npy"))
        return Filtered(1)
    if output.is_file() or output.suffix.lower() in FORMS or output.resolve() in source.resolve().parents:
        raise UsageError(
            f"For a folder of pictures, name an output folder that does not hold it; not {output}."
        )
    listing = walk(str(source))
    # A link from elsewhere into the output folder is still an input.
    paths = [
        own
        for own in map(Path, sorted(listing.files))
        if not own.parent.resolve().is_relative_to(output.resolve())
    ]
    targets, check = (
        {path: output / f"{path.relative_to(source)}.png" for path in paths},
        output_check([*paths, *others]),
    )
    for target in targets.values():
        check(target)
    done = Filtered(skipped=dict(listing.closed))

    def one(path: Path) -> list[tuple[Path, str | None]]:
        try:
            result = result_for(path, exact=False)
        except (UnreadableFile, UsageError) as error:
            return [(path, getattr(error, "cause", str(error).rstrip(".")))]
        write(targets[path], result)
        return [(path, None)]

    for number, (path, cause) in enumerate(chain_reads(paths, one, in_pool=bool, threads=usable_cores()), 1):
        done.pictures += cause is None
        done.skipped |= {str(path): cause} if cause else {}
        progress(number, len(paths))
    if not done.pictures:
        first = next((f" The first, {path}: {cause}." for path, cause in done.skipped.items()), "")
        raise PolyvecError(f"No picture in {source} could be filtered.{first}")
    return done


def read_pixels(path: Path) -> np.ndarray:
    """RGB as a viewer shows it, or one channel if that is all grey. Deep grey keeps its numbers."""
    modalities_in(path)
    if kind_of(path) != "image":
        raise UnreadableFile(path, f"it is {kind_of(path)}, not a picture")
    return once_apart(path, decoded_pixels)


def decoded_pixels(path: Path) -> np.ndarray:
    with opened(path) as picture:
        if getattr(picture, "is_animated", False) and picture.format != "MPO":
            notice(f"{path} has several pages or frames; filtering one.")
        if picture.has_transparency_data and any(picture.convert("RGBA").getchannel("A").histogram()[:255]):
            notice(f"{path} has transparent parts, which become white.")
        pixels = as_pixels(picture)
    if pixels.ndim == 3 and all(
        (part[..., 1:] == part[..., :1]).all() for part in (pixels[::16, ::16], pixels)
    ):
        return np.ascontiguousarray(pixels[..., 0])
    return pixels


def write(path: Path, pixels: np.ndarray) -> None:
    form = path.suffix.lower()
    if form == ".npy":
        return write_npy(path, pixels.shape, np.array_split(pixels, 16), pixels.dtype.str)
    with replacing(path) as scratch, scratch.open("wb") as file:
        if pixels.dtype != np.uint8 and "tif" not in form and (form, pixels.dtype) != (".png", np.uint16):
            notice(f"Stretched {path} to 8 bits; a .tif keeps the numbers.")
            pixels = stretched(pixels.astype(np.float32))
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
        is_written, content = cv2.imencode(path.suffix, pixels)  # its PNG is many times faster than Pillow's
        if not is_written:
            raise PolyvecError(f"A {path.suffix} file cannot hold this picture. Write a .png.")
        file.write(content.data)


def stretched(values: np.ndarray) -> np.ndarray:
    """The largest size is white. With negative values, zero is mid-grey."""
    factor = 255 / float(max(values.max(), -values.min()) or 1)
    scaled = values * factor if values.min() >= 0 else values * (factor / 2) + 127.5
    return np.rint(scaled).astype(np.uint8)


def edges(pixels: np.ndarray, with_orientation: bool) -> np.ndarray:
    brightness = grey(pixels)
    return (
        np.dstack([sobel(brightness), sobel_orientation(brightness)])
        if with_orientation
        else sobel(brightness)
    )


def draw_edges(found: np.ndarray) -> np.ndarray:
    if found.ndim == 2:
        return stretched(found)
    strength, angle = found[..., 0], found[..., 1]
    arrows = np.dstack([strength * np.cos(angle), strength * np.sin(angle)])
    return draw_flow(arrows, float(np.quantile(strength, 0.98)))


def sheet(bank: np.ndarray) -> np.ndarray:
    """A row for each frequency and a column for each orientation, about the size of one picture in all."""
    shrink = max(1, math.floor(min(max(bank.shape[:2]), max(bank.shape[2:]) / 512)))
    tiles = [[np.asarray(Image.fromarray(np.abs(one)).reduce(shrink)) for one in row] for row in bank]
    return np.vstack([stretched(np.hstack(row)) for row in tiles])


def read_kernel(text: str) -> np.ndarray:
    """Rows between semicolons, and numbers or fractions between spaces or commas."""
    from fractions import Fraction

    try:
        rows = [row.replace(",", " ").split() for row in text.split(";") if row.strip()]
        return np.array([[float(Fraction(number)) for number in row] for row in rows]).reshape(len(rows), -1)
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        raise UsageError(
            f'The kernel {text!r} is not rows of equal length, as in "0 -1 0; -1 5 -1; 0 -1 0".'
        ) from error
