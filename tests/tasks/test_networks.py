import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from samples import MINILM, labelled_texts, marked_pictures, tone, write_files, write_motion

import polyvec
from polyvec import Classifier, Contrastive, PolyvecError, Rotation
from polyvec.encoders.networks.settings import TEXT_NETWORKS, VIDEO_NETWORKS

TEXTS, LABELS = labelled_texts()
PICTURES, PLACES = marked_pictures()


def check_learned(model, inputs, labels, least=0.9):
    """It labels new inputs, and is an encoder whose vectors depend on neither their batch nor saving."""
    assert model.score(inputs, labels) >= least
    model.save("m")
    together = model.encode(inputs)
    assert (together.shape, together.dtype) == ((len(inputs), model.dim), np.float32)
    tolerance = (0.05 if model.bodies_[0].pretrained else 1e-4) * np.abs(together).max()
    for copy in (polyvec.load("m"), pickle.loads(pickle.dumps(model))):
        assert np.abs(np.vstack([copy.encode([own]) for own in inputs[:4]]) - together[:4]).max() < tolerance
        assert copy.predict(inputs[:4]).tolist() == model.predict(inputs[:4]).tolist()
    assert Path("m/curves.png").exists()


@pytest.mark.parametrize(
    "settings",
    [*({"network": name} for name in TEXT_NETWORKS), {"network": "transformer", "positions": "learned"}],
)
def test_text_networks(settings):
    texts, labels = labelled_texts(40, seed=1)
    texts = [" ".join(text.split()[: 3 + number]) for number, text in enumerate(texts)]
    texts[3] = f"{texts[3]} " * 100  # several passages, and much padding for the rest
    check_learned(Classifier(width=32, epochs=10, **settings).fit(TEXTS, LABELS), texts, labels)


def test_augmentation_only_moves_and_mirrors():
    from polyvec.encoders.networks.build import from_scratch

    body = from_scratch("cnn", "picture", Classifier(augment="flip"), PICTURES)
    plain = body.eval().collate([PICTURES[0]])[0]
    assert plain.numpy() == pytest.approx(PICTURES[0].transpose(2, 0, 1) / 127.5 - 1, abs=1e-6)
    windows = plain.unfold(1, 22, 1).unfold(2, 22, 1).permute(1, 2, 0, 3, 4).flatten(0, 1)
    seen = {
        next(
            n
            for n, own in enumerate([*windows, *windows.flip(-1)])
            if torch.equal(own, varied[:, 1:-1, 1:-1])
        )
        for varied in body.train().collate([PICTURES[0]] * 400)
    }
    assert len(seen) == 18


def test_word_vectors_teach_a_network_words_that_its_labels_lack():
    words = polyvec.Word2Vec(dim=16, sample=0).fit(labelled_texts(1200)[0])
    texts = [" ".join(word for word in text.split() if word[-1] != "h") for text in TEXTS]
    model = Classifier(network="mean", word_vectors=words, epochs=10).fit(texts, LABELS)
    assert model.predict(["fruith", "riverh", "metalh"]).tolist() == ["fruit", "river", "metal"]
    model.save("m")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation": "sigmoid", "pooling": "mean"},
        {"activation": "tanh", "norm": "layer"},
        {"activation": "leaky-relu", "norm": "none", "augment": "none"},
        {"network": "resnet10t", "size": 32},
    ],
)
def test_picture_networks(settings):
    model = Classifier(**{"network": "cnn", "epochs": 6} | settings).fit(PICTURES, PLACES)
    check_learned(model, *marked_pictures(20, seed=1))


@pytest.mark.parametrize("name", VIDEO_NETWORKS)
def test_video_networks(name):
    moves = ["right", "down"] * 12
    paths = [write_motion(Path(f"{number}.mp4"), [move], number) for number, move in enumerate(moves)]
    model = Classifier(network=name, size=32, epochs=20).fit(paths[:18], moves[:18])
    check_learned(model, paths[18:], moves[18:], 0.8)


def test_finetuning_text():
    check_learned(
        Classifier(encoder=MINILM, finetune=True, epochs=2).fit(TEXTS[:64], LABELS[:64]),
        TEXTS[-20:],
        LABELS[-20:],
    )


def test_finetuning_pictures():
    model = Classifier(encoder="resnet18", finetune=True, size=32, epochs=4).fit(PICTURES, PLACES)
    check_learned(model, *marked_pictures(20, seed=1))


@pytest.mark.large
def test_finetuning_a_vision_transformer(tiny_siglip):
    model = Classifier(encoder=tiny_siglip, finetune=True, epochs=25, learning_rate=0.003).fit(
        PICTURES, PLACES
    )
    assert model.curves_[-1]["loss"] < model.curves_[0]["loss"] / 2
    assert "Saliency" in pickle.loads(pickle.dumps(model)).explain(PICTURES[0]).maps


