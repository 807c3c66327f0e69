from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import DATA, needs, photo, tone, write_media

from polyvec import UnreadableFile
from polyvec.read.files import read_file
from polyvec.read.video import frame_at


def grey(level):
    return Image.new("RGB", (64, 48), (level,) * 3)


def times(items):
    return [(item.start_seconds, item.end_seconds) for item in items]


def test_frames_are_chosen_by_timestamp_at_a_variable_rate():
    moments = [0, 0.1, 0.2, 0.3, 1.2, 1.3, 4.0]
    items = list(
        read_file(write_media(Path("clip.mkv"), [(at, grey(35 * n)) for n, at in enumerate(moments)]))
    )
    assert [item.start_seconds for item in items] == pytest.approx([0, 1.2, 1.3, 4.0])
    assert [item.content.getpixel((0, 0))[0] for item in items] == pytest.approx([0, 140, 175, 210], abs=4)


def test_a_repeated_picture_comes_once():
    cat, cup = (photo(name).resize((320, 240)) for name in ("chelsea.png", "coffee.png"))
    frames = list(enumerate([cat, cat, cat, cup, cup, cat]))
    assert times(read_file(write_media(Path("slides.mp4"), frames))) == [(0, 3), (3, 5)]


def test_slides_that_differ_by_a_word_are_not_repeats():
    slides = [Image.new("RGB", (1280, 720), "white") for _ in range(2)]
    for slide, words in zip(slides, ("Costs in May", "Costs in June"), strict=True):
        ImageDraw.Draw(slide).text((100, 100), words, "black", font_size=28)
    assert len(list(read_file(write_media(Path("slides.mp4"), list(enumerate(slides)))))) == 2


def test_a_phone_video_is_upright_and_has_sound():
    items = list(read_file(needs(DATA / "formats/phone-rotated.mov")))
    assert items[0].content.size == (320, 568)
    assert items[-1].modality == "sound"


def test_a_single_frame_and_a_blip_still_give_items():
    clip = write_media(Path("blip.mkv"), [(0, grey(90))], tone(0.01))
    assert [item.modality for item in read_file(clip)] == ["picture", "sound"]


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s16le", 8000),
        ("a.flac", "flac", 44_100),
        ("a.mp3", "mp3", 44_100),
        ("a.m4a", "aac", 48_000),
    ],
)
def test_sound_arrives_at_16_khz(name, codec, rate):
    [item] = read_file(write_media(Path(name), wave=tone(2, 440, rate), rate=rate, codec=codec))
    assert item.end_seconds == pytest.approx(2, abs=0.1)
    assert np.abs(np.fft.rfft(item.content[:16_000])).argmax() == 440


def test_long_sound_is_cut_in_pauses_and_none_is_lost():
    wave = np.concatenate([tone(25), np.zeros(8000, np.float32), tone(40)])
    items = list(read_file(write_media(Path("talk.wav"), wave=wave)))
    assert 25 < items[0].end_seconds < 25.5
    assert all(end - start <= 30 for start, end in times(items))
    assert np.concatenate([item.content for item in items]) == pytest.approx(wave, abs=1e-4)


def test_a_video_cut_short_gives_its_start_and_says_so():
    noise = np.random.default_rng(0).integers(0, 256, (20, 48, 64, 3), np.uint8)
    whole = write_media(Path("whole.mp4"), list(enumerate(map(Image.fromarray, noise))), movflags="faststart")
    Path("half.mp4").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    items = read_file(Path("half.mp4"))
    assert next(items).start_seconds == 0
    with pytest.raises(UnreadableFile, match=r"cut short|damaged near"):
        list(items)


def test_a_playlist_named_as_a_video_does_not_open_its_neighbour():
    write_media(Path("private.mp4"), [(0, grey(90))])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(UnreadableFile, match="not what its name says"):
        next(read_file(Path("list.mp4")))


@pytest.mark.parametrize("name", ["film.mp4", "film.mkv", "film.mts"])
def test_the_frame_at_a_time_is_the_one_on_screen(name):
    starts = [at / 5 for at in range(10)] + [6, 6.2]  # the tenth frame stays for four seconds
    path = write_media(Path(name), [(at, grey(20 * number)) for number, at in enumerate(starts)])
    shown = [frame_at(path, seconds).getpixel((0, 0))[0] for seconds in (0, 1, 3, 6)]
    assert shown == pytest.approx([0, 100, 180, 200], abs=4)
    with pytest.raises(UnreadableFile, match="ends before 60 s"):
        frame_at(path, 60)


def test_sound_alone_has_no_frame():
    assert frame_at(write_media(Path("a.wav"), wave=tone(1)), 0) is None


@pytest.mark.parametrize(("broken", "is_damaged"), [(0, False), (-1, False), (30, True)])
def test_half_a_packet_at_either_end_of_a_sound_is_no_damage(tmp_path, broken, is_damaged):
    with av.open(path := tmp_path / "cut.mka", "w") as media:
        stream = media.add_stream("ac3", 32_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(6)[None], "flt", "mono")
        frame.sample_rate, frame.pts = 32_000, 0
        packets = stream.encode(frame) + stream.encode()
        packets[broken].update(bytes(packets[broken].size))
        media.mux(packets)
    if is_damaged:
        with pytest.raises(UnreadableFile, match="damaged near 1 s"):
            list(read_file(path))
    else:
        assert [round(item.end_seconds) for item in read_file(path)] == [3]
