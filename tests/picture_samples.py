"""Scenes of red discs and blue squares, with their boxes, masks and captions."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

COLOURS = {"disc": (220, 40, 40), "square": (40, 60, 220)}
CATEGORIES = [{"id": 7, "name": "disc"}, {"id": 3, "name": "square"}, {"id": 9, "name": "unused"}]


def scene(random, size=(64, 48), kinds=("disc", "square")):
    """A picture, its mask of 0, 1 and 2, and each object's kind, box and outline. They lie side by side."""
    picture = Image.fromarray(random.integers(150, 200, (*size[::-1], 3), np.uint8))
    mask, objects, room = Image.new("L", size), [], size[0] // len(kinds)
    for place, kind in enumerate(random.permutation(kinds).tolist()):
        side = int(random.integers(16, 26))
        left, top = place * room + int(random.integers(room - side)), int(random.integers(size[1] - side))
        angles = np.arange(24) * np.pi / 12
        unit = (
            np.c_[np.cos(angles), np.sin(angles)] / 2 + 0.5
            if kind == "disc"
            else np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        )
        outline = unit * side + (left, top)
        for canvas, fill in ((picture, COLOURS[kind]), (mask, 1 + (kind == "square"))):
            ImageDraw.Draw(canvas).polygon((unit * (side - 1) + (left, top)).ravel().tolist(), fill)
        objects.append((kind, [left, top, side, side], outline.ravel().tolist()))
    return picture, mask, objects


def write_scenes(folder, count, seed=0, masks=True, **options):
    """As images/ and masks/, and as instances.json."""
    random, told = np.random.default_rng(seed), {"images": [], "annotations": [], "categories": CATEGORIES}
    for name in ("images", "masks"):
        (Path(folder) / name).mkdir(parents=True)
    for number in range(count):
        picture, mask, objects = scene(random, **options)
        picture.save(f"{folder}/images/s{number}.png")
        mask.save(f"{folder}/masks/s{number}.png")
        told["images"].append(
            {
                "id": 100 + number,
                "file_name": f"s{number}.png",
                "width": picture.width,
                "height": picture.height,
            }
        )
        for kind, box, outline in objects:
            own = {
                "id": len(told["annotations"]) + 1,
                "image_id": 100 + number,
                "category_id": 7 if kind == "disc" else 3,
            }
            own |= {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            told["annotations"].append(own | ({"segmentation": [outline]} if masks else {}))
    (path := Path(folder) / "instances.json").write_text(json.dumps(told))
    return path


def save_turned(picture, path):
    """Stored on its side, as a phone does, with the tag that turns it upright."""
    (exif := Image.Exif())[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=98)
