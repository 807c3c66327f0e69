"""Sound and video files, streamed through PyAV."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from polyvec.core.arrays import SAMPLE_RATE, Wave
from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile
from polyvec.read.frames import MOTION_RATE, clips, distinct, each_second, second_of
from polyvec.read.item import Item

# Playlists are left out, since FFmpeg would follow them to other files and addresses.
OPEN_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mp3,wav,w64,flac,ogg,aac,asf,flv,aiff,caf,amr",
}
WINDOW = 30 * SAMPLE_RATE  # what Whisper hears at once
PAUSE_SEARCH = 8 * SAMPLE_RATE  # a window ends at the quietest moment of this last stretch
PAUSE = SAMPLE_RATE // 5


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with (
        path.open("rb") as file,
        av.open(file, container_options=OPEN_OPTIONS, metadata_errors="replace") as media,
    ):
        yield media


def timed(path: Path, media: Any, stream: Any, rate: int | None = None) -> Iterator[tuple[float, Any]]:
    """Decoded frames with their time in a player. Damage is passed over, and reported at the end.

    If only `rate` frames a second are wanted, some of the others are left out.
    """
    origin = (media.start_time or 0) / av.time_base
    seconds, damaged_at = 0.0, None
    packets = media.demux(stream)
    for packet in sparing(packets, stream.codec_context, origin, rate) if rate else packets:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            damaged_at = seconds if damaged_at is None else damaged_at
            continue
        for frame in frames:
            untimed = seconds + 1 / float(getattr(stream, "guessed_rate", None) or 25)
            seconds = untimed if frame.time is None else max(0.0, frame.time - origin)
            yield seconds, frame
    if damaged_at is not None:
        raise UnreadableFile(path, f"its {stream.type} is damaged near {damaged_at:.0f} s")
    # A copy that stopped early still lists its packets, where the container has an index at the front.
    index = stream.index_entries
    if len(index) and index[len(index) - 1].pos >= media.size:
        raise UnreadableFile(path, f"it is cut short at {seconds:.0f} s")


def sparing(packets: Iterable[Any], codec: Any, origin: float, rate: int) -> Iterator[Any]:
    """Have H.264 skip a frame if no other is built on it and an earlier one of its period has been seen."""
    earliest: dict[int, float] = {}
    for packet in packets:
        is_spare = False
        if (
            packet.pts is not None
            and not packet.is_discard
            and (at := packet.pts * packet.time_base - origin) >= 0
        ):
            period = second_of(at, rate)
            is_spare = earliest.get(period, math.inf) < at
            earliest = {known: own for known, own in earliest.items() if abs(known - period) <= rate}
            earliest[period] = min(at, earliest.get(period, at))
        if codec.name == "h264":
            codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
        yield packet


@contextmanager
def sampled(path: Path, rate: int = 1) -> Iterator[tuple[Any, Iterator[tuple[float, Any]]]]:
    """A file's video stream, and its first frame in each `rate`-th of a second."""
    with opened(path) as media:
        films = [s for s in media.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not films:
            yield None, iter(())
            return
        films[0].thread_type, films[0].thread_count = "AUTO", min(usable_cores(), 16)  # FFmpeg would add one
        has_times = not media.format.name.startswith(("avi", "asf"))  # which number packets in decoding order
        yield films[0], each_second(timed(path, media, films[0], rate if has_times else None), rate)


def read_frames(path: Path) -> Iterator[Item]:
    with sampled(path) as (stream, frames):
        yield from distinct((seconds, upright(frame, stream)) for seconds, frame in frames)


def read_motion(path: Path, side: int | None) -> Iterator[Item]:
    with sampled(path, MOTION_RATE) as (stream, frames):
        yield from clips((seconds, upright(frame, stream, side)) for seconds, frame in frames)


def frames_by_second(path: Path) -> Iterator[tuple[float, Image.Image | None]]:
    """For every second, its first frame and that frame's time; or None, if the last is still on screen."""
    with sampled(path) as (stream, frames):
        due, shown, end = 0, 0.0, 0.0
        for seconds, frame in frames:
            if second_of(seconds) < due:  # the clock stepped back
                continue
            picture = upright(frame, stream)
            for second in range(due, second_of(seconds) + 1):
                is_new = second == (second_of(seconds) if due else 0)
                shown = seconds if is_new else shown
                yield shown, picture if is_new else None
            due, end = second_of(seconds) + 1, seconds + float(frame.duration * (frame.time_base or 0))
        yield from [(shown, None)] * (math.ceil(end - 0.5) - due)


def upright(frame: Any, stream: Any, side: int | None = None) -> Image.Image:
    """With a `side`, squeezed to a square."""
    if side:
        pixels = frame.to_ndarray(width=side, height=side, format="rgb24", interpolation="AREA")
    else:
        pixels = frame.to_ndarray(
            width=round(frame.width * (stream.sample_aspect_ratio or 1)), format="rgb24"
        )
    picture = Image.fromarray(pixels)
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def read_sound(path: Path, at_pauses: bool = True) -> Iterator[Item]:
    with opened(path) as media:
        playable = [stream for stream in media.streams.audio if stream.codec_context is not None]
        if playable:
            default = [stream for stream in playable if stream.disposition & av.stream.Disposition.default]
            yield from windows(resampled(timed(path, media, (default or playable)[0])), at_pauses)


def sound_by_seconds(path: Path) -> Iterator[Wave]:
    """Stretches of exactly 30 s, and then the rest."""
    return (item.content for item in read_sound(path, at_pauses=False))


def resampled(frames: Iterable[tuple[float, Any]]) -> Iterator[Wave]:
    """Mono sound from time zero, with silence where the stream has a gap."""
    resampler, shape, clock = None, None, 0.0
    for seconds, frame in chain(frames, [(0.0, None)]):
        new_shape = frame and (frame.format.name, frame.layout.name, frame.sample_rate)
        if new_shape != shape:  # the start, the end, or a broadcast that changes its channels
            if resampler:
                yield from (part.to_ndarray()[0] for part in resampler.resample(None))
            resampler, shape = av.AudioResampler("flt", "mono", SAMPLE_RATE), new_shape
        if frame and resampler:
            if 0.25 < seconds - clock < 3600:
                yield np.zeros(round((seconds - clock) * SAMPLE_RATE), np.float32)
            clock = seconds + frame.samples / frame.sample_rate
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
