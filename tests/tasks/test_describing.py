import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from picture_samples import scene
from PIL import Image
from samples import photo

import polyvec
from polyvec import Captioner, Classifier, VisionLanguage
from polyvec.core.catalogue import VISION_LANGUAGE
from polyvec.read.scenes import scenes_of
from polyvec.tasks.describe.described import caption_scorer

CAPTIONS = {
    "disc": ["A red disc on grey.", "One small round red disc."],
    "square": ["A blue square on grey.", "One small plain blue square."],
}


def single(count, seed):
    kinds = ["disc", "square"] * (count // 2)
    return [
        scene(np.random.default_rng([seed, at]), (32, 32), [kind])[0] for at, kind in enumerate(kinds)
    ], kinds


def save_film(path, pictures):
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=1000)


@pytest.mark.parametrize("network", ["transformer", pytest.param("lstm", marks=pytest.mark.large)])
def test_a_captioner_learns_and_shows_where_it_looked(command, network):
    (pictures, kinds), (unseen, answers) = single(12, 0), single(4, 1)
    model = Captioner(encoder="resnet18", network=network, width=32, epochs=40, learning_rate=0.01, dropout=0)
    model.fit(pictures, [CAPTIONS[kind] for kind in kinds], save_to="m")
    found = model.predict(unseen)
    assert all(own.text in CAPTIONS[kind] for own, kind in zip(found, answers, strict=True))
    assert [(word, weights.shape) for word, weights in found[0].looks] == [
        (word, (7, 7)) for word in found[0].text.split()
    ]
    scores = model.evaluate(unseen, [CAPTIONS[kind] for kind in answers])
    assert scores["bleu"] > scores["single_caption_bleu"]
    unseen[0].save("a.png")
    assert (
        command("caption", "a.png", "--model", "m", "-o", "looked.png", "--json")[0]["text"] == found[0].text
    )
    assert Image.open("looked.png").height > 512 + 200


def test_a_captioner_learns_from_a_table_of_videos(command):
    pictures, kinds = single(24, 0)
    for at in range(8):
        save_film(f"{at}.gif", pictures[at::8][: 2 + at % 2])
    Path("a.csv").write_text(
        "file;caption\n" + "".join(f"{at}.gif;{CAPTIONS[kinds[at]][0]}\n" for at in range(8))
    )
    command(
        "train",
        "captioner",
        "a.csv",
        "-o",
        "m",
        "--encoder",
        "resnet18",
        "--width",
        32,
        "--epochs",
        20,
        "--learning-rate",
        0.01,
    )
    [found] = polyvec.load("m").predict(Path("1.gif"))
    assert (found.text, found.looks[0][1].shape) == (CAPTIONS["square"][0], (3,))
    assert found.draw().height > 200
    assert command("evaluate", "m", "a.csv", "--json")[0]["bleu"] == pytest.approx(100)


def test_a_long_video_is_seen_from_end_to_end():
    save_film(
        "a.png", list(map(Image.fromarray, np.random.default_rng(0).integers(0, 255, (150, 8, 8), np.uint8)))
    )
    [found] = scenes_of([Path("a.png")], whole=True)
    assert len(found.places) == 8
    assert found.places[0] < 15 < 135 < found.places[-1]


def test_bleu_ignores_case_and_takes_any_number_of_captions():
    assert caption_scorer([["A dog runs on grass.", "Other"], ["two cats lie in bed"]])(
        ["a dog runs on grass", "Two cats lie in bed!"]
    ) == pytest.approx(100)


