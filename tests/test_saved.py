"""What every kind of saved model promises, checked on models that earlier versions wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from saved_samples import KINDS, SAVED, answers, hits_in, inputs_for, opened, unpacked

import polyvec
from polyvec import PolyvecError
from polyvec.core import model_folder
from polyvec.core.model_folder import MARK, open_model, save_model
from polyvec.core.saving import STORE_MARK
from polyvec.store import manifest
from polyvec.tasks.explore.atlas import Views
from polyvec.tasks.explore.labelling import Labelling

FORMATS = sorted(SAVED.glob("format-*"))
KEPT = [
    pytest.param(folder, kind, id=f"{folder.name}-{kind}")
    for folder in FORMATS
    for kind in KINDS
    if (folder / "expected" / f"{kind}.json").exists()
]
STORES = [pytest.param(own, id=own.name) for own in FORMATS if (own / "store").exists()]


def expected(folder, name):
    return json.loads((folder / "expected" / f"{name}.json").read_text())


def near(value, within):
    """Equal to data of the same form whose numbers are close."""
    if isinstance(value, dict):
        return {name: near(own, within) for name, own in value.items()}
    if isinstance(value, list):
        return [near(own, within) for own in value]
    return pytest.approx(value, rel=within, abs=within) if isinstance(value, float) else value


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_kind_has_a_fixture_in_the_current_format():
    wanted = [(model_folder.FORMAT, kind) for kind in KINDS] + [(manifest.FORMAT, "store")]
    lacking = [name for at, name in wanted if not (SAVED / f"format-{at}/expected/{name}.json").exists()]
    assert not lacking, "Add a recipe to tests/saved/write.py, and run it."


@pytest.mark.parametrize(("folder", "kind"), KEPT)
def test_a_saved_model_answers_as_it_did(folder, kind, monkeypatch):
    monkeypatch.setattr("polyvec.core.charts.draw_curves", lambda *_: None)  # it takes most of the time
    model = opened(path := unpacked(folder, kind, Path.cwd()))
    assert model.kind == kind
    found = answers(model, inputs := inputs_for(model, folder))
    assert found == near(expected(folder, kind), 2e-3)
    assert [answers(model, [own])[0] for own in inputs] == near(found, 1e-3)

    model.save(path)  # over the arrays that it has mapped
    assert answers(opened(path), inputs) == near(found, 1e-6)
    description, arrays = open_model(path)
    np.testing.assert_equal(load_file(path / description["arrays"]), arrays)

    edit(path / MARK, format=model_folder.FORMAT + 1)
    before = contents(path)
    for use in (opened, model.save):
        with pytest.raises(PolyvecError, match=rf"format {model_folder.FORMAT + 1}.*Upgrade polyvec"):
            use(path)
    assert contents(path) == before


@pytest.mark.parametrize("folder", STORES)
def test_a_saved_store_answers_as_it_did(folder):
    wanted = expected(folder, "store")
    store = polyvec.Store(unpacked(folder, "store", Path.cwd()), precision="float32", device="cpu")
    assert hits_in(store, wanted["queries"]) == near(wanted["hits"], 0.01)
    assert list(Labelling(store, Views(store)).current()[0].values()) == wanted["labels"]
    store.export("vectors.npy")
    assert np.load("vectors.npy")[:, :8].tolist() == near(wanted["vectors"], 1e-5)

    Path("new.txt").write_text("The violin has four strings.")
    store.index("new.txt")
    assert Path(store.search("a musical instrument")[0].path).name == "new.txt"
    assert store.find("dough")


@pytest.mark.parametrize(
    "line",
    [
        "status",
        "search bread",
        "search bread --exact",
        "index notes",
        "index",
        "export -o a.npy",
        "cluster",
        "duplicates",
        "explain store bread",
        "serve --port 0 --no-browser",
    ],
)
@pytest.mark.parametrize("table", ["items.lance", "laid out anew"])
def test_a_store_of_a_newer_format_is_refused_and_left_alone(command, notes, line, table, monkeypatch):
    edit((store := unpacked(FORMATS[0], "store", Path.cwd())) / STORE_MARK, format=manifest.FORMAT + 1)
    (store / "items.lance").rename(store / table)
    monkeypatch.setenv("POLYVEC_STORE", str(store))
    before = contents(store)
    assert "Upgrade polyvec" in command(*line.split(), status=1)
    assert {path: own for path, own in contents(store).items() if path.suffix != ".lock"} == before


@pytest.mark.parametrize(
    "line",
    [
        "predict word2vec notes",
        "evaluate word2vec notes",
        "explain word2vec dog",
        "similar word2vec dog",
        "topics word2vec",
        "generate word2vec",
        "export word2vec -o a.vec",
        "embed notes --model word2vec -o a.npy",
        "embed notes --model minilm --compressor word2vec -o a.npy",
        "classify notes --labels a,b --model word2vec",
        "caption a.png --model word2vec",
        "index notes --text-model word2vec",
        "serve word2vec --port 0 --no-browser",
        "train word2vec notes -o word2vec",
        "train word2vec notes --start-from word2vec -o new",
    ],
)
def test_a_model_of_a_newer_format_is_refused_and_left_alone(command, notes, line):
    edit((model := unpacked(FORMATS[0], "word2vec", Path.cwd())) / MARK, format=model_folder.FORMAT + 1)
    shutil.copy(FORMATS[0] / "inputs/0.png", "a.png")
    before = contents(model)
    assert "Upgrade polyvec" in command(*line.split(), status=1)
    assert contents(model) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "oracle"}, "Upgrade polyvec"),
        ({"settings": {"colour": "red"}}, "Upgrade polyvec"),
        ({"arrays": "model-9.safetensors"}, "damaged"),
        ({"format": "one"}, "damaged"),
    ],
)
def test_a_model_that_cannot_be_understood_is_refused(command, changes, message):
    edit(unpacked(FORMATS[0], "word2vec", Path.cwd()) / MARK, **changes)
    assert message in command("similar", "word2vec", "dog", status=1)


def test_safetensors_reads_the_arrays():
    arrays = {
        "odd": np.arange(3, dtype=np.int32),
        "turned": np.arange(6.0).reshape(2, 3).T,
        "empty": np.zeros((0, 4), np.float32),
        "wide": np.arange(5)[::2],
        "mask": np.array([True, False, True]),
        "half": np.ones(3, np.float16),
    }
    save_model(Path("m"), {}, arrays)
    for found in (load_file("m/model-1.safetensors"), open_model(Path("m"))[1]):
        assert all(
            np.array_equal(found[name], own) and found[name].flags.aligned for name, own in arrays.items()
        )
