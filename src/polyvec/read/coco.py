"""COCO's annotation files: pictures with their objects or captions."""

import json
import math
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.errors import MalformedLine, PolyvecError, UnreadableFile, UsageError
from polyvec.core.progress import notice
from polyvec.read.annotated.files import files_of
from polyvec.read.blame import reading
from polyvec.read.collection import checked
from polyvec.read.formats import suffix_of
from polyvec.read.scenes import picture_of
from polyvec.read.text import read_text
from polyvec.read.walk import walk


@dataclass
class Annotated:
    """A picture and its annotations, as the file has them."""

    id: Any
    path: Path
    size: tuple[int, int] | None
    annotations: list[dict[str, Any]] = field(default_factory=list)

    def picture(self) -> Image.Image:
        picture = picture_of(self.path)
        if self.size and picture.size != self.size:
            raise PolyvecError(
                f"{self.path} shows at {picture.width} by {picture.height} pixels, and was annotated at "
                f"{self.size[0]} by {self.size[1]}. It was resized, or annotated without its EXIF rotation."
            )
        return picture


@dataclass
class Coco:
    path: Path
    pictures: list[Annotated]
    categories: dict[Any, str]

    @cached_property
    def unmasked(self) -> list[dict[str, Any]]:
        return [one for own in self.pictures for one in own.annotations if not one.get("segmentation")]

    @cached_property
    def has_masks(self) -> bool:
        if 0 < len(self.unmasked) < sum(len(own.annotations) for own in self.pictures):
            notice(f"Using only boxes: in {self.path}, annotation {self.unmasked[0].get('id')} has no mask.")
        return not self.unmasked


def is_coco(data: Any) -> bool:
    return isinstance(data, os.PathLike) and suffix_of(Path(data)) == ".json"


def read_coco(data: Any, split: str, wanted: str | None = "bbox") -> Coco | None:
    """A file, or a folder's one of the split whose annotations have `wanted`. Only dev may give None."""
    if not isinstance(data, os.PathLike):
        raise UsageError("Give a pathlib.Path to annotations in COCO's format.")
    paths = [own for own in files_of(data, split, (".json",)) if not checked(data).is_dir() or is_coco(own)]
    found = {path: told for path in paths if has(told := json_in(path), wanted) or not checked(data).is_dir()}
    if len(found) != 1:
        if split == "dev" and not found:
            return None
        names = f"several: {', '.join(path.name for path in found)}" if found else "none"
        raise PolyvecError(f"Give one file of COCO annotations; {data} has {names}.")
    [(path, told)] = found.items()
    with reading(path):
        if not has(told, wanted):
            raise UsageError(
                "it is not in COCO's format, with images"
                + f" and a {wanted} in each annotation" * bool(wanted)
            )
        return checked_coco(path, told, wanted)


def json_in(path: Path) -> Any:
    with reading(path):
        try:
            return json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise MalformedLine(error.lineno, f"is not JSON ({error.msg})") from None


def has(told: Any, wanted: str | None) -> bool:
    """With nothing `wanted`, the pictures are enough."""
    if not isinstance(told, dict) or not isinstance(told.get("images"), list):
        return False
    listed = told.get("annotations")
    return not wanted or (
        isinstance(listed, list) and any(isinstance(own, dict) and wanted in own for own in listed)
    )


