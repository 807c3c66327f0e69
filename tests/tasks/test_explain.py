from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import labelled_texts, marked_pictures, photo, write_files

import polyvec
from polyvec import Classifier
from polyvec.tasks.classify.views import View

TEXTS, LABELS = labelled_texts()


@pytest.mark.parametrize("settings", [{"encoder": "tfidf"}, {"network": "lstm", "width": 32, "epochs": 10}])
def test_the_deciding_word_weighs_most(settings):
    model = Classifier(**settings).fit(TEXTS, LABELS)
    found = model.explain(text := "riverb  metala,\nriverc rivera")
    assert (found.label, "".join(word for word, _ in found.words)) == ("river", text)
    assert min(found.words, key=lambda own: own[1])[0].strip() == "metala,"
    assert max(model.explain(text, "Metal").words, key=lambda own: own[1])[0].strip() == "metala,"
    assert len(model.explain("rivera fruita " * 5000).words) <= 8
    if "network" in settings:
        assert sum(weight for _, weight in found.attention) == pytest.approx(1, abs=1e-4)
        assert found.neighbours[0]["label"] == "river"


def test_an_input_is_encoded_once_as_it_is(monkeypatch):
    pictures, places = marked_pictures(20)
    model = Classifier(encoder=["tfidf", "hog"]).fit(list(zip(TEXTS, pictures, strict=False)), places)
    text, seen, encode = "rivera metala", [], View.encode

    def noting(view, rows, *others):
        seen.extend(view.modality for row in rows if row[view.slot] is (text, pictures[0])[view.slot])
        return encode(view, rows, *others)

    monkeypatch.setattr(View, "encode", noting)
    found = model.explain((text, pictures[0]))
    assert seen == ["text", "picture", "text"]  # the last among the texts that lack a word
    whole, without = model.decision_function([(text, pictures[0]), ("metala", pictures[0])])
    assert abs(found.words[0][1]) == pytest.approx(abs(whole - without), abs=1e-4)


def test_every_map_of_a_network_points_at_the_square(command):
    pictures, places = marked_pictures(size=48)
    Classifier(network="cnn", epochs=6).fit(pictures, places).save("m")
    found = polyvec.load("m").explain(pictures[0])
    assert list(found.maps) == ["Occlusion", "Saliency", "Grad-CAM"]
    for name in ("Occlusion", "Grad-CAM"):
        heat = found.maps[name]
        assert max(np.unravel_index(heat.argmax(), heat.shape)) <= len(heat) / 2
    assert list(found.sheets) == ["First filters", "First feature maps"]
    Image.fromarray(pictures[0]).save("a.png")
    command("explain", "m", "a.png", "-o", "why.png")
    command("explain", "m", "a.png", "-o", "why.html")
    assert Image.open("why.png").width > 800
    assert Path("why.html").read_text().count("data:image/png") == 6
    assert "one of the inputs" in command("explain", "m", "a.png", "-o", "a.png", status=1)
    assert "no file or folder b.png" in command("explain", "m", "b.png", status=1)


def test_a_page_keeps_text_as_text(command):
    Classifier(encoder="tfidf").fit(TEXTS, [f"<i>{label}" for label in LABELS]).save("m")
    assert "For: rivera" in command("explain", "m", "rivera <b>$x$ $y$</b>", "-o", "why.html")
    assert "<i>" not in (page := Path("why.html").read_text())
    assert "&lt;b&gt;" in page
    assert "nothing to explain" in command("explain", "m", " ", status=2)
    command("explain", "m", r"rivera $\bad$ 東京", "-o", "why.png")


def test_why_a_search_matched(command):
    write_files(Path("in"), {"a.txt": "On Tuesday afternoon the puppy was outside", "b.txt": "Taxes are due"})
    command("index", "in")
    [found] = command("explain", ".polyvec", "dog", "--json")
    assert max(found["words"], key=lambda own: own[1])[0].strip() == "puppy"
    assert "there are 2 hits" in command("explain", ".polyvec", "dog", "--row", 3, status=2)


@pytest.mark.large
def test_why_a_picture_matched(store):
    Path("in").mkdir()
    both = Image.new("RGB", (600, 300))
    both.paste(photo("chelsea.png").resize((300, 300)))
    both.paste(photo("coffee.png").resize((300, 300)), (300, 0))
    both.save("in/both.png")
    store.index("in")
    heat = polyvec.explain_hit(store, store.search("a cup of coffee")[0]).maps["Occlusion"]
    assert heat[:, 4:].mean() > heat[:, :3].mean()
