"""Sound and video files, streamed through PyAV."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from polyvec.core.arrays import SAMPLE_RATE, Wave
from polyvec.core.errors import UnreadableFile
from polyvec.read.frames import distinct, each_second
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


def timed(path: Path, media: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    """Decoded frames with their time in a player. Damage is passed over, and reported at the end."""
    origin = (media.start_time or 0) / av.time_base
    seconds, damaged_at = 0.0, None
    for packet in media.demux(stream):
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


def read_frames(path: Path) -> Iterator[Item]:
    with opened(path) as media:
        films = [s for s in media.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if films:
            stream = films[0]
            stream.thread_type = "AUTO"
            chosen = each_second(timed(path, media, stream))
            yield from distinct((seconds, upright(frame, stream)) for seconds, frame in chosen)


def upright(frame: Any, stream: Any) -> Image.Image:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    picture = Image.fromarray(frame.to_ndarray(width=width, format="rgb24"))
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def read_sound(path: Path) -> Iterator[Item]:
    with opened(path) as media:
        playable = [stream for stream in media.streams.audio if stream.codec_context is not None]
        if playable:
            default = [stream for stream in playable if stream.disposition & av.stream.Disposition.default]
            yield from windows(resampled(timed(path, media, (default or playable)[0])))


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


def windows(waves: Iterable[Wave]) -> Iterator[Item]:
    """Cut a stream into stretches of at most 30 s that end in a pause, so that no word is halved."""
    held: list[Wave] = []
    length = done = 0

    def take(samples: int) -> Item:
        nonlocal held, length, done
        whole = np.concatenate(held) if len(held) > 1 else held[0]
        if len(whole) > WINDOW:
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
