"""Files as people save them give what the clean file gives, through index, embed, train and predict."""

import csv
import io
import os
import shutil
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from samples import DATA, MINILM, needs, write_files
from stores import rows_of

from polyvec.read.formats import kind_of

HEADER = ["id", "text", "label"]
TEXTS = {
    "NA": ["The café serves crème brûlée, tea; and cake.", 'She said "bake it" and\nwe baked a cake for €5.'],
    "007": ["The agent’s car is fast, and armed.", "A naïve spy lost the car\nin Zürich."],
}
ROWS = [[f"0{n}{label}", f"{own[n % 2]} Take {n}.", label] for label, own in TEXTS.items() for n in range(4)]


def table(rows=(HEADER, *ROWS), separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


UNTIDY = [["Survey of 2026"], [], ["ID", "Text", "LABEL"], *ROWS[:3], [], ["", "", ""], *ROWS[3:], []]
SAVED = {
    "semicolons.csv": table(separator=";"),
    "tabs.tsv": table(separator="\t"),
    "marked.csv": table().encode("utf-8-sig"),
    "utf-16.csv": table(separator="\t").encode("utf-16"),
    "windows.csv": table(separator=";").replace("\n", "\r\n").encode("cp1252"),
    'Zoë\'s "final" list.CSV': table(UNTIDY),
    "untidy.XLSX": workbook(UNTIDY),
}


def through_every_command(command, source, name):
    """What the commands make of it, with neither its name nor its line ends."""
    command("index", source, "--store", f"{name}.store")
    command("embed", source, "--model", MINILM, "-o", f"{name}.npy")
    command("train", "classifier", source, "--encoder", "bow", "-o", f"{name}.model")
    predicted = command("predict", f"{name}.model", source, "--json")
    return {
        "indexed": [(row["id"], row["text"].split()) for row in rows_of(f"{name}.store") if row["text"]],
        "embedded": np.load(f"{name}.npy"),
        "predicted": [(row["label"], row["score"]) for row in predicted],
    }


def assert_alike(found, clean):
    assert found.pop("embedded") == pytest.approx(clean["embedded"], abs=0.005)
    assert found == {name: clean[name] for name in found}


@pytest.fixture
def clean(command, memory):
    if not memory:
        memory |= through_every_command(command, write_files(Path(), {"a.csv": table()}) / "a.csv", "clean")
    return memory


@pytest.fixture(scope="module")
def memory():
    return {}


def test_the_clean_table_keeps_its_ids_and_labels_as_written(clean):
    assert clean["indexed"] == [(id, text.split()) for id, text, _ in ROWS]
    assert [label for label, _ in clean["predicted"]] == [label for *_, label in ROWS]


@pytest.mark.parametrize("name", SAVED)
def test_a_table_however_it_was_saved(name, command, clean):
    write_files(Path(), {name: SAVED[name]})
    assert_alike(through_every_command(command, name, "saved"), clean)


def test_a_folder_with_odd_names_encodings_and_a_loop_of_links(command):
    names = ["a b.TXT", "b's.Txt", 'c "é".txt', "d.txt"]
    encodings = ["utf-8-sig", "utf-16", "utf-8", "cp1252"]
    for number, (_, text, label) in enumerate(ROWS):
        content = text.replace("\n", "\r\n").encode(encodings[number % 4])
        write_files(
            Path(), {f"clean/{label}/{number}.txt": text, f"odd/{label}/{names[number % 4]}": content}
        )
    os.symlink("..", "odd/NA/up")
    found, clean = (through_every_command(command, own, own) for own in ("odd", "clean"))
    assert [label for label, _ in found["predicted"]] == ["007"] * 4 + ["NA"] * 4
    assert_alike(found, clean)


def test_a_link_to_itself_is_named(command, notes):
    os.symlink("loop.txt", notes / "loop.txt")
    for arguments in (["index"], ["embed", "-o", "a.parquet"], ["train", "bow", "-o", "m"]):
        assert "loop.txt: too many levels of symbolic links" in " ".join(command(*arguments, notes).split())


def test_a_quote_that_never_ends_is_named_by_every_command(command):
    write_files(Path(), {"a.csv": table(), "open.csv": table() + '9,"no end,NA\n10,more,NA\n'})
    command("train", "classifier", "a.csv", "--encoder", "bow", "-o", "m")
    for said in (
        command("index", "open.csv"),
        command("embed", "open.csv", "-o", "a.npy", status=1),
        command("train", "classifier", "open.csv", "--encoder", "bow", "-o", "other", status=1),
        command("predict", "m", "open.csv", status=1),
    ):
        assert "a quote mark is out of place after row 9" in " ".join(said.split())


def test_dates_stay_dates_in_a_workbook_of_predictions(command):
    cells = ["A cake.", date(2026, 2, 1), datetime(2026, 2, 1, 14, 5), "007"]
    write_files(Path(), {"a.csv": table(), "new.xlsx": workbook([["text", "day", "sent", "code"], cells])})
    command("train", "classifier", "a.csv", "--encoder", "bow", "-o", "m")
    command("predict", "m", "new.xlsx", "-o", "out.xlsx")
    _, row = openpyxl.load_workbook("out.xlsx").active.values
    assert row[:5] == ("A cake.", datetime(2026, 2, 1), datetime(2026, 2, 1, 14, 5), "007", "NA")


@pytest.mark.large
def test_every_format_of_picture_and_video(command, tiny_siglip):
    sources = sorted(needs(DATA / "formats").iterdir())
    for number, source in enumerate(sources):
        (folder := Path("in", "ab"[number % 2])).mkdir(parents=True, exist_ok=True)
        if ".tar" in source.suffixes:
            shutil.unpack_archive(source, folder / "unpacked", filter="data")
        else:
            shutil.copy(source, folder / source.name.upper())
    files = [path for path in Path("in").rglob("*") if path.is_file()]
    for path in (own for own in files if kind_of(own) not in ("image", "video")):
        path.unlink()
    count = sum(map(Path.exists, files))
    command("index", "in", "--image-model", tiny_siglip, "--audio-model", "mel")
    assert command("status", "--json")[0]["skipped"] == {}
    command("embed", "in", "--model", tiny_siglip, "-o", "out.npy")
    assert np.isfinite(np.load("out.npy")).all(1).sum() == count
    command("train", "classifier", "in", "--encoder", tiny_siglip, "-o", "m")
    assert [row["label"] in ("a", "b") for row in command("predict", "m", "in", "--json")] == [True] * count
