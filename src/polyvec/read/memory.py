"""Pictures and arrays that a program already holds, as items."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.errors import UsageError
from polyvec.read.frames import MOTION_RATE, clips
from polyvec.read.item import Item
from polyvec.read.pictures import as_shown


def items_in_memory(source: Any, moving: bool = False) -> Iterable[Item]:
    if moving:
        if not isinstance(source, list | tuple) and np.ndim(source) != 4:
            raise UsageError(
                "Motion needs a video's Path, a list of frames, or (frames, height, width, channels)."
            )
        frames = [
            item.content for frame in source for item in items_in_memory(frame) if item.modality == "picture"
        ]
        if len(frames) < max(2, len(source)):
            raise UsageError("Motion needs at least two frames, each of them a picture.")
        return clips((number / MOTION_RATE, frame) for number, frame in enumerate(frames))
    if isinstance(source, Image.Image):
        return [Item("picture", as_shown(source))]
    if not isinstance(source, np.ndarray):
        raise UsageError(f"An input is a string, a Path, a PIL picture or an array, not {source!r:.60}.")
    if not source.size or source.dtype.kind not in "buif" or not np.isfinite(source).all():
        raise UsageError("An array to encode must hold finite numbers, and at least one.")
    if source.ndim == 1:
        from polyvec.read.sound import windows

        full_scale = 2.0 ** (8 * source.itemsize - 1) if source.dtype.kind in "iu" else 1
        return windows([(source / full_scale - (source.dtype.kind == "u")).astype(np.float32)])
    if source.ndim > 3 or source.ndim == 0 or (source.ndim == 3 and source.shape[2] not in (1, 3, 4)):
        raise UsageError(f"A picture is (height, width) or (height, width, 1, 3 or 4), not {source.shape}.")
    white = 65535 if source.dtype == np.uint16 else 1 if source.dtype.kind in "bf" else 255
    if source.min() < -0.01 * white or source.max() > 1.01 * white:
        raise UsageError(
            f"A {source.dtype} picture runs from 0 to {white}, not {source.min()} to {source.max()}."
        )
    pixels = (
        source if source.dtype == np.uint8 else np.rint(source * (255 / white)).clip(0, 255).astype(np.uint8)
    )
    return [
        Item("picture", as_shown(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)))
    ]
