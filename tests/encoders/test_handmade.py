from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import cosines, photo, tone, write_media

import polyvec
from polyvec import PolyvecError

CAT = np.asarray(photo("chelsea.png"))


def pan(right, down, frames=12):
    return np.stack([CAT[100 - n * down :][:128, 150 - n * right :][:, :128] for n in range(frames)])


@pytest.mark.parametrize("name", ["hog", "gabor", "color"])
def test_a_picture_is_most_like_itself_at_another_size(name):
    cat, smaller, coffee = polyvec.load(name).encode(
        [CAT, Image.fromarray(CAT).reduce(2), photo("coffee.png")]
    )
    assert cat @ smaller > 0.97 > cat @ coffee


def test_colour_is_the_root_of_each_share():
    red_and_blue = np.zeros((64, 64, 3), np.uint8)
    red_and_blue[:16, :, 0] = red_and_blue[16:, :, 2] = 255
    assert polyvec.load("color", levels=2).encode([red_and_blue])[0] ** 2 == pytest.approx(
        [0, 0.75, 0, 0, 0.25, 0, 0, 0]
    )


@pytest.mark.parametrize("name", ["mel", "mfcc"])
def test_sound_is_told_by_pitch_and_not_by_loudness(name):
    low, quiet, high = polyvec.load(name).encode([tone(1), tone(1) / 100, tone(1, 3000)])
    assert low @ quiet > 0.9999
    assert low @ high < 0.7


def test_mel_and_mfcc_frames_are_the_usual_ones():
    from scipy.fft import dct
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    wave = tone(1) + np.random.default_rng(0).normal(0, 0.01, 16_000).astype(np.float32)
    bank = mel_filter_bank(201, 40, 0, 8000, 16_000, "slaney", "slaney")
    levels = spectrogram(
        wave, window_function(400), 400, 160, power=2, mel_filters=bank, log_mel="dB", db_range=80
    ).T
    assert polyvec.load("mel", bands=40).frames(wave) == pytest.approx(levels, abs=0.01)
    assert polyvec.load("mfcc").frames(wave) == pytest.approx(dct(levels, norm="ortho")[:, :20], abs=0.01)


def film(name, right, down, rate=10):
    frames = pan(right, down, 2 * rate + 1)
    return write_media(Path(name), [(n / rate, Image.fromarray(frame)) for n, frame in enumerate(frames)])


def test_motion_has_a_direction_whatever_the_frame_rate_or_format():
    frames = [Image.fromarray(frame) for frame in pan(2, 0)]
    frames[0].save("a.gif", save_all=True, append_images=frames[1:], duration=100)
    clips = [
        film("a.mp4", 2, 0),
        film("b.mp4", 1, 0, 20),
        Path("a.gif"),
        film("c.mp4", 0, 2),
        film("d.mp4", 0, 0),
    ]
    right, smooth, gif, down, still = polyvec.load("flow", grid=1).encode(clips)
    assert (right.argmax(), down.argmax(), still.argmax()) == (0, 2, 8)
    assert cosines([right, right], [smooth, gif]).min() > 0.98
    frames[0].save("still.png")
    with pytest.raises(PolyvecError, match="still picture"):
        polyvec.load("flow").encode([Path("still.png")])


def test_a_store_is_searched_by_example_and_can_change_formula(command):
    Path("in").mkdir()
    film("in/right.mp4", 2, 0), film("in/down.mp4", 0, 2), Image.fromarray(CAT).save("in/cat.png")
    write_media("in/low.wav", wave=tone(1)), write_media("in/high.wav", wave=tone(1, 3000))
    assert "still picture" in command("index", "in", "--image-model", "flow", "--audio-model", "mfcc")

    def best(example):
        return Path(command("search", "--like", example, "--json")[0]["path"]).name

    assert best(film("query.mp4", 0, 3)) == "down.mp4"
    assert best(write_media("query.wav", wave=tone(2, 2900))) == "high.wav"
    polyvec.load("hog", size=32).save("small-hog")
    assert "Skipped" not in command("index", "--image-model", "small-hog")
    assert best("in/cat.png") == "cat.png"
    assert "5 unchanged" in command("index")


def test_silence_is_zero_and_unsigned_sound_is_centred():
    wave = tone(1) + np.random.default_rng(0).normal(0, 0.05, 16_000).astype(np.float32)
    silence, floats, unsigned = polyvec.load("mfcc").encode(
        [np.zeros(16_000), wave, np.uint8(wave * 128 + 128.5)]
    )
    assert not silence.any()
    assert floats @ unsigned > 0.999
