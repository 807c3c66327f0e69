"""Opening sound and video files with PyAV, and decoding a stream on a player's clock."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from polyvec.core.errors import UnreadableFile
from polyvec.read.apart import still_working
from polyvec.read.frames import second_of

# Playlists are left out, since FFmpeg would follow them to other files and addresses.
OPEN_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mp3,wav,w64,flac,ogg,aac,asf,flv,aiff,caf,amr",
}
WAV_OPTIONS = {"max_probe_packets": "4"}  # FFmpeg looks in them for DTS, which takes longer than decoding
# Seconds. A longer gap between frames, or a longer step back, is a jump of the clock.
LONGEST_GAP, BROADCAST_GAP, STEP_BACK = 6 * 3600, 10, 0.5
RAGGED = 0.25  # seconds at either end of a sound, where a cut has often halved a packet
REORDERED = 16  # the most frames that H.264 holds back


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    options = OPEN_OPTIONS | (WAV_OPTIONS if path.suffix.lower() == ".wav" else {})
    with path.open("rb") as file, av.open(file, container_options=options) as media:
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
    damage, longest_gap = list[float](), LONGEST_GAP
    packets = media.demux(stream)
    for packet in sparing(packets, stream.codec_context, origin, rate) if rate else packets:
        still_working()
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damage.append(start)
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
    if stream.type == "audio" and len(damage) <= 2 and end > RAGGED:
        damage = [at for at in damage if RAGGED < at < end - RAGGED]
    if damage:
        raise UnreadableFile(path, f"its {stream.type} is damaged near {damage[0]:.0f} s")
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
