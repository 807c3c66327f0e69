from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from samples import DATA, cosines, needs, photo, tone, write_media

import polyvec
from polyvec import VideoFeatures
from polyvec.read.files import read_file
from polyvec.read.video import frames_by_second

COLOURS = ["red", "green", "blue", "yellow", "white"]
PLAIN = "--image-model", "color", "--audio-model", "mel"


def slides(*times):
    return [(at, Image.new("RGB", (64, 48), colour)) for at, colour in zip(times, COLOURS, strict=False)]


def features(**settings):
    return VideoFeatures(image_model="color", audio_model="mel", **settings)


def test_pictures_and_sound_share_one_grid_at_a_variable_frame_rate():
    wave = np.concatenate([tone(31), tone(3.5, 3000)])
    rows = list(features().frames(write_media("a.mkv", slides(0, 0.5, 1.2, 4.0, 32.0), wave)))
    assert [row.seconds for row in rows] == list(range(35))
    assert [row.frame_seconds for row in rows] == [0, 1.2, 1.2, 1.2, *[4] * 28, 32, 32, 32]
    wanted = polyvec.load("color").encode([picture for _, picture in slides(*range(5))])
    assert [(wanted @ row.picture).argmax() for row in rows] == [0, 2, 2, 2, *[3] * 28, 4, 4, 4]
    high = polyvec.load("mel").encode([tone(1, 3000)])[0]
    assert [row.sound @ high > 0.9 for row in rows] == [False] * 31 + [True] * 4


@pytest.mark.parametrize(
    ("wave", "heard"), [(None, [False] * 3), (tone(1), [True, False, False]), (tone(3.02), [True] * 3)]
)
def test_seconds_without_sound_are_marked(wave, heard):
    rows = features().frames(write_media("a.mkv", slides(0, 1, 2.5), wave))
    assert [row.sound is not None for row in rows] == heard


def test_a_frame_that_comes_late_in_its_second_and_stays_is_the_one_on_screen():
    path = write_media(Path("a.mp4"), slides(0, 0.5, 4.2, 4.6, 7))
    assert [row.frame_seconds for row in features().frames(path)] == [0, 0.5, 0.5, 0.5, 4.2, 4.6, 4.6, 7]
    assert [item.start_seconds for item in read_file(path)] == [0, 0.5, 4.2, 4.6, 7]


@pytest.mark.parametrize("starts", [(0, 0), (100, 0), (0, 100)])
def test_joined_broadcasts_play_one_after_the_other(starts):
    for start, colour in zip(starts, ("red", "blue"), strict=True):
        frames = [(start + n / 25, Image.new("RGB", (64, 48), colour)) for n in range(75)]
        with open("joined.ts", "ab") as file:
            file.write(write_media(Path("part.ts"), frames).read_bytes())
    reds = [row.picture.argmax() > 100 for row in features().frames("joined.ts")]
    assert reds == [True] * 3 + [False] * 3


def test_a_whole_video_is_the_statistics_of_its_seconds():
    model, paths = features(top=3), [Path("a.mkv"), Path("b.mkv")]
    write_media(paths[0], slides(0, 1, 2, 3, 4), tone(5)), write_media(paths[1], slides(0))
    seconds, found = np.array([row.picture for row in model.frames(paths[0])]), model.summarize(paths[0])
    assert found["picture_mean"] == pytest.approx(seconds.mean(0), abs=1e-6)
    assert found["picture_std"] == pytest.approx(seconds.std(0), abs=1e-6)
    assert np.array_equal(found["picture_top"], np.sort(seconds, 0)[:1:-1])
    vectors = model.encode(paths)
    assert vectors[:, -1].tolist() == [1, 0]
    assert not vectors[1, 5 * 216 :].any()


