import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from archive_samples import as_bytes, mail, mbox
from samples import NOTES, photo, write_files
from serving import ROWS
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import polyvec
from polyvec.read.columns import InputColumns
from polyvec.read.examples import examples_from
from polyvec.read.inputs import read_inputs
from polyvec.tasks.explore import layout
from polyvec.tasks.explore.atlas import Views
from polyvec.tasks.explore.labelling import Labelling
from polyvec.text.marks import marked


def labelling(store):
    return Labelling(store, Views(store))


def give(store, **labels):
    for word, label in labels.items():
        labelling(store).give([store.find(word)[0].key], label)


def labelled(store):
    labels, missing = labelling(store).current()
    return {hit.text.split()[-1]: labels[hit.key] for hit in store.get(list(labels))}, len(missing)


def test_labels_follow_moves_edits_and_a_change_of_model(store, notes):
    long = "many words and more " * 200
    messages = [mail("a", "alpha"), mail("b", "beta")]
    tables = {"a.csv": f"text\nred one\n{long}tail\nblue two\n", "b.csv": "id,text\nx,green three\n"}
    store.index(write_files(notes, tables | {"in.mbox": mbox(*messages)}))
    give(store, dough="food", tenant="law", moon="sea", red="warm", tail="long", green="plant", beta="second")
    (notes / "bread.txt").rename(notes / "sea/loaf.txt")
    (notes / "sea/tides.txt").unlink()
    changes = {
        "bread.txt": "Something else entirely",
        "lease.md": "The tenant pays weekly",
        "a.csv": f"text\nblue two\nnew four\nred one\n{long}tail\n",
        "b.csv": "id,text\ny,grey five\nx,green edited\n",
        "in.mbox": mbox(messages[1], mail("c", "gamma")),
    }
    polyvec.Word2Vec(dim=8, min_count=1).fit([own.split() for own in NOTES.values()]).save("words")
    store.index(write_files(notes, changes), text_model="words")
    found, missing = labelled(store)
    assert (
        found.items()
        >= {"oven.": "food", "weekly": "law", "one": "warm", "edited": "plant", "beta": "second"}.items()
    )
    assert (len(found), "long" in found.values(), missing) == (6, True, 1)
    assert "tides.txt,,,sea,,yes" in labelling(store).table().decode()
    store.index(write_files(notes, {"back.txt": NOTES["sea/tides.txt"]}))
    give(store, tenant=None)
    assert (labelled(store)[0]["day."], "weekly" in labelled(store)[0]) == ("sea", False)


def test_a_row_that_was_shown_before_its_table_changed_is_never_mistaken(store):
    store.index(write_files(Path("rows"), {"a.csv": "text\nred one\nblue two\n"}))
    [shown] = store.find("red")
    store.index(write_files(Path("rows"), {"a.csv": "text\nnew first\nred one\nblue two\n"}))
    with pytest.raises(polyvec.PolyvecError, match="has changed since"):
        labelling(store).give([shown.key], "warm")


def test_a_file_that_returns_has_its_label(store):
    for text in ("first scan", "second scan", "first scan"):
        store.index(write_files(Path("scans"), {"a.txt": text}))
        if not labelled(store)[0]:
            give(store, first="bill")
        elif text[0] == "s":
            give(store, second="letter")
    assert labelled(store)[0] == {"scan": "bill"}


def test_an_attached_pictures_label_stays_with_it_when_messages_shift(store, tiny_siglip):
    messages = [
        mail("a", "b", {"image.jpg": as_bytes(photo(name), "JPEG")}, Date=f"{day} Mar 2020 10:00 +0000")
        for day, name in enumerate(("coffee.png", "rocket.jpg"), 1)
    ]
    store.index(write_files(Path("mail"), {"in.mbox": mbox(*messages)}), image_model=tiny_siglip)
    labelling(store).give([store.browse(kind="image")[0].key], "rocket")
    store.index(write_files(Path("mail"), {"in.mbox": mbox(*messages[::-1])}))
    assert [own.date[:10] for own in store.get(list(labelling(store).current()[0]))] == ["2020-03-02"]


