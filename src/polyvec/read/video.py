"""The pictures of a video file, upright and at the times that a player shows them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from PIL import Image

from polyvec.core.compute import usable_cores
from polyvec.core.errors import UnreadableFile
from polyvec.read.frames import MOTION_RATE, clips, distinct, each_second, second_of
from polyvec.read.item import Item
from polyvec.read.media import opened, timed


def lasting(frames: Iterable[tuple[float, float, Any]]) -> Iterator[tuple[float, float, Any]]:
    """Each picture until the next one, whatever length it claims."""
    last = None
    try:
        for start, end, frame in frames:
            if last:
                yield last[0], start, last[2]
            last = start, end, frame
    except Exception:
        yield from filter(None, [last])  # the picture before the damage still counts
        raise
    yield from filter(None, [last])


@contextmanager
def sampled(path: Path, rate: int = 1) -> Iterator[tuple[Any, Iterator[tuple[float, float, Any]]]]:
    """A file's video stream, and the frames that `each_second` takes."""
    with opened(path) as media:
        films = [s for s in media.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not films:
            yield None, iter(())
            return
        if (codec := films[0].codec_context) is None:
            raise UnreadableFile(path, "its video is in a codec that FFmpeg cannot decode")
        codec.thread_type, codec.thread_count = "AUTO", min(usable_cores(), 16)  # FFmpeg would add one
        has_times = not media.format.name.startswith(("avi", "asf"))  # which number packets in decoding order
        yield films[0], each_second(lasting(timed(path, media, films[0], rate if has_times else None)), rate)


def read_frames(path: Path) -> Iterator[Item]:
    with sampled(path) as (stream, frames):
        yield from distinct((seconds, upright(frame, stream)) for seconds, _, frame in frames)


def frame_at(path: Path, seconds: float) -> Image.Image | None:
    """The frame that is on screen then, or within a second after."""
    with sampled(path) as (stream, _):
        if stream is None:
            return None
        media = stream.container
        wanted = seconds + (media.start_time or 0) / av.time_base
        if seconds and not media.format.name.startswith("mpeg"):  # whose clocks jump
            media.seek(int(wanted / stream.time_base), stream=stream)
            frame = next((own for own in media.decode(stream) if (own.time or 0) >= wanted - 0.001), None)
            if frame and frame.time < wanted + 1:
                return upright(frame, stream)
    with sampled(path) as (stream, frames):
        shown, ending = None, (stream.container.duration or 0) / av.time_base
        for start, end, frame in frames:
            if shown and start > seconds + 0.001:
                return upright(shown, stream)
            shown, ending = frame, max(ending, end)
        if seconds > ending + 1:
            raise UnreadableFile(path, f"it ends before {seconds:.0f} s")
        return shown and upright(shown, stream)


def read_motion(path: Path, side: int | None) -> Iterator[Item]:
    with sampled(path, MOTION_RATE) as (stream, frames):
        yield from clips((seconds, upright(frame, stream, side)) for seconds, _, frame in frames)


def frames_by_second(path: Path) -> Iterator[tuple[float, Image.Image | None]]:
    """For every second, its first frame or else the one still on screen, with its time. None for a repeat."""
    with sampled(path) as (stream, frames):
        due, last, given = 0, None, None

        def showing(start: float, frame: Any) -> tuple[float, Image.Image | None]:
            nonlocal due, given
            is_new, due, given = frame is not given, due + 1, frame
            return start, upright(frame, stream) if is_new else None

        for start, end, frame in frames:
            while due < second_of(start):  # a late first frame stands for the wait, too
                yield showing(*(last or (start, frame)))
            if due == second_of(start):
                yield showing(start, frame)
            last, ending = (start, frame), end
        while last and due < ending - 0.5:
            yield showing(*last)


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
