"""What every encoder in the catalogue promises."""

import pickle

import numpy as np
import pytest
from samples import NOTES, cosines, photo, tone
from sklearn.base import clone

import polyvec
from polyvec.core.catalogue import CATALOGUE

SAMPLES = {
    "text": lambda: [*NOTES.values(), "", "?", "Größe 東京 😀", "many words " * 400],
    "picture": lambda: [photo("chelsea.png"), photo("coffee.png"), np.full((5, 900), 255, np.uint8)],
    "sound": lambda: [tone(1), tone(0.001), tone(31, 2000), np.zeros(8000, np.int16)],
}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(entry, id=entry.name, marks=[pytest.mark.large] * (entry.megabytes > 200))
        for entry in CATALOGUE
    ],
)
def entry(request):
    return request.param


@pytest.fixture(scope="module")
def samples(entry):
    return [sample for modality in entry.takes for sample in SAMPLES[modality]()]


def test_shape_and_type(entry, samples):
    encoder = polyvec.load(entry.name)
    vectors = encoder.encode(iter(samples))
    assert (vectors.shape, vectors.dtype) == ((len(samples), entry.dim), np.float32)
    assert encoder.encode([]).shape == (0, entry.dim)
    assert encoder.takes == set(entry.takes)


def test_a_vector_does_not_depend_on_its_batch(entry, samples):
    encoder = polyvec.load(entry.name)
    alone = np.vstack([encoder.encode([sample]) for sample in samples])
    assert cosines(alone, encoder.encode(samples * 3)[-len(samples) :]).min() > 0.9999


def test_float32_does_not_depend_on_its_batch_and_is_close_to_the_default(entry, samples):
    encoder = polyvec.load(entry.name, precision="float32")
    together = encoder.encode(samples)
    alone = np.vstack([encoder.encode([sample]) for sample in samples])
    assert np.abs(alone - together).max() < 1e-5 * max(1, np.abs(together).max())
    assert cosines(together, polyvec.load(entry.name).encode(samples)).min() > 0.999


def test_clones_and_pickles_give_the_same_vectors(entry, samples):
    encoder = polyvec.load(entry.name)
    vectors = encoder.fit_transform(samples[:1])
    for copy in (clone(encoder), pickle.loads(pickle.dumps(encoder))):
        assert np.array_equal(copy.transform(samples[:1]), vectors)
