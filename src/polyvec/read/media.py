"""Sound and video files, streamed through PyAV."""

import re
from collections import deque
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
from polyvec.read.apart import apart, still_working
from polyvec.read.frames import MOTION_RATE, clips, distinct, each_second, second_of
from polyvec.read.item import Item

# Playlists are left out, since FFmpeg would follow them to other files and addresses.
OPEN_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mp3,wav,w64,flac,ogg,aac,asf,flv,aiff,caf,amr",
}
# Seconds. A longer gap between frames, or a longer step back, is a jump of the clock.
LONGEST_GAP, BROADCAST_GAP, STEP_BACK = 6 * 3600, 10, 0.5
REORDERED = 16  # the most frames that H.264 holds back
WINDOW = 30 * SAMPLE_RATE  # what Whisper hears at once
PAUSE_SEARCH = 8 * SAMPLE_RATE  # a window ends at the quietest moment of this last stretch
PAUSE = SAMPLE_RATE // 5


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with (
        path.open("rb") as file,
        av.open(file, container_options=OPEN_OPTIONS) as media,
    ):
        yield media


def length_and_sound(path: Path) -> tuple[float, bool]:
    """The seconds that a file says it lasts, and whether it has a sound track."""
    with opened(path) as media:
        return (media.duration or 0) / av.time_base, bool(media.streams.audio)


def timed(path: Path, media: Any, stream: Any, rate: int | None = None) -> Iterator[tuple[float, float, Any]]:
    """Decoded frames with their start and end in a player. Damage is passed over, and reported at the end.

    Where the clock jumps, as in recordings that were joined, time goes on from the last frame.
    If only `rate` frames a second are wanted, some of the others are left out.
    """
    origin = (media.start_time or 0) / av.time_base
    start = end = 0.0
    damaged_at, longest_gap = None, LONGEST_GAP
    packets = media.demux(stream)
    for packet in sparing(packets, stream.codec_context, origin, rate) if rate else packets:
        still_working()
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damaged_at = start if damaged_at is None else damaged_at
            continue
        for frame in frames:
            if (
                frame.time is not None
                and not start - STEP_BACK <= max(0, frame.time - origin) <= end + longest_gap
            ):
                origin = frame.time - end
            start = end if frame.time is None else max(0.0, frame.time - origin)
            end = start + length_of(frame, stream)
            longest_gap = BROADCAST_GAP if media.format.name.startswith("mpeg") else LONGEST_GAP
            yield start, end, frame
    if damaged_at is not None:
        raise UnreadableFile(path, f"its {stream.type} is damaged near {damaged_at:.0f} s")
    if is_cut_short(media, stream, end):
        raise UnreadableFile(path, f"it is cut short at {start:.0f} s")


def length_of(frame: Any, stream: Any) -> float:
    if stream.type == "audio":
        return frame.samples / frame.sample_rate
    return min(LONGEST_GAP, float(frame.duration * (frame.time_base or 0) or 1 / (stream.guessed_rate or 25)))


def is_cut_short(media: Any, stream: Any, end: float) -> bool:
    """A copy that stopped early still has its index or its length at the front."""
    index = stream.index_entries
    if len(index) and index[len(index) - 1].pos >= media.size:
        return True
    told = re.fullmatch(r"(\d+):(\d+):(\d+)\.\d+", stream.metadata.get("DURATION", ""))  # Matroska's
    length = int(told[1]) * 3600 + int(told[2]) * 60 + int(told[3]) if told else 0
    return end + (media.start_time or 0) / av.time_base + 2 < min(
        length, (media.duration or 0) / av.time_base
    )


def sparing(packets: Iterable[Any], codec: Any, origin: float, rate: int) -> Iterator[Any]:
    """Have H.264 skip a frame that no other is built on, if `each_second` is sure to pass it over."""
    recent: deque[float] = deque(maxlen=REORDERED)
    for packet in packets:
        is_spare = False
        if packet.pts is not None and not packet.is_discard:
            at = float(packet.pts * packet.time_base) - origin
            is_first = not any(
                0 <= seen < at and second_of(seen, rate) == second_of(at, rate) for seen in recent
            )
            is_spare = not is_first and any(at < seen < at + 0.9 / rate for seen in recent)
            recent.append(at)
        if codec.name == "h264":
            codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
        yield packet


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
