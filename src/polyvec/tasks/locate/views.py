"""What a detector learns from: whole pictures and tiles at the network's size, with their objects."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from polyvec.nets.backbone import as_tensor
from polyvec.read.coco import Annotated, mask_of
from polyvec.read.scenes import shrunk
from polyvec.tasks.locate.found import whole_pixels
from polyvec.tasks.locate.tiles import windows_of

SMALL, COMFORTABLE = 12, 24  # pixels along an object, as the network sees it
LEAST_SHOWN = 0.4  # of an object's box, for a tile that cuts it to count it
EMPTY_TILES = 2  # of a picture


class View(NamedTuple):
    pixels: np.ndarray
    boxes: np.ndarray  # (objects, 4)
    labels: np.ndarray
    masks: list[np.ndarray]  # each within the whole pixels around its box

    def tensors(self, is_mirrored: bool, device: Any) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """As torchvision takes them."""
        (height, width), boxes = self.pixels.shape[:2], self.boxes
        masks = np.zeros((len(self.masks), height, width), np.uint8)
        for whole, own, box in zip(masks, self.masks, boxes, strict=False):
            left, top, right, bottom = whole_pixels(box, (width, height))
            whole[top:bottom, left:right] = own
        if is_mirrored:
            boxes, masks = boxes[:, [2, 1, 0, 3]], masks[..., ::-1]
            boxes[:, ::2] = width - boxes[:, ::2]
        target = {"boxes": boxes, "labels": self.labels, "masks": masks}
        pixels = as_tensor(self.pixels[:, ::-1] if is_mirrored else self.pixels, device)
        return pixels, {name: torch.from_numpy(own.copy()).to(device) for name, own in target.items()}


def suited_tile(pictures: Sequence[Annotated], size: int) -> int | None:
    """If a quarter of the objects would shrink to specks, the side of a tile that shows them."""
    sides, scales = [], []
    for own in pictures:
        scale = min(1, size / max(own.size or own.picture().size))
        sides += (found := [np.sqrt(one["bbox"][2] * one["bbox"][3]) for one in own.annotations])
        scales += [scale] * len(found)
    if not sides or np.median(scales) > 0.6 or np.quantile(np.multiply(sides, scales), 0.25) >= SMALL:
        return None
    return round(size * max(1, np.quantile(sides, 0.25) / COMFORTABLE))


def views_of(
    own: Annotated, numbers: Mapping[Any, int], size: int, tile: int | None, has_masks: bool
) -> Iterator[View]:
    """Crowds are left out, as is usual. `numbers` has the categories' numbers, from 1."""
    picture, objects = own.picture(), [one for one in own.annotations if not one.get("iscrowd")]
    boxes = np.array([one["bbox"] for one in objects], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    boxes = boxes.clip(0, picture.size * 2)
    around = [whole_pixels(box, picture.size) for box in boxes]
    masks = [
        Image.fromarray(mask_of(one, picture.size, box) * np.uint8(255))
        for one, box in zip(objects, around, strict=True)
        if has_masks
    ]
    labels, empty = np.array([numbers[one["category_id"]] for one in objects], np.int64), 0
    windows = windows_of(picture.size, tile)
    for window in [windows[0], *np.random.default_rng(0).permutation(windows[1:]).tolist()]:
        cut, corner = boxes.clip(window[:2] * 2, window[2:] * 2), np.array(window[:2] * 2)
        scale = min(1, size / max(window[2] - window[0], window[3] - window[1]))
        sides = cut[:, 2:] - cut[:, :2]
        is_shown = sides.prod(1) >= LEAST_SHOWN * (boxes[:, 2:] - boxes[:, :2]).prod(1)
        kept = (is_shown & (scale * sides.min(1) >= 1)).nonzero()[0]
        if not len(kept) and (empty := empty + 1) > EMPTY_TILES:
            continue
        shown, scaled = shrunk(picture.crop(window), size), ((cut[kept] - corner) * scale).astype(np.float32)
        small = []
        for place, box in zip(kept, scaled, strict=True) if has_masks else ():
            left, top, right, bottom = edges = whole_pixels(box, shown.size)
            source = np.array(edges) / scale + corner - around[place][:2] * 2
            small.append(
                np.asarray(
                    masks[place].transform(
                        (right - left, bottom - top),
                        Image.Transform.EXTENT,
                        source.tolist(),
                        Image.Resampling.BILINEAR,
                    )
                )
                > 127
            )
        yield View(np.asarray(shown), scaled, labels[kept], small)
