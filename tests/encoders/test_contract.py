"""What every encoder promises. The list comes from the catalogue, so a new one is tested on arrival."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import NOTES, photo, tone, write_media
from saved_samples import SAVED, unpacked
from sklearn.base import clone

import polyvec
from polyvec import PolyvecError, UnreadableFile
from polyvec.core.catalogue import CATALOGUE, FORMULAS, TRAINED, look_up
from polyvec.core.errors import NotTrained
from polyvec.core.model_folder import FORMAT
from polyvec.encoders.base import Encoder
from polyvec.encoders.load import trained_class

FIXTURES = SAVED / f"format-{FORMAT}"
LEARNING = [kind for kind in TRAINED if issubclass(trained_class(kind), Encoder)]
TINY = ["tiny_siglip", "tiny_clip"]  # the catalogue's models of these families are large
EVERY = [
    *(pytest.param(own.name, marks=[pytest.mark.large] * (own.megabytes > 200)) for own in CATALOGUE),
    *TINY,
    *FORMULAS,
    *LEARNING,
    "video",
]


def texts(_):
    known = (FIXTURES / "inputs/texts.txt").read_text("utf-8").splitlines()
    return [*known, *NOTES.values(), "", "?", "Größe 東京 😀", f"{known[0]} " * 150]


def pictures(_):
    cat = photo("chelsea.png")
    return [cat, photo("coffee.png"), np.full((5, 900), 255, np.uint8), np.asarray(cat)[:1, :1]]


def sounds(_):
    return [tone(1), tone(1 / 16_000), tone(31, 2000), np.zeros(8000, np.int16)]


def motions(_):
    cat = np.asarray(photo("chelsea.png"))
    pan = np.stack([cat[:128, 2 * step :][:, :128] for step in range(12)])
    return [pan, list(pan[:2]), np.zeros((3, 1, 1, 3), np.uint8)]


def videos(folder):
    slides = [(at, Image.new("RGB", (64, 48), own)) for at, own in enumerate(("red", "blue"))]
    return [write_media(folder / "loud.mkv", slides, tone(2)), write_media(folder / "mute.mp4", slides[:1])]


def vectors(_):
    return list(np.load(FIXTURES / "inputs/vectors.npy"))


SAMPLES = {
    "text": texts,
    "picture": pictures,
    "sound": sounds,
    "motion": motions,
    "video": videos,
    "compressor": vectors,
}


def taken_by(encoder, name):
    return [name] if name in SAMPLES else ["motion"] if encoder.moving else sorted(encoder.takes)


def dense(rows):
    return rows.toarray() if hasattr(rows, "toarray") else rows


def assert_within(share, found, wanted):
    """A share of 0.014 of a vector's length is a cosine of 0.9999."""
    found, wanted = dense(found), dense(wanted)
    assert found.shape == wanted.shape
    assert (np.linalg.norm(found - wanted, axis=1) <= share * np.linalg.norm(wanted, axis=1)).all()


@pytest.fixture(scope="module", params=EVERY)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def load(name, request, tmp_path_factory):
    if name == "video":
        return partial(polyvec.load, name, image_model="color", audio_model="mel")
    if name == "classifier":  # only one with a network is an encoder, and its fixture has none
        folder = tmp_path_factory.mktemp(name)
        rows = [f"{own} {number}" for number in range(10) for own in NOTES.values()]
        polyvec.Classifier(network="mean", width=8, epochs=1).fit(rows, [*NOTES] * 10).save(folder)
        return partial(polyvec.load, folder)
    if name in LEARNING:
        return partial(polyvec.load, unpacked(FIXTURES, name, tmp_path_factory.mktemp(name)))
    return partial(polyvec.load, request.getfixturevalue(name) if name in TINY else name)


@pytest.fixture(scope="module")
def encoder(load):
    return load()