def checked_coco(path: Path, told: dict[str, Any], wanted: str | None) -> Coco:
    told = told if wanted else told | {"annotations": []}
    needs = {"images": ("id", "file_name"), "categories": ("id", "name"), "annotations": ("image_id", wanted)}
    for part, names in needs.items():
        for number, own in enumerate(told.get(part) or (), 1):
            if lacking := [name for name in names if own.get(name) is None]:
                raise UsageError(f"entry {number} of its {part} has no {lacking[0]}")
    finder, pictures = Finder(path), dict[str, Annotated]()
    for own in told["images"]:
        size = (int(own["width"]), int(own["height"])) if own.get("width") and own.get("height") else None
        if (
            pictures.setdefault(str(own["id"]), new := Annotated(own["id"], finder(own["file_name"]), size))
            is not new
        ):
            raise UsageError(f"two of its images have the id {own['id']}")
    categories = {own["id"]: str(own["name"]) for own in told.get("categories") or ()}
    for number, own in enumerate(told["annotations"], 1):
        name = f"annotation {own.get('id', number)}"
        if str(own["image_id"]) not in pictures:
            raise UsageError(f"{name} is of the image {own['image_id']}, which it does not list")
        if wanted == "bbox":
            if own.get("category_id") not in categories:
                raise UsageError(
                    f"{name} has the category {own.get('category_id')!r}, which it does not list"
                )
            own["bbox"] = checked_box(own["bbox"], pictures[str(own["image_id"])].size, name)
        pictures[str(own["image_id"])].annotations.append(own)
    if wanted == "bbox" and all(max(own["bbox"]) <= 1 for own in told["annotations"]):
        raise UsageError("its boxes are shares of the picture; COCO's are in pixels")
    return Coco(path, list(pictures.values()), categories)


def checked_box(box: Any, size: tuple[int, int] | None, name: str) -> list[float]:
    try:
        left, top, width, height = numbers = list(map(float, box))
    except (TypeError, ValueError):
        numbers = [math.nan]
    if not math.isfinite(sum(numbers)) or min(width, height) < 0:
        raise UsageError(f"{name} has the box {box!r:.60}, not [left, top, width, height]")
    if size and (left + width > 1.2 * size[0] or top + height > 1.2 * size[1]):
        raise UsageError(f"{name} has a box far outside its picture; a box is [left, top, width, height]")
    return numbers


class Finder:
    """Finds pictures from the annotations' folder, or by their names anywhere under it or its parent."""

    def __init__(self, annotations: Path) -> None:
        folder = annotations.absolute().parent
        self._beside, self._top = (
            annotations.parent,
            folder.parent if folder.name.lower() == "annotations" else folder,
        )
        self._stem = annotations.stem.lower()

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in map(Path, sorted(walk(str(self._top)).files)):
            found[path.name.casefold()].append(path)
        return found

    def __call__(self, written: str) -> Path:
        name = str(written).replace("\\", "/")
        if near := [
            path for folder in ("", "images") if os.path.isfile(path := self._beside / folder / name)
        ]:
            return near[0]
        found = self._by_name.get(name.rpartition("/")[2].casefold(), [])
        fitting = [own for own in found if own.as_posix().endswith(f"/{name}") and "/" in name]
        found = fitting or [own for own in found if own.parent.name.lower() in self._stem] or found
        if len(found) > 1:
            raise UnreadableFile(self._top / name, "several files have that name")
        return found[0] if found else self._beside / name  # reading it will say that it is missing


def mask_of(annotation: dict[str, Any], size: tuple[int, int], box: tuple[int, int, int, int]) -> np.ndarray:
    """The object's mask within `box` (left, top, right, bottom), of a picture of this size."""
    from pycocotools import mask as codec

    (left, top, right, bottom), shape = box, annotation["segmentation"]
    try:
        if isinstance(shape, dict):
            if list(shape["size"]) != [size[1], size[0]]:
                raise ValueError("its size is not the picture's")
            runs = codec.frPyObjects(shape, *shape["size"]) if isinstance(shape["counts"], list) else shape
            return codec.decode(runs)[top:bottom, left:right] > 0
        outlines = [
            (np.reshape(own, (-1, 2)) - (left, top)).clip(-1e5, 1e5).ravel().tolist()
            for own in shape
            if len(own) >= 6
        ]
        if not outlines:
            return np.zeros((bottom - top, right - left), bool)
        return codec.decode(codec.merge(codec.frPyObjects(outlines, bottom - top, right - left))) > 0
    except (TypeError, ValueError, KeyError) as error:
        raise PolyvecError(
            f"The mask of annotation {annotation.get('id')} cannot be read ({error})."
        ) from error