def test_finetuning_whisper_starts_from_its_own_states():
    from polyvec.encoders.networks.sounds import SoundBody

    whisper, wave = polyvec.load("whisper-tiny", precision="float32"), tone(30)
    levels = whisper.log_mel(wave)
    with torch.no_grad():
        ours = SoundBody.new(whisper).network.states(levels[None], torch.ones(1, 3000, dtype=torch.bool))[0]
        assert torch.allclose(ours, whisper._encoder(levels, whole=False)[0], atol=0.02)
    waves = [tone(0.2 + number / 100, 300 + 10 * number + 2000 * (number % 2)) for number in range(40)]
    pitches = ["low", "high"] * 20
    model = Classifier(encoder="whisper-tiny", finetune=True, epochs=3).fit(waves[:32], pitches[:32])
    check_learned(model, [tone(6, 350), *waves[33:]], pitches[32:])


@pytest.mark.large
def test_inception():
    model = Classifier(network="inception_v3", epochs=10).fit(PICTURES, PLACES)
    check_learned(model, *marked_pictures(20, seed=1), 0.8)


def test_an_interrupted_training_carries_on_to_the_same_weights():
    def interrupt(done, total, note):
        if done > 400:
            raise KeyboardInterrupt

    model, state = Classifier(network="cnn", width=16, epochs=6, threads=1), torch.get_rng_state()
    whole = model.fit(TEXTS, LABELS).weights_
    assert torch.equal(state, torch.get_rng_state())
    with pytest.raises(KeyboardInterrupt):
        model.fit(TEXTS, LABELS, checkpoint="saved", progress=interrupt)
    with pytest.raises(PolyvecError, match="not a checkpoint of this data"):
        model.fit(TEXTS[1:], LABELS[1:], checkpoint="saved")
    shares = []
    model.fit(TEXTS, LABELS, checkpoint="saved", progress=lambda done, *_: shares.append(done))
    assert shares[0] > 400
    assert np.array_equal(model.weights_, whole)
    assert not Path("saved").exists()


def test_a_time_budget_ends_the_schedule(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(
        "polyvec.nets.trainable.loop.time", type("Clock", (), {"monotonic": lambda: next(ticks)})
    )
    model = Classifier(network="mean", epochs=1000, minutes=2).fit(TEXTS, LABELS)
    assert 1 < model.curves_[-1]["epoch"] < 20


def test_early_stopping_keeps_the_best_weights():
    texts, labels = labelled_texts(1600)
    texts = [f"{text} n{number}" for number, text in enumerate(texts)]
    labels = np.where(np.random.default_rng(0).random(1600) < 0.4, labels[::-1], labels)
    model = Classifier(network="mean", width=16, epochs=20).fit(texts, labels)
    assert len(model.curves_) < 20
    assert model.report_["accuracy"] == pytest.approx(
        max(point["score"] for point in model.curves_), abs=0.03
    )


def test_rotation_learns_which_way_is_up_and_fills_a_store(command):
    Path("in").mkdir()
    for number, picture in enumerate(PICTURES[::2]):
        Image.fromarray(picture).save(f"in/{number}.png")
    [found] = command("train", "rotation", "in", "-o", "m", "--epochs", 60, "--json")
    assert found["rotations_told"] > 0.8
    command("index", "in", "--image-model", "m")
    assert command("search", "--like", "in/7.png", "--json")[0]["path"].endswith("/7.png")
    with pytest.raises(PolyvecError, match="at least ten"):
        Rotation().fit(PICTURES[:3])


def test_pairs_of_texts_teach_a_translation(store):
    rng = np.random.default_rng(0)
    pairs = [
        tuple(" ".join(f"{side}{n}" for n in row) for side in "ab") for row in rng.integers(0, 40, (600, 4))
    ]
    model = Contrastive(text_network="mean", width=32, epochs=15).fit(pairs)
    assert model.recall_[0] < 0.2 < 0.8 < model.recall_[1]
    model.save("m")
    store.index(write_files(Path("in"), {"one.txt": "b1 b2 b3", "two.txt": "b7 b8 b9"}), text_model="m")
    assert store.search("a8 a9")[0].path.name == "two.txt"


def test_pairs_of_picture_and_text_make_a_store_that_words_search(command):
    Path("in").mkdir()
    rows = ["file,text"]
    for number, (picture, place) in enumerate(zip(PICTURES, PLACES, strict=True)):
        Image.fromarray(picture).save(f"in/{place}-{number}.png")
        rows.append(f"in/{place}-{number}.png,a square at the {place} n{number}")
    Path("pairs.csv").write_text("\n".join(rows))
    command(
        "train",
        "contrastive",
        "pairs.csv",
        "-o",
        "m",
        "--text-network",
        "mean",
        "--image-network",
        "cnn",
        "--epochs",
        10,
    )
    command("index", "in", "--image-model", "m")
    for place in ("top", "bottom"):
        assert all(
            place in Path(hit["path"]).name for hit in command("search", f"square at the {place}", "--json")
        )
