import itertools
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from samples import NOTES, cosines, photo, tone, topic_lines, write_files, write_media, write_pdf

import polyvec
from polyvec import PolyvecError
from polyvec.store import upkeep


def names(hits):
    return [hit.path.name for hit in hits]


def test_meaning_is_found_without_a_shared_word(store, notes):
    store.index(notes)
    hits = store.search("making bread")
    assert names(hits)[0] == "bread.txt"
    assert [hit.rank for hit in hits] == [1, 2, 3]
    assert 1 > hits[0].score > 0.4 > hits[1].score >= hits[2].score > 0


def test_an_exact_code_is_found_among_its_near_twins(store):
    rows = "".join(f"r{n},Invoice INV-{2020 + n % 7}-{n // 7:04} was paid,SKU{n}X\n" for n in range(700))
    buried = "The meeting went over many things. " * 25 + "Someone mentioned INV-2021-2022 in passing."
    store.index(write_files(Path("notes"), {"invoices.csv": f"id,text,sku\n{rows}", "minutes.txt": buried}))
    assert store.search("INV-2023-0042")[0].id == "r297"
    assert names(store.search("inv-2021-2022"))[0] == "minutes.txt"
    hit = store.search("SKU501X")[0]
    assert (hit.id, hit.fields) == ("r501", {"sku": "SKU501X"})
    assert store.search("r77")[0].id == "r77"


def test_a_code_is_found_inside_chinese_text(store):
    files = {f"{n}.txt": f"订单编号是AB77{n}已经发货" for n in range(30)}
    store.index(write_files(Path("notes"), files), text_model="minilm")
    assert names(store.search("AB7717"))[0] == "17.txt"


def test_a_hit_says_where_it_is(store, notes):
    long = "Filler about nothing much.\r\n" * 4000 + "\r\nThe lighthouse keeper wound the lamp at dusk.\r\n"
    write_pdf(
        write_files(notes, {"long.txt": long}) / "manual.pdf", ["Contents", "How to descale the kettle"]
    )
    store.index(notes)
    hit = store.search("lighthouse keeper")[0]
    assert "lighthouse" in hit.text
    assert hit.text == long[hit.start_char : hit.end_char]
    assert store.search("removing limescale from a kettle")[0].page == 2


def test_a_long_file_appears_once_and_hides_no_other(store, notes):
    store.index(write_files(notes, {"book.txt": "\n\n".join([f"{NOTES['bread.txt']} " * 8] * 200)}))
    assert sorted(names(store.search("bake a loaf", k=50))) == [
        "book.txt",
        "bread.txt",
        "lease.md",
        "tides.txt",
    ]
    assert sorted(names(store.search("bake a loaf", k=2))) == ["book.txt", "bread.txt"]


@pytest.mark.parametrize("query", ['"half a quote', "a:b AND (c", "the", "!?", "東京", "x'; --", "\ud83d"])
def test_any_query_is_only_text(store, notes, query):
    store.index(notes)
    assert len(store.search(query)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": " "}, "some words"),
        ({}, "either words"),
        ({"query": "a", "k": 0}, "at least 1"),
        ({"query": "a", "kind": "photo"}, "choose one of"),
        ({"like": "absent.jpg"}, "no such file"),
    ],
)
def test_wrong_searches_are_explained(store, notes, arguments, message):
    store.index(notes)
    with pytest.raises(PolyvecError, match=message):
        store.search(**arguments)


@pytest.fixture
def mixed(store, notes):
    cat, cup, bike = (
        photo(name).resize((320, 240)) for name in ("chelsea.png", "coffee.png", "motorcycle_left.png")
    )
    cat.save(notes / "cat.png")
    write_media(notes / "clip.mkv", list(enumerate([bike, bike, cup])), tone(3, 3000))
    write_media(notes / "hum.wav", wave=tone(2, 100))
    write_media(notes / "silence.wav", wave=tone(1) * 0)
    store.index(notes, image_model="resnet18", audio_model="whisper-tiny")
    return store


