"""A decoder that crashes, hangs or swells costs only its file."""

import os
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import polyvec
from polyvec import UnreadableFile
from polyvec.read import apart, small_files
from polyvec.read.files import expect_files, read_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces all the caps")

# Each decoding process runs this as it starts.
FAULTY_PILLOW = """
import ctypes
from PIL import Image

def faulty(file, *arguments, sound=Image.open, **options):
    if "crashes" in file.name:
        ctypes.string_at(0)
    if "hangs" in file.name:
        ctypes.PyDLL(None).sleep(600)  # with the GIL held
    if "lingers" in file.name:
        ctypes.CDLL(None).usleep(50_000)  # so that the results before it are sent
    if "swells" in file.name:
        bytes(17 * 2**30)
    return sound(file, *arguments, **options)

Image.open = faulty
"""
CAUSES = {
    "crashes.png": "its decoder crashed (segmentation fault)",
    "hangs.png": "its decoder made no progress for 1.5 s",
    "swells.png": "there is not enough memory to decode it",
}


@pytest.fixture
def pictures(monkeypatch):
    Path("sitecustomize.py").write_text(FAULTY_PILLOW)
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    monkeypatch.setattr(apart, "PATIENCE", 1.5)
    monkeypatch.setattr(apart, "_idle", faulty := [])
    Path("in").mkdir()
    for name in ("a.png", *CAUSES, "z.png"):
        Image.effect_noise((32, 32), 50).save(f"in/{name}")
    yield Path("in")
    for decoder in faulty:
        decoder.close()


def test_index_skips_the_file_and_names_the_cause(pictures, command, tiny_siglip):
    assert "2 encoded" in command("index", pictures, "--image-model", tiny_siglip)
    [status] = command("status", "--json")
    assert {Path(path).name: cause for path, cause in status["skipped"].items()} == CAUSES


def test_embed_writes_a_null_and_the_cause(pictures, command):
    command("embed", pictures, "--model", "hog", "-o", "out.parquet")
    rows = pq.read_table("out.parquet").to_pylist()
    assert [row["error"] for row in rows] == [None, *CAUSES.values(), None]
    assert [bool(row["vector"]) for row in rows] == [True, False, False, False, True]


def test_small_files_around_a_crash_keep_their_places(pictures, monkeypatch):
    monkeypatch.setattr(small_files, "FEWEST", 2)
    Image.new("RGB", (8, 8), "red").save(pictures / "lingers.png")
    paths = [pictures / f"{own}.png" for own in ("a", "lingers", "crashes", "z", "swells", "a")]
    encoder = polyvec.load("color")
    found = list(encoder.encode_each(paths))
    assert [found[2].cause, found[4].cause] == [CAUSES["crashes.png"], CAUSES["swells.png"]]
    good = [0, 1, 3, 5]
    assert np.array_equal([found[at] for at in good], encoder.encode([Image.open(paths[at]) for at in good]))


def test_embed_starts_a_decoder_only_for_files_that_need_one(pictures, notes):
    expect_files(notes)
    assert not apart._idle
    expect_files(pictures / "a.png")
    [decoder] = apart._idle
    assert next(read_file(pictures / "a.png")).content.size == (32, 32)
    assert apart._idle == [decoder]


def test_filter_skips_the_file(pictures, command):
    (pictures / "hangs.png").unlink()
    assert CAUSES["crashes.png"] in " ".join(command("filter", "sobel", pictures, "-o", "out").split())
    assert sorted(os.listdir("out")) == ["a.png.png", "z.png.png"]


def test_a_decoder_is_used_again_after_an_error_and_replaced_once_it_has_ended():
    with pytest.raises(UnreadableFile, match="no such file"):
        apart.once_apart(Path("a.txt"), Path.read_text)
    decoder = apart._idle[-1]
    Path("a.txt").write_text("words")
    assert (apart.once_apart(Path("a.txt"), Path.read_text), apart._idle[-1]) == ("words", decoder)
    decoder.process.kill()
    decoder.process.wait()
    assert apart.once_apart(Path("a.txt"), Path.read_text) == "words"


def test_files_are_read_after_the_working_folder_is_removed(tmp_path, monkeypatch):
    (path := tmp_path / "a.html").write_text("<p>words")
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir("gone")
    (tmp_path / "gone").rmdir()
    assert [item.content for item in read_file(path)] == ["words"]
