"""Choosing the frames of a video or animation that are worth encoding."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from PIL import Image

from polyvec.read.item import Item

Frame = TypeVar("Frame")

MOTION_RATE = 10  # frames a second, for optical flow
THUMBNAIL = (96, 54)
NOISE = 10  # of 255: no part of a repeated picture's thumbnail differs by more, whatever the codec did
REMEMBERED = 200  # pictures


def second_of(seconds: float, rate: int = 1) -> int:
    return int(seconds * rate + 1e-4)


def each_second(
    frames: Iterable[tuple[float, float, Frame]], rate: int = 1
) -> Iterator[tuple[float, float, Frame]]:
    """Of frames with a start and end: the first in each `rate`-th of a second, and any that lasts one."""
    last = None
    for start, end, frame in frames:
        if (second := second_of(start, rate)) != last or (end - start) * rate >= 1:
            last = second
            yield start, end, frame


def clips(frames: Iterable[tuple[float, Image.Image]]) -> Iterator[Item]:
    """The frames of each second with their times, and the first of the next. A lone frame is a still clip."""
    held: list[tuple[float, Image.Image]] = []
    is_first = True
    for seconds, picture in chain(frames, [(math.inf, None)]):
        held += [(seconds, picture)] if picture else []
        is_due = len(held) > 1 and (not picture or second_of(seconds) != second_of(held[0][0]))
        if is_due or (held and is_first and not picture):
            yield Item(
                "picture", held, start_seconds=held[0][0], end_seconds=max(held[-1][0], held[0][0] + 0.01)
            )
            held, is_first = held[-1:], False


def distinct(frames: Iterable[tuple[float, Image.Image]]) -> Iterator[Item]:
    """Give each picture once, with the time for which it first stays on screen."""
    import numpy as np  # here, since a process that decodes only photos starts twice as fast without it

    seen: deque[np.ndarray] = deque(maxlen=REMEMBERED)
    showing: Item | None = None
    try:
        for seconds, picture in frames:
            thumbnail = np.asarray(picture.resize(THUMBNAIL, Image.Resampling.BOX), np.int16)
            same = (age for age, earlier in enumerate(seen) if np.abs(earlier - thumbnail).max() <= NOISE)
            age = next(same, None)
            if showing:
                showing.end_seconds = second_of(seconds) + 1.0 if age == 0 else seconds
                if age != 0:
                    finished, showing = showing, None
                    yield finished
            if age is None:
                seen.appendleft(thumbnail)
                showing = Item(
                    "picture", picture, start_seconds=seconds, end_seconds=second_of(seconds) + 1.0
                )
    except Exception:
        if showing:  # the last picture before the damage still counts
            yield showing
        raise
    if showing:
        yield showing