def test_labels_survive_a_kill_in_the_middle_of_a_write(store, notes):
    store.index(notes)
    give(store, dough="food")
    script = (
        "import os, sqlite3, sys; book = sqlite3.connect(sys.argv[1]); book.execute('PRAGMA cache_size = 1');"
        "book.execute('UPDATE labels SET label = hex(zeroblob(1000000))'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script, store.path / "labels.sqlite"])
    assert labelled(store) == ({"oven.": "food"}, 0)


def test_a_classifier_learns_from_the_labels(store):
    store.index(write_files(Path("rows"), {"a.csv": "\n".join(["text", *ROWS, "The weather is mild"])}))
    with pytest.raises(polyvec.PolyvecError, match="Give two labels"):
        labelling(store).learn()
    give(store, soup="=a, b", cake="=a, b", stew="=a, b", tennis="007", golf="007", rugby="007")
    [report], guesses = labelling(store).learn()
    assert (report.labelled, report.accuracy, store.get([guesses[0].key])[0].row) == (6, 1, 21)
    rows = list(csv.DictReader(labelling(store).table(with_guesses=True).decode().splitlines()))
    assert [own["label"] for own in sorted(rows, key=lambda own: int(own["id"]))][:20] == ["'=a, b"] * 10 + [
        "007"
    ] * 10
    assert [bool(own["score"]) for own in rows] == [False] * 6 + [True] * 15


def test_exported_labels_teach_only_what_was_labelled(store, caplog):
    store.index(write_files(Path("rows"), {"a.csv": "\n".join(["text", *ROWS]), "gone.txt": "Old rubbish"}))
    store.index(write_files(Path("whole"), {"b.txt": "A long match of hurling"}))
    give(
        store,
        soup="food",
        cake="food",
        stew="food",
        tennis="sport",
        golf="sport",
        hurling="sport",
        rubbish="x",
    )
    Path("rows/gone.txt").unlink()
    store.index(Path("rows"), prune=True)
    (path := Path("labels.csv")).write_bytes(labelling(store).table(with_guesses=True))
    examples = examples_from(path, {}, labelled=True)
    inputs = {own for [own] in examples.rows}
    assert sorted(examples.labels) == ["food"] * 3 + ["sport"] * 3
    assert (len(inputs), inputs - {*ROWS}) == (6, {Path("whole/b.txt").resolve()})
    assert "15 guessed labels" in caplog.text
    assert "1 missing item" in caplog.text
    assert polyvec.Classifier().fit(path).predict(["We had soup for dinner"]).tolist() == ["food"]
    named = examples_from(path, {"text_column": "text"}, labelled=True)
    assert {file for _, file in named.rows} == {None, Path("whole/b.txt").resolve()}
    with pytest.raises(polyvec.PolyvecError, match="parts of files"):
        read_inputs(path, InputColumns(), prefer_files=True)


@pytest.mark.parametrize("exact", [4096, 100])
def test_a_layout_keeps_planted_groups_apart(exact, monkeypatch):
    monkeypatch.setattr(layout, "EXACT", exact)
    random, groups = np.random.default_rng(0), np.arange(1200) % 12
    vectors = (random.normal(size=(12, 64))[groups] + random.normal(size=(1200, 64))).astype(np.float32)
    points = layout.lay_out(vectors)
    assert KNeighborsClassifier().fit(points[:600], groups[:600]).score(points[600:], groups[600:]) > 0.98
    assert trustworthiness(vectors, points) > 0.95


@pytest.mark.parametrize("size", [1, 2, 3, 7, 5000])
def test_a_layout_of_copies_stays_on_the_sheet(size):
    points = layout.lay_out(np.ones((size, 8), np.float32))
    assert points.shape == (size, 2)
    assert np.abs(points - 0.5).max() <= 0.501


def test_marks_join_up_to_the_text():
    assert marked("Baking 😀 bakes", ["bake"], []) == ["", "Baking", " 😀 ", "bakes", ""]
