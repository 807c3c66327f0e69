"""A decoder that crashes, hangs or swells costs only its file."""

import os
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from PIL import Image

from polyvec import UnreadableFile
from polyvec.read import apart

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