@pytest.mark.parametrize("name", ["bikes.mp4", "chaplin.mp4", "bigbuckbunny.mp4", "pedestrians.avi"])
def test_skipping_frames_changes_no_pixel_of_those_kept(name):
    wanted = {}
    with av.open(path := needs(DATA / "video" / name)) as media:
        for frame in media.decode(video=0):
            wanted.setdefault(
                int(frame.time - media.start_time / 1e6 + 1e-4), frame.to_ndarray(format="rgb24")
            )
    got = [picture for _, picture in frames_by_second(path)]
    assert all(np.array_equal(*pair) for pair in zip(got, wanted.values(), strict=True))


def test_the_recipe_from_frames_to_bytes(command):
    Path("in").mkdir()
    write_media("in/a.mkv", slides(0, 1, 2, 3, 4), np.concatenate([tone(1, 300 * n) for n in range(1, 6)]))
    write_media("in/b.mp4", slides(0, 1))
    Path("in/c.mp4").write_bytes(b"not a video")
    write_media("in/d.wav", wave=tone(1))
    said = command("embed", "in", "--model", "video", "--level", "frame", *PLAIN, "-o", "frames.parquet")
    assert "Read 4 inputs; wrote 408 numbers for each of 9 rows" in said
    frames = pq.read_table("frames.parquet").to_pydict()
    assert frames["seconds"] == [0, 1, 2, 3, 4, 0, 1, None, None]
    assert frames["has_sound"] == [True] * 5 + [False] * 2 + [None] * 2
    assert frames["error"][-1] == "it is audio, not a video"

    assert "one of picture, sound" in command("train", "compressor", "frames.parquet", "-o", "c", status=1)
    for column, dim in (("picture", 4), ("sound", 2)):
        command(
            "train",
            "compressor",
            "frames.parquet",
            "--vector-column",
            column,
            "--dim",
            dim,
            "--whiten",
            "-o",
            column,
        )
    packed = *PLAIN, "--image-compressor", "picture", "--audio-compressor", "sound"
    command("embed", "in", "--level", "frame", *packed, "-o", "bytes.parquet")
    first = pq.read_table("bytes.parquet").to_pylist()[0]
    assert len(bytes(first["picture"] + first["sound"])) == 6
    assert cosines(polyvec.load("picture").decompress([first["picture"]]), frames["picture"][:1]) > 0.999
    command("embed", "in", "--level", "video", *packed, "-o", "videos.parquet")
    loud, mute, *_ = pq.read_table("videos.parquet").to_pylist()
    assert (len(loud["sound_top"]), mute["sound_mean"], mute["has_sound"], mute["seconds"]) == (
        10,
        None,
        False,
        2,
    )
    swapped = *PLAIN, "--image-compressor", "sound"
    assert "of mel, not of color" in command("embed", "in", *swapped, "-o", "x.parquet", status=1)
    assert "frames need .parquet" in command("embed", "in", "--level", "frame", "-o", "x.npy", status=2)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_the_seconds_before_a_cut_are_kept_beside_the_cause(command, name, options):
    noise = np.random.default_rng(0).integers(0, 256, (16, 64, 64, 3), np.uint8)
    path = write_media(Path(name), list(enumerate(map(Image.fromarray, noise))), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    command("embed", path, "--level", "frame", *PLAIN, "-o", "frames.parquet")
    *kept, last = pq.read_table("frames.parquet").to_pylist()
    assert len(kept) >= 3
    assert "cut short" in last["error"] or "damaged" in last["error"]


@pytest.mark.large
def test_inception_and_whisper():
    cat = photo("chelsea.png").crop((0, 0, 300, 300))
    hiss = np.random.default_rng(0).normal(0, 0.2, 32_000).astype(np.float32)
    path = write_media("a.mkv", [(0, cat), (3, cat.rotate(90))], np.concatenate([tone(2), hiss]))
    model = VideoFeatures(image_model="timm/inception_v3.tv_in1k")
    pictures, sounds = (np.array(own) for own in list(zip(*model.frames(path), strict=True))[2:])
    assert (pictures.shape, sounds.shape) == ((4, 2048), (4, 512))
    assert cosines(pictures[:1], model.sides["picture"].encoder.encode([cat])) > 0.95
    assert cosines(sounds[[0, 2]], sounds[[1, 3]]).min() > cosines(sounds[[1]], sounds[[2]])
