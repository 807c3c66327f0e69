"""The wheel works by itself: away from the checkout, and where nothing can be written beside it."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from huggingface_hub import constants
from manual import ROOT
from samples import topic_texts
from serving import serving

pytestmark = pytest.mark.large
SOURCE = ROOT / "src"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """The wheel alone; the dependencies are those of the tests."""
    folder = tmp_path_factory.mktemp("install")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder, ROOT], check=True)
    for package in [*folder.glob("polyvec/**/__init__.py")]:
        package.with_name("__pycache__").touch()  # unlike permissions, a file in the way also stops root
    return folder


@pytest.fixture
def installed(install, tmp_path, monkeypatch):
    """Runs the installed command in a new home, and gives what it printed."""
    before = files_in(install)
    monkeypatch.setenv("PYTHONPATH", str(install))
    monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    home = subprocess.check_output(
        [sys.executable, "-c", "import polyvec; print(polyvec.__file__)"], text=True
    )
    assert Path(home.strip()).is_relative_to(install)
    yield lambda *arguments: subprocess.check_output([install / "bin/polyvec", *arguments], text=True)
    assert files_in(install) == before


def test_the_wheel_holds_the_whole_package(install):
    assert {own for own in files_in(SOURCE) if "__pycache__" not in own.parts} <= files_in(install)


def test_it_indexes_searches_and_serves(installed, install, notes):
    installed("index", notes)
    assert Path(json.loads(installed("search", "baking", "-k", "1", "--json"))["path"]).name == "bread.txt"
    with serving() as (address, _):
        assert b"bread.txt" in urlopen(f"{address}api/search?q=baking&k=1").read()
        assert b"page/main.js" in urlopen(address).read()
        for path in install.glob("polyvec/web/page/*"):
            assert urlopen(f"{address}page/{path.name}").read() == path.read_bytes()


def test_kernels_are_compiled_once_and_kept_in_the_home(installed, tmp_path):
    def compiled_by_training():
        installed("train", "word2vec", "corpus.txt", "-o", "words.model")
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob(".cache/numba/**/*.nbc")}

    Path("corpus.txt").write_text("\n".join(topic_texts()), "utf-8")
    assert (first := compiled_by_training())
    assert compiled_by_training() == first
    assert installed("similar", "words.model", "fruita", "-k", "1").count("fruit") == 1
