"""Pictures with a class for each pixel: from two folders, a table, COCO's outlines or arrays."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.read.apart import once_apart
from polyvec.read.blame import reading
from polyvec.read.coco import Annotated, Coco, is_coco, mask_of, read_coco
from polyvec.read.collection import checked, report_skipped
from polyvec.read.columns import Columns
from polyvec.read.formats import kind_of
from polyvec.read.inputs import only_table
from polyvec.read.pictures import as_stored
from polyvec.read.rows import as_text, find, require
from polyvec.read.scenes import picture_of
from polyvec.read.splits import by_split, chosen_split, validation_rows
from polyvec.read.walk import walk

COLOUR = 1 << 24  # added to a colour's 24 bits, to tell it from a number
MASK_WORDS = r"masks?|labels?|annotations?|gt|seg|segmentation(class)?"
PICTURE_WORDS = r"images?|imgs?|pictures?|photos?|jpegimages"
MOST_SHADES = 4  # with more, a mask that is nearly all black and white has soft edges


@dataclass
class Masked:
    """`read(n)` gives a picture and its mask, which holds numbers or colours."""

    count: int
    read: Callable[[int], tuple[Image.Image, np.ndarray]]
    names: list[str] = field(default_factory=list)  # of 0, 1 and so on, if the data has any


def masked_from(X: Any, y: Any, split: str, classes: Sequence[str] = ()) -> Masked:
    """Of COCO's categories, `classes` get the numbers from 1, and the others are background.

    Where there is no "dev" split, it has no pictures.
    """
    if isinstance(X, os.PathLike):
        found = in_folder(path, split) if (path := checked(X)).is_dir() else None
        if is_coco(X) or (path.is_dir() and found is None):
            return from_coco(read_coco(X, split), classes)
        pairs = found if found is not None else list(in_table(path, split))
    elif split == "dev":
        pairs = []
    elif y is None or len(pictures := list(checked(X))) != len(masks := list(checked(y))) or not masks:
        raise UsageError("Give a pathlib.Path, or a list of pictures and as many masks.")
    else:
        pairs = list(zip(pictures, masks, strict=True))
    palette: dict[int, Any] = {}

    def read(place: int) -> tuple[Image.Image, np.ndarray]:
        source, own = pairs[place]
        picture, mask = picture_of(source), values_of(own, palette)
        if abs(mask.shape[1] * picture.height - mask.shape[0] * picture.width) > 2 * max(
            *picture.size, *mask.shape
        ):
            name = source if isinstance(source, os.PathLike) else f"Picture {place + 1}"
            raise PolyvecError(
                f"{name} shows at {picture.width} by {picture.height} pixels, and its mask has "
                f"{mask.shape[1]} by {mask.shape[0]}."
            )
        return picture, mask

    return Masked(len(pairs), read)


def from_coco(coco: Coco | None, classes: Sequence[str]) -> Masked:
    if not coco:
        return Masked(0, [].__getitem__)
    if coco.unmasked:
        raise PolyvecError(
            f"A segmenter needs masks, and annotation {coco.unmasked[0].get('id')} of {coco.path} has none."
        )
    present = {one["category_id"] for own in coco.pictures for one in own.annotations}
    names = list(dict.fromkeys(name for id, name in coco.categories.items() if id in present))
    if classes and not {own.casefold() for own in classes} & {own.casefold() for own in names}:
        raise UsageError(f"{coco.path} has no {' or '.join(classes[:5])}, only {', '.join(names[:10])}.")
    names = list(classes or names)
    numbers = {name.casefold(): number for number, name in enumerate(names, 1)}

    def drawn(own: Annotated) -> tuple[Image.Image, np.ndarray]:
        picture = own.picture()
        mask = np.zeros(picture.size[::-1], np.int32)
        for one in sorted(own.annotations, key=lambda one: -one["bbox"][2] * one["bbox"][3]):  # small on top
            if number := numbers.get(coco.categories[one["category_id"]].casefold()):
                mask[mask_of(one, picture.size, (0, 0, *picture.size))] = number
        return picture, mask

    return Masked(len(coco.pictures), lambda place: drawn(coco.pictures[place]), ["background", *names])


def in_table(path: Path, split: str) -> Iterator[tuple[Path, Path]]:
    with reading(path):
        table = only_table(path, Columns(text_column=["mask", "image"]))
        if split == "dev":
            rows = validation_rows(table)
        else:
            rows = list(chosen_split(table, None, "all" if split == "any" else split).rows())
        name = "file" if find(table.columns, "image") is None else "image"
        picture, mask = require(table.columns, name), require(table.columns, "mask")
        yield from ((path.parent / as_text(row[picture]), path.parent / as_text(row[mask])) for row in rows)


def in_folder(folder: Path, split: str) -> list[tuple[Path, Path]] | None:
    """A mask lies in a folder such as masks, or ends in _mask, and is otherwise named as its picture.

    None if the folder has JSON files instead.
    """
    sides: tuple[dict[str, Path], dict[str, Path]] = {}, {}
    files = sorted(map(Path, walk(str(folder)).files))
    for path in (own for own in files if kind_of(own) == "image"):
        name = path.relative_to(folder).with_suffix("").as_posix().lower()
        key, is_mask = re.subn(rf"(?<![a-z])({MASK_WORDS})(?=/)|[-_.]({MASK_WORDS})$", "", name)
        key = re.sub(rf"(?<![a-z])({PICTURE_WORDS})(?=/)", "", key).replace("//", "/").strip("/")
        if sides[bool(is_mask)].setdefault(key, path) != path:
            raise PolyvecError(f"{path} and {sides[bool(is_mask)][key]} have one name; keep one of them.")
    if not (keys := [key for key in sides[0] if key in sides[1]]):
        if any(map(is_coco, files)):
            return None
        raise PolyvecError(f"{folder} needs the folders images and masks, with files of the same names.")
    report_skipped(
        {
            str(path): "it has no partner"
            for own in sides
            for key, path in own.items()
            if (key in sides[0]) != (key in sides[1]) and split != "dev"
        }
    )
    folders = [key.rpartition("/")[0] for key in keys]
    named = {name: [keys[at] for at in places] for name, places in by_split(folders).items()}
    if split == "any" or not named["train"]:
        named = {split: keys * (split != "dev"), "dev": []}
    if not (chosen := named[split] or named["dev"]) and split != "dev":
        raise PolyvecError(f"{folder} has no {split} folder.")
    return [(sides[0][key], sides[1][key]) for key in chosen]


def values_of(mask: Any, palette: dict[int, Any]) -> np.ndarray:
    """`palette` gathers the colours of indexed files, which must agree."""
    if isinstance(mask, os.PathLike):
        with reading(path := Path(mask)):
            return values_of(once_apart(path, as_stored), palette)
    if isinstance(mask, Image.Image) and mask.mode == "P":
        table = np.reshape(mask.getpalette() or [], (-1, 3)).tolist()
        colours = {number: table[number] for number, times in enumerate(mask.histogram()) if times}
        if any(len(set(own)) > 1 for own in table):
            if any(palette.setdefault(number, own) != own for number, own in colours.items()):
                raise UsageError("its palette is not that of the other masks; save them all as RGB")
            return np.asarray(mask).astype(np.int32)
        mask = mask.convert("L")
    values = np.asarray(mask)
    if values.ndim == 3 and values.shape[2] in (2, 4):  # drawn on a clear layer
        colours_, alpha = values[..., :-1], values[..., -1:]
        is_black = ~colours_.any(2, keepdims=True) & (alpha.min() <= 127)  # ink, unlike what is clear
        values = np.where(alpha > 127, np.where(is_black, 255, colours_), 0)
    if values.ndim == 3 and (values == values[..., :1]).all():
        values = values[..., 0]
    if values.ndim == 3 and values.shape[2] == 3:
        return COLOUR + values.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    if values.ndim != 2 or values.dtype.kind not in "buif" or (values % 1).any():
        raise UsageError("a mask has a whole number or a colour for each pixel")
    values = values.astype(np.int32) * (255 if getattr(mask, "mode", "") == "1" else 1)
    # JPEG and smooth brushes blur black and white; numbered classes leave 200 to 254 unused.
    is_soft = ((values > 200) & (values < 255)).any() and len(np.unique(values)) > MOST_SHADES
    is_soft = is_soft and (np.abs(values - 127.5) > 110).mean() > 0.8
    return np.where(values > 127, 255, 0).astype(np.int32) if is_soft else values