@pytest.fixture(scope="module")
def tiny_smol(tmp_path_factory):
    """SmolVLM's own tokenizer and layout, with random weights."""
    from huggingface_hub import snapshot_download

    torch.manual_seed(0)
    folder, source = (
        tmp_path_factory.mktemp("smol"),
        Path(snapshot_download(VISION_LANGUAGE, allow_patterns=["*.json", "*.txt"])),
    )
    told = {path.name: json.loads(path.read_bytes()) for path in source.glob("*.json")}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    told["config.json"]["text_config"] |= sizes | {
        "num_key_value_heads": 2,
        "head_dim": 8,
        "initializer_range": 0.3,
    }
    told["config.json"]["vision_config"] |= sizes | {"image_size": 128}
    told["preprocessor_config.json"] |= {
        "max_image_size": {"longest_edge": 128},
        "size": {"longest_edge": 128},
        "do_image_splitting": False,
    }
    told["processor_config.json"]["image_seq_len"] = 4
    transformers.AutoModelForImageTextToText.from_config(
        transformers.AutoConfig.for_model(**told["config.json"])
    ).float().save_pretrained(folder)
    for name, own in told.items():
        (folder / name).write_text(json.dumps(own))
    return folder


def test_our_blocks_write_what_transformers_writes(tiny_smol):
    pictures = [photo(name).resize((128, 128)) for name in ("coffee.png", "chelsea.png")]
    save_film("a.png", pictures)
    ours, theirs = (VisionLanguage(tiny_smol, precision="float32", detail=own) for own in (False, True))
    inputs = [*pictures, Path("a.png")]
    written = [[own.text[:60] for own in model.predict(inputs)] for model in (ours, theirs)]
    assert written[0] == written[1]
    assert len(set(written[0])) == 3
    for model in (ours, theirs):
        [found] = model.ask(
            pictures[0], "Is <image> a cat?<end_of_utterance>", choices=["yes", "yes and no", "no"]
        )
        assert (sum(found.chances.values()), found.text) == (
            pytest.approx(1, abs=1e-3),
            max(found.chances, key=found.chances.get),
        )


def test_wrong_questions_are_refused_before_a_model_is_loaded(command):
    photo("coffee.png").save("a.png")
    assert "two choices or more" in command("ask", "a.png", "Is it?", "--choices", "yes,Yes", status=2)
    assert "A question has" in command("ask", "a.png", " ", status=2)
    assert "There is no file" in command("caption", "b.png", status=1)


@pytest.mark.large
def test_captions_and_answers_of_the_default_model(command):
    Path("photos").mkdir()
    for name in ("chelsea", "coffee"):
        photo(f"{name}.png").save(f"photos/{name}.jpg")
    cat, cup = command("caption", "photos", "-o", "out", "--json")
    assert ("cat" in cat["text"].lower(), "cup" in cup["text"].lower()) == (True, True)
    assert json.loads(Path("out/results.json").read_text()) == [cat, cup]
    answers = command("ask", "photos", "Is there a cat?", "--choices", "yes,no", "--json")
    assert [own["label"] for own in answers] == ["yes", "no"]


@pytest.mark.large
def test_a_classifier_learns_whether_a_question_names_what_is_shown(command):
    names = {
        "chelsea": "cat",
        "coffee": "cup",
        "astronaut": "woman",
        "horse": "horse",
        "brick": "wall",
        "camera": "man",
        "coins": "coin",
        "page": "book",
    }
    for name in names:
        photo(f"{name}.png").save(f"{name}.png")
    files, things = list(names), list(names.values())
    rows = [
        (f"Is there a {things[(at + shift) % 8]}?", Path(f"{files[at]}.png"), "no" if shift else "yes")
        for at in range(1, 8)
        for shift in (0, 3, 4)
    ]
    Classifier().fit(
        [row[:2] for row in rows], [row[2] for row in rows], groups=[row[1] for row in rows], save_to="m"
    )
    asked = (
        command("ask", "chelsea.png", f"Is there a {own}?", "--model", "m", "--json")[0]
        for own in ("cat", "horse")
    )
    assert [own["text"] for own in asked] == ["yes", "no"]
    shares = polyvec.load("m").explain(rows[0][:2]).modalities
    assert max(shares, key=shares.get) == "match"