def test_search_by_example_in_each_kind(mixed, notes, caplog):
    photo("coffee.png").save("example.jpg")
    hit = mixed.search(like="example.jpg")[0]
    assert (hit.path.name, hit.kind, hit.match, hit.start_seconds) == ("clip.mkv", "video", "picture", 2)
    assert names(mixed.search(like="example.jpg", kind="image")) == ["cat.png"]
    hit = mixed.search(like=write_media(Path("example.wav"), wave=tone(1, 2900)))[0]
    assert (hit.path.name, hit.match) == ("clip.mkv", "sound")
    Path("example.txt").write_text("High and low water at the harbour follow the moon.")
    assert names(mixed.search(like="example.txt"))[0] == "tides.txt"
    assert mixed.status().skipped == {str(notes / "silence.wav"): "it is silent"}
    assert len(mixed.search("a cat")) == 3
    assert "Pictures are left out" in caplog.text


def test_export_keeps_spaces_apart_and_rows_in_line(mixed, minilm):
    assert mixed.export("all.parquet") == 8
    rows = pq.read_table("all.parquet").to_pylist()
    assert all(
        sum(row[f"{name}_vector"] is not None for name in ("text", "picture", "sound")) == 1 for row in rows
    )
    with pytest.raises(PolyvecError, match="Give --space"):
        mixed.export("all.npy")
    mixed.export("text.npy", space="text")
    texts = [row["text"] for row in rows if row["match"] == "text"]
    assert cosines(np.load("text.npy"), minilm.encode(texts)).min() > 0.9999


def test_the_approximate_index_is_built_kept_current_and_as_good(store, monkeypatch):
    words = itertools.product(
        ["red", "old", "tiny", "wet", "fast"], ["dog", "car", "hat", "pie", "boat", "tree"], range(70)
    )
    notes = write_files(Path("notes"), {"a.csv": "text\n" + "".join(f"a {a} {b} {n}\n" for a, b, n in words)})
    exact = polyvec.Store("exact")
    exact.index(notes)
    monkeypatch.setattr(upkeep, "APPROXIMATE_FROM", 2000)
    store.index(notes)
    assert [found.status().spaces[0]["approximate"] for found in (exact, store)] == [False, True]
    assert [hit.id for hit in store.search("a damp puppy")] == [
        hit.id for hit in exact.search("a damp puppy")
    ]

    store.index(write_files(notes, {"new/zoo.txt": "The zebra has stripes."}))
    assert names(store.search("a striped horse"))[0] == "zoo.txt"
    assert names(store.search("a damp puppy", under=notes / "new")) == ["zoo.txt"]
    photo("coffee.png").save(notes / "cup.jpg")
    store.index(notes, image_model="resnet18")
    photo("chelsea.png").save(notes / "cat.jpg")
    store.index(notes)
    assert names(store.search(like=notes / "cat.jpg")) == ["cat.jpg", "cup.jpg"]
    (notes / "a.csv").unlink()
    store.index(notes)
    assert names(store.search("a damp puppy")) == ["zoo.txt"]


@pytest.mark.parametrize("known", [0, 3])
def test_texts_that_a_model_knows_no_word_of_hide_no_others(store, monkeypatch, known):
    monkeypatch.setattr(upkeep, "APPROXIMATE_FROM", 100)
    polyvec.Word2Vec(dim=16, epochs=1).fit(topic_lines(200)).save("words")
    rows = [f"q{n}z" for n in range(200)] + ["fruita", "metalb", "fruitc"][:known]
    store.index(write_files(Path("notes"), {"a.csv": "\n".join(["text", *rows])}), text_model="words")
    assert {hit.text for hit in store.search("fruitb")} == set(rows[200:])
    assert [hit.text for hit in store.search("q7z")] == ["q7z"]


def test_a_file_is_found_by_its_name(store):
    texts = {"IMG_1054.txt": "Bread.", "IMG_10541.txt": "IMG 105", "My tax 2020.TXT": "Soup.", "b.txt": "tax"}
    store.index(folder := write_files(Path("notes"), texts))
    for query in ("img_1054", "IMG_1054.txt"):
        assert [hit.path.name for hit in store.search(query) if hit.score > 0.99] == ["IMG_1054.txt"]
    assert names(store.search("my tax 2020.txt"))[0] == "My tax 2020.TXT"
    assert names(store.search("IMG_1054", under=folder / "b.txt")) == ["b.txt"]