@pytest.fixture(scope="module")
def samples(encoder, name, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return [sample for kind in taken_by(encoder, name) for sample in SAMPLES[kind](folder)]


@pytest.fixture(scope="module")
def together(encoder, samples):
    return encoder.encode(iter(samples))


@pytest.fixture(scope="module")
def rounding(encoder):
    """Only a network's vectors may differ from one batch to the next."""
    return 0.014 if hasattr(encoder, "runtime") else 0


def test_a_float32_row_for_each_input(encoder, name, samples, together):
    assert (together.shape, together.dtype) == ((len(samples), encoder.dim), np.float32)
    assert hasattr(together, "toarray") == encoder.sparse
    assert np.isfinite(dense(together)).all()
    assert not np.array_equal(*dense(together)[:2])
    if encoder.unit_length:
        assert set(np.linalg.norm(together, axis=1).round(4)) <= {0, 1}
    if entry := look_up(name):
        assert (encoder.dim, encoder.takes) == (entry.dim, set(entry.takes))


def test_no_input_gives_no_row(encoder):
    for rows in (encoder.encode([]), encoder.transform([])):
        assert (rows.shape, rows.dtype) == ((0, encoder.dim), np.float32)
    assert list(encoder.encode_each([])) == []


def test_a_vector_does_not_depend_on_its_batch(encoder, samples, together, rounding):
    assert_within(rounding, np.vstack([dense(encoder.encode([own])) for own in samples]), together)
    assert_within(rounding, dense(encoder.transform(samples[::-1] * 2))[::-1][: len(samples)], together)


def test_a_stream_gives_the_same_vectors(encoder, samples, together, rounding):
    assert_within(rounding or 1e-6, np.vstack(list(encoder.encode_each(samples[:2]))), together[:2])


def test_float32_is_close_to_the_default_and_steadier(load, samples, together):
    exact = load(precision="float32")
    rows = dense(exact.encode(samples))
    alone = np.vstack([dense(exact.encode([own])) for own in samples])
    assert np.abs(alone - rows).max() < 1e-5 * max(1, np.abs(rows).max())
    assert_within(0.045, together, rows)


def test_a_pickled_or_saved_copy_gives_the_same_vectors(encoder, name, samples, monkeypatch):
    monkeypatch.setattr("polyvec.core.charts.draw_curves", lambda *_: None)  # it takes most of the time
    copies = [pickle.loads(pickle.dumps(encoder))]
    if name in (*FORMULAS, *LEARNING):
        encoder.save("saved")
        copies.append(polyvec.load("saved"))
    for copy in copies:
        assert_within(0, copy.encode(samples[:2]), encoder.encode(samples[:2]))


def test_a_clone_has_the_settings_and_nothing_that_was_learned(encoder, name, samples):
    copy = clone(encoder)
    assert (type(copy), copy.get_params()) == (type(encoder), encoder.get_params())
    if name not in LEARNING:
        assert_within(0, copy.fit_transform(samples[:1]), encoder.encode(samples[:1]))
        return
    for use in (copy.encode, copy.transform, lambda _: copy.encode([]), lambda _: copy.save("saved")):
        with pytest.raises(NotTrained, match="Call fit first"):
            use(samples)
    assert not Path("saved").exists()


def test_the_wrong_kind_of_input_is_refused(encoder, name, samples, tmp_path):
    taken = taken_by(encoder, name)
    others = [SAMPLES[kind](tmp_path)[0] for kind in ("text", "picture", "sound") if kind not in taken]
    for wrong in ("one text", 7, *([own] for own in (*others, object(), b"bytes", {"text": "a"}))):
        with pytest.raises(PolyvecError):
            encoder.encode(wrong)
    with pytest.raises(PolyvecError):
        encoder.encode([samples[0], object()])


def test_a_file_that_cannot_be_read_keeps_its_place(encoder, name, samples):
    if name == "compressor":
        with pytest.raises(PolyvecError, match="matrix of numbers"):
            encoder.encode([Path("absent.mp4")])
        return
    before, error, after = encoder.encode_each([samples[0], Path("absent.mp4"), samples[0]])
    assert (before.shape, type(error), after.shape) == ((encoder.dim,), UnreadableFile, (encoder.dim,))
    with pytest.raises(UnreadableFile, match="no such file"):
        encoder.encode([samples[0], Path("absent.mp4")])
