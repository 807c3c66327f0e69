import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load_file, save_file
from samples import MINILM, NOTES, cosines, photo, write_media
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import polyvec
from polyvec import PolyvecError
from polyvec.encoders.downloading import locate


def test_the_end_of_a_long_text_counts(minilm):
    bread, _, tides = NOTES.values()
    long = f"{bread} " * 40 + f"{tides} " * 40
    passages, parts = minilm.encode_passages([long])
    whole = minilm.encode([long])[0]
    assert (
        cosines(whole, np.average(parts, axis=0, weights=[len(passage.ids) for passage in passages]))
        > 0.99999
    )
    assert np.linalg.norm(whole) == pytest.approx(1)
    assert whole @ minilm.encode([tides])[0] > 0.4


def test_a_string_is_text_and_a_path_is_its_file(minilm, notes):
    path = notes / "bread.txt"
    of_file, of_name, of_text = minilm.encode([path, str(path), NOTES["bread.txt"]])
    assert cosines(of_file, of_text) > 0.9999 > cosines(of_name, of_text)


def test_a_picture_is_the_same_as_a_file_or_any_array(tiny_siglip):
    cat = photo("chelsea.png")
    cat.save("cat.png")
    pixels = np.asarray(cat)
    vectors = polyvec.load(tiny_siglip).encode(
        [cat, Path("cat.png"), pixels, pixels / 255, pixels * np.uint16(257)]
    )
    assert cosines(vectors, vectors[0]).min() > 0.9999


def test_a_video_is_the_mean_of_its_seconds():
    encoder = polyvec.load("resnet18")
    cat, cup = (photo(name).resize((320, 240)) for name in ("chelsea.png", "coffee.png"))
    clip, *stills = encoder.encode(
        [write_media(Path("clip.mp4"), list(enumerate([cat, cat, cat, cup]))), cat, cup]
    )
    assert cosines(clip, 3 * stills[0] + stills[1]) > max(0.97, cosines(clip, stills[0] + stills[1]))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("one text", "Give a list"),
        ([None], "not None"),
        ([np.zeros((8, 8, 3), np.uint8)], "takes text, not picture"),
        ([np.zeros((3, 8, 8))], "height, width"),
        ([np.full((8, 8), 200.0)], "runs from 0 to 1"),
        ([Path("absent.txt")], "no such file"),
    ],
)
def test_wrong_inputs_are_explained(minilm, inputs, message):
    with pytest.raises(PolyvecError, match=message):
        minilm.encode(inputs)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threads": 0}, "at least 1"),
        ({"precision": "int4"}, "choose one of"),
        ({"device": "tpu"}, "no device 'tpu'"),
        ({"thread": 2}, "no setting thread"),
    ],
)
def test_wrong_settings_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        polyvec.load(MINILM, **settings).encode(["a"])


def test_a_setting_must_be_a_number():
    with pytest.raises(ValueError, match="ns_exponent is nan; it must be a number"):
        polyvec.Word2Vec(ns_exponent=float("nan"))


def test_an_encoder_works_in_a_grid_search(minilm):
    texts, labels = (
        ["a dog", "the puppy", "my hound", "a terrier", "a car", "the van", "my lorry", "a bus"],
        [0] * 4 + [1] * 4,
    )
    search = GridSearchCV(
        make_pipeline(minilm, LogisticRegression()), {"sentenceencoder__threads": [1, 2]}, cv=2
    )
    assert search.fit(texts, labels).predict(["a poodle", "a truck"]).tolist() == [0, 1]


def test_a_clone_keeps_a_trained_model_that_is_one_of_its_settings():
    compressor = polyvec.Compressor(dim=2).fit(np.random.default_rng(0).random((9, 216)))
    features = clone(
        polyvec.VideoFeatures(image_model="color", audio_model="none", image_compressor=compressor)
    )
    assert features.dim == (2 + features.top) * 2 + 1
    counts = polyvec.TfIdf().fit(["red hat"])
    assert list(clone(polyvec.Classifier(encoder=counts)).encoder.vocabulary_) == ["hat", "red"]


def test_a_kind_that_has_to_be_trained_is_not_looked_for_on_the_hub(command, notes):
    said = command("embed", notes, "--model", "tfidf", "-o", "a.npy", status=2)
    assert "polyvec train tfidf" in " ".join(said.split())


def test_a_model_s_own_code_is_never_run():
    folder = Path(shutil.copytree(locate(MINILM).folder, "custom"))
    config = json.loads((folder / "config.json").read_text()) | {
        "auto_map": {"AutoModel": "modeling.OwnModel"}
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "modeling.py").write_text("open('ran', 'w')")
    with pytest.raises(PolyvecError, match="code from its own repository"):
        polyvec.load(folder).encode(["a"])
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["tiny_clip", "tiny_siglip"])
@pytest.mark.parametrize("damage", ["1.mlp.fc1", "token_embedding", "a short file"])
def test_damaged_weights_are_refused(name, damage, request):
    file = Path(shutil.copytree(request.getfixturevalue(name), "broken"), "model.safetensors")
    if damage == "a short file":
        os.truncate(file, 9000)
    else:
        save_file({key: value.clone() for key, value in load_file(file).items() if damage not in key}, file)
    with pytest.raises(PolyvecError, match=r"no weights for|cannot be loaded"):
        polyvec.load(file.parent).encode(["a"])


def test_offline_a_fetched_model_works_and_a_new_one_says_what_to_do(minilm):
    script = (
        "import sys, polyvec; shape = polyvec.load('minilm').encode(['a']).shape;"
        "print(shape, 'transformers' in sys.modules);"
        "polyvec.load('someone/absent')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "(1, 384) False\n"
    assert "Could not download the model someone/absent" in done.stderr
