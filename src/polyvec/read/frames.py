"""Choosing the frames of a video or animation that are worth encoding."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
from PIL import Image

from polyvec.read.item import Item

Frame = TypeVar("Frame")

THUMBNAIL = (96, 54)
NOISE = 10  # of 255: no part of a repeated picture's thumbnail differs by more, whatever the codec did
REMEMBERED = 200  # pictures


def each_second(frames: Iterable[tuple[float, Frame]]) -> Iterator[tuple[float, Frame]]:
    """The first frame of each second, by timestamp, so that a variable frame rate does no harm."""
    last = None
    for seconds, frame in frames:
        if (second := int(seconds + 1e-4)) != last:
            last = second
            yield seconds, frame


def distinct(frames: Iterable[tuple[float, Image.Image]]) -> Iterator[Item]:
    """Give each picture once, with the time for which it first stays on screen."""
    seen: deque[np.ndarray] = deque(maxlen=REMEMBERED)
    showing: Item | None = None
    try:
        for seconds, picture in frames:
            thumbnail = np.asarray(picture.resize(THUMBNAIL, Image.Resampling.BOX), np.int16)
            same = (age for age, earlier in enumerate(seen) if np.abs(earlier - thumbnail).max() <= NOISE)
            age = next(same, None)
            if showing:
                showing.end_seconds = int(seconds + 1e-4) + 1.0 if age == 0 else seconds
                if age != 0:
                    finished, showing = showing, None
                    yield finished
            if age is None:
                seen.appendleft(thumbnail)
                showing = Item(
                    "picture", picture, start_seconds=seconds, end_seconds=int(seconds + 1e-4) + 1.0
                )
    except Exception:
        if showing:  # the last picture before the damage still counts
            yield showing
        raise
    if showing:
        yield showing
