"""Video to a vector each second, beside a plain loop over PyAV and transformers; and memory by length."""

import sys

import av
import numpy as np
import torch
import transformers
from common import DATA, SIGLIP, WHISPER, WORK, line, race, run_program, worst_cosine

from polyvec import VideoFeatures

BATCH = 16


class Loop:
    def __init__(self):
        self.pictures = transformers.SiglipVisionModel.from_pretrained(SIGLIP)
        self.processor = transformers.AutoImageProcessor.from_pretrained(SIGLIP)
        self.sounds = transformers.WhisperModel.from_pretrained(WHISPER).encoder
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(WHISPER)

    @torch.inference_mode()
    def __call__(self, path):
        frames, vectors = [], []
        with av.open(path) as media:
            media.streams.video[0].thread_type = "AUTO"
            for frame in media.decode(video=0):
                if frame.time - media.start_time / 1e6 + 1e-4 >= len(frames):
                    frames.append(self.processor(frame.to_image(), return_tensors="pt").pixel_values)
        vectors = [self.pictures(batch).pooler_output for batch in torch.cat(frames).split(BATCH)]
        with av.open(path) as media:
            resampler = av.AudioResampler("flt", "mono", 16_000)
            sound = media.decode(audio=0) if media.streams.audio else ()
            waves = [part.to_ndarray()[0] for frame in sound for part in resampler.resample(frame)]
        for wave in (
            np.split(whole := np.concatenate(waves), range(480_000, len(whole), 480_000)) if waves else ()
        ):
            states = self.sounds(
                self.extractor(wave, sampling_rate=16_000, return_tensors="pt").input_features
            )
            states.last_hidden_state.reshape(30, 50, -1).mean(1)
        return torch.cat(vectors).numpy()


def looped(source, seconds, size=None):
    """A longer film from a short one's packets. With a size, it is first encoded anew at that."""
    path = WORK / f"{source.stem}-{seconds}-{size and size[1]}.mp4"
    if path.exists():
        return path
    source = scaled(source, size) if size else source
    with av.open(path, "w") as out:
        with av.open(source) as media:
            streams, length = (
                [out.add_stream_from_template(own) for own in media.streams],
                media.duration / 1e6,
            )
        for turn in range(round(seconds / length)):
            with av.open(source) as media:
                for packet in media.demux():
                    if packet.dts is not None and packet.pts >= 0:
                        shift = round(turn * (length + 0.05) / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = streams[packet.stream.index]
                        out.mux(packet)
    return path


def scaled(source, size):
    path = WORK / f"{source.stem}-{size[1]}.mp4"
    with av.open(source) as media, av.open(path, "w") as out:
        film = out.add_stream("libx264", 25, width=size[0], height=size[1], options={"preset": "veryfast"})
        sound = out.add_stream_from_template(media.streams.audio[0])
        for packet in media.demux():
            if packet.stream.type == "video":
                out.mux([own for frame in packet.decode() for own in film.encode(frame.reformat(*size))])
            elif packet.dts is not None:
                packet.stream = sound
                out.mux(packet)
        out.mux(film.encode())
    return path


def speed():
    folder, loop, ours = DATA / "video", Loop(), VideoFeatures()
    cases = {
        "10 s, 360p, with sound": [folder / "chaplin.mp4"],
        "Six short clips": sorted(folder.glob("*.mp4")) + sorted(folder.glob("*.avi")),
        "2 minutes, 720p, with sound": [looped(folder / "bigbuckbunny.mp4", 120)],
        "1 minute, 1080p, with sound": [looped(folder / "bigbuckbunny.mp4", 60, (1920, 1080))],
    }
    loop(folder / "chaplin.mp4"), list(ours.frames(folder / "chaplin.mp4"))
    line("Input", "Loop", "polyvec", "", "Worst cosine of a frame")
    for name, paths in cases.items():
        seconds, results = race(
            {
                "loop": lambda paths=paths: [loop(path) for path in paths],
                "ours": lambda paths=paths: [[row.picture for row in ours.frames(path)] for path in paths],
            },
            repeats=1 if "minute" in name else 3,
        )
        cosine = min(
            worst_cosine(theirs, own[: len(theirs)]) for theirs, own in zip(*results.values(), strict=True)
        )
        line(
            name,
            *(f"{own:.1f} s" for own in seconds.values()),
            f"{seconds['loop'] / seconds['ours']:.1f}x",
            f"{cosine:.4f}",
        )
    for name in ("10 s, 360p, with sound", "2 minutes, 720p, with sound"):
        [path] = cases[name]
        seconds, _ = race(
            {
                "loop": lambda path=path: run_program(__file__, "loop", path),
                "ours": lambda path=path: embed(path),
            },
            1,
        )
        line(
            f"The command: {name}",
            *(f"{own:.1f} s" for own in seconds.values()),
            f"{seconds['loop'] / seconds['ours']:.1f}x",
        )


def embed(path, *options):
    return run_program(
        "-m", "polyvec", "embed", path, "--level", "frame", "-o", WORK / "frames.parquet", *options
    )


def memory():
    line("Length", "Peak memory")
    for seconds in (60, 600, 3600):
        line(f"{seconds} s", f"{embed(looped(DATA / 'video/chaplin.mp4', seconds))} MB")


WORK.mkdir(exist_ok=True)
if sys.argv[1:2] == ["loop"]:
    Loop()(sys.argv[2])
else:
    for part in (speed, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
