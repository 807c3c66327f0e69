"""The main job, with the models that users get."""

import runpy
import shutil
from pathlib import Path

import pytest
from samples import recordings, write_files

from polyvec.encoders.whisper import WhisperEncoder

pytestmark = pytest.mark.large

DEMO = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "demo.py"))
GERMAN = "Der Zug nach Hamburg fährt heute wegen eines Unwetters mit zwei Stunden Verspätung ab."


def test_one_list_makes_sense_across_kinds(store):
    DEMO["make_sample"](Path("sample"))
    shutil.copy(recordings()[3], "sample/novel.wav")
    store.index("sample")
    queries = [*DEMO["QUERIES"], "if he had wed a kinder wife", "why the sea rises and falls", "coffee"]
    firsts = [hits[0] for hits in store.search_many(queries)]
    assert [(hit.path.name, hit.match) for hit in firsts] == [
        ("chelsea.png", "picture"),
        ("clip.mp4", "picture"),
        ("sourdough.md", "text"),
        ("lease.txt", "text"),
        ("tickets.csv", "text"),
        ("novel.wav", "speech"),
        ("tides.html", "text"),
        ("coffee.png", "picture"),
    ]
    assert (firsts[1].start_seconds, firsts[1].end_seconds, firsts[4].id) == (3, 6, "T-1041")
    Path("example.txt").write_text("A tabby cat with green eyes.")
    assert store.search(like="example.txt")[0].path.name == "chelsea.png"


def test_other_languages_arriving_later_turn_the_store_multilingual(store, notes, caplog, monkeypatch):
    shutil.copy(recordings()[3], notes / "novel.wav")
    store.index(notes)
    assert "multilingual" not in caplog.text
    monkeypatch.delattr(WhisperEncoder, "_read")  # the transcript must be reused
    store.index(write_files(Path("post"), {"zug.txt": GERMAN}))
    assert "not English" in caplog.text
    texts = [
        (space["model"], space["vectors"]) for space in store.status().spaces if space["modality"] == "text"
    ]
    assert texts == [("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 5)]
    queries = ["a delayed train", "Brot backen", "eine liebenswerte Frau heiraten"]
    assert [hits[0].path.name for hits in store.search_many(queries)] == ["zug.txt", "bread.txt", "novel.wav"]


def test_a_stray_letter_or_a_chosen_model_keeps_english(store):
    files = {
        f"{n}.txt": f"This is note number {n}, and it is written in perfectly ordinary English."
        for n in range(30)
    }
    store.index(write_files(Path("notes"), files | {"zug.txt": GERMAN}))
    store.index(
        write_files(Path("post"), {f"{n}.txt": f"{n}. {GERMAN}" for n in range(30)}), text_model="minilm"
    )
    assert [space["model"] for space in store.status().spaces] == ["sentence-transformers/all-MiniLM-L6-v2"]
