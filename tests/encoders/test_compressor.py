from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from samples import cosines
from sklearn.decomposition import PCA

import polyvec
from polyvec import Compressor, PolyvecError
from polyvec.encoders import compressor
from polyvec.read import vectors as reader


def cloud(rows, width=32, seed=0):
    mixing = np.linalg.qr(np.random.default_rng(9).normal(size=(width, width)))[0] * np.geomspace(
        1, 0.05, width
    )
    return np.float32(np.random.default_rng(seed).normal(size=(rows, width)) @ mixing.T + 100)


@pytest.mark.parametrize("whiten", [False, True])
def test_a_stream_gives_scikit_learns_components(whiten, monkeypatch):
    monkeypatch.setattr(reader, "NUMBERS_AT_ONCE", 3200)
    monkeypatch.setattr(compressor, "SAMPLE", 8000)
    data = cloud(3000)
    ours, theirs = (
        Compressor(dim=8, whiten=whiten).fit(iter(data)),
        PCA(8, whiten=whiten, svd_solver="full").fit(data.astype(float)),
    )
    assert np.abs(ours.components_ - theirs.components_).max() < 1e-3
    assert (np.abs(ours.transform(data) - theirs.transform(data)) < 0.55 * ours.steps_).all()
    assert (
        np.abs(ours.decompress(ours.compress(data)) - theirs.inverse_transform(theirs.transform(data))).max()
        < 0.03
    )
    assert ours.summary()["variance_kept"] == pytest.approx(theirs.explained_variance_ratio_.sum(), abs=1e-4)


def test_a_quarter_of_the_size_keeps_the_neighbours_of_new_vectors():
    Compressor().fit(cloud(2000)).save("model")
    model, data = polyvec.load("model"), cloud(1000, seed=1)
    codes = model.compress(data)
    assert (codes.dtype, 4 * codes.nbytes) == (np.uint8, data.nbytes)
    before, after = (
        np.linalg.norm(own[:200, None] - own, axis=2).argsort()[:, 1:11]
        for own in (data, model.decompress(codes))
    )
    assert np.mean([len({*a} & {*b}) for a, b in zip(before, after, strict=True)]) > 9.7


def test_few_vectors_or_a_rare_far_cluster_are_not_clipped_away(monkeypatch):
    model, new = Compressor().fit(cloud(10) - 100), cloud(200, seed=1) - 100
    assert cosines(model.decompress(model.compress(new)), new).min() > 0.9
    monkeypatch.setattr(compressor, "SAMPLE", 3200)
    data = cloud(20_000)
    data[7000:7003, 5] += 20
    model = Compressor().fit(np.array_split(data, 9))
    assert np.abs(model.decompress(model.compress(data)) - data)[7000].max() < 0.2


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, [], "at least two vectors"),
        ({}, np.ones((5, 3)), "all the same"),
        ({}, [[1, 2], [3]], "differ in length"),
        ({}, [[1, np.nan], [1, 2]], "not finite"),
        ({}, ["a text", "another"], "matrix of numbers"),
        ({"dim": 33}, cloud(50), "have 32 numbers"),
        ({"whiten": True}, cloud(20), "20 vectors cannot show 32 components"),
    ],
)
def test_what_cannot_be_learned_is_named(settings, data, message):
    with pytest.raises(PolyvecError, match=message):
        Compressor(**settings).fit(data)


def test_the_commands_there_and_back(command):
    Path("in").mkdir()
    for number, colours in enumerate(np.random.default_rng(0).integers(0, 256, (30, 2, 2, 3), np.uint8)):
        Image.fromarray(colours).save(f"in/{number:02}.png")
    Path("in/07.png").write_bytes(b"broken")
    command("embed", "in", "--model", "color", "-o", "vectors.parquet")
    assert "Read 29 vectors of 216 numbers" in command(
        "train", "compressor", "vectors.parquet", "-o", "c", "--dim", 28
    )
    command("embed", "in", "--model", "color", "--compressor", "c", "-o", "direct.parquet")
    command("embed", "vectors.parquet", "--model", "c", "-o", "codes.parquet")
    command("embed", "codes.parquet", "--model", "c", "--inverse", "-o", "back.parquet")
    vectors, direct, codes, back = (
        pq.read_table(f"{n}.parquet") for n in ("vectors", "direct", "codes", "back")
    )
    assert codes.equals(direct, check_metadata=True)
    assert codes["vector"].type == pa.list_(pa.uint8())
    assert back["vector"][7].as_py() is None
    first, restored = (np.array(own["vector"].drop_null().to_pylist()) for own in (vectors, back))
    assert cosines(first, restored).min() > 0.999

    command("train", "compressor", "vectors.parquet", "-o", "other", "--dim", 28, "--whiten")
    wrong = "--model", "other", "--inverse", "-o", "x.parquet"
    assert "another compressor's" in command("embed", "codes.parquet", *wrong, status=1)
    assert "holds a compressor's codes" in command(
        "train", "compressor", "codes.parquet", "-o", "x", status=1
    )

    np.save("vectors.npy", first)
    command("embed", "vectors.npy", "--model", "c", "-o", "codes.npy")
    assert np.load("codes.npy").tolist() == codes["vector"].drop_null().to_pylist()
    assert "holds codes already" in command("embed", "codes.npy", "--model", "c", "-o", "x.npy", status=2)
    assert "must line up" in command("embed", "vectors.parquet", "--model", "c", "-o", "x.npy", status=1)
    assert "of color, not of hog" in command(
        "embed", "in", "--model", "hog", "--compressor", "c", "-o", "x.npy", status=1
    )
    assert "make vectors with" in command("train", "compressor", "in", "-o", "c", status=1)


def test_a_stream_may_reuse_its_buffer():
    def stream(buffer=np.empty((1, 2))):  # noqa: B008
        for number in range(30):
            buffer[:] = number
            yield buffer

    assert Compressor().fit(stream()).mean_.tolist() == [14.5, 14.5]
