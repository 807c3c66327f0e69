"""The sound of a file, as mono stretches of up to 30 s at 16 kHz."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from polyvec.core.arrays import SAMPLE_RATE, Wave
from polyvec.read.apart import apart
from polyvec.read.item import Item
from polyvec.read.media import opened, timed

WINDOW = 30 * SAMPLE_RATE  # what Whisper hears at once
PAUSE_SEARCH = 8 * SAMPLE_RATE  # a window ends at the quietest moment of this last stretch
PAUSE = SAMPLE_RATE // 5


def read_sound(path: Path, at_pauses: bool = True) -> Iterator[Item]:
    with opened(path) as media:
        playable = [stream for stream in media.streams.audio if stream.codec_context is not None]
        if playable:
            default = [stream for stream in playable if stream.disposition & av.stream.Disposition.default]
            yield from windows(resampled(timed(path, media, (default or playable)[0])), at_pauses)


def sound_by_seconds(path: Path) -> Iterator[Wave]:
    """Stretches of exactly 30 s, and then the rest."""
    return (item.content for item in apart(path, read_sound, False))


def resampled(frames: Iterable[tuple[float, float, Any]]) -> Iterator[Wave]:
    """Mono sound from time zero, with silence where the stream has a gap."""
    resampler, shape, clock = None, None, 0.0
    for start, end, frame in chain(frames, [(0.0, 0.0, None)]):
        new_shape = frame and (frame.format.name, frame.layout.name, frame.sample_rate)
        if new_shape != shape:  # the start, the end, or a broadcast that changes its channels
            if resampler:
                yield from (part.to_ndarray()[0] for part in resampler.resample(None))
            resampler, shape = av.AudioResampler("flt", "mono", SAMPLE_RATE), new_shape
        if frame and resampler:
            gap, clock = round((start - clock) * SAMPLE_RATE), end
            for done in range(0, gap * (gap > SAMPLE_RATE // 4), WINDOW):
                yield np.zeros(min(WINDOW, gap - done), np.float32)
            frame.pts = None
            yield from (part.to_ndarray()[0] for part in resampler.resample(frame))


def windows(waves: Iterable[Wave], at_pauses: bool = True) -> Iterator[Item]:
    """Cut a stream into stretches of at most 30 s that end in a pause, so that no word is halved."""
    held: list[Wave] = []
    length = done = 0

    def take(samples: int) -> Item:
        nonlocal held, length, done
        whole = np.concatenate(held) if len(held) > 1 else held[0]
        if at_pauses and len(whole) > WINDOW:
            loudness = np.square(whole[WINDOW - PAUSE_SEARCH : WINDOW]).reshape(-1, PAUSE // 2).sum(1)
            samples = WINDOW - PAUSE_SEARCH + (int((loudness[1:] + loudness[:-1]).argmin()) + 1) * PAUSE // 2
        held, length, done = [whole[samples:]], length - samples, done + samples
        start, end = (done - samples) / SAMPLE_RATE, done / SAMPLE_RATE
        return Item("sound", np.nan_to_num(whole[:samples]), start_seconds=start, end_seconds=end)

    try:
        for wave in waves:
            held.append(wave)
            length += len(wave)
            while length > WINDOW:
                yield take(WINDOW)
    except Exception:
        if length:  # the sound before the damage still counts
            yield take(length)
        raise
    if length:
        yield take(length)
