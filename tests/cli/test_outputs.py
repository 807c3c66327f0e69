"""No command writes over what it reads, over a model or a store, or to a bucket."""

import inspect
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from samples import NOTES, write_files
from saved_samples import SAVED, unpacked

import polyvec
from polyvec.cli import show
from polyvec.cli.app import app, run
from polyvec.core.catalogue import TRAINED
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.output_checks import check_not_input
from polyvec.core.places import located
from polyvec.core.saving import MODEL_MARK, STORE_MARK, write_text

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs links")

REFUSAL = re.compile("one of the inputs|one of the indexed files|belongs to the|is not a polyvec model")
MODELS = "word2vec lda tfidf classifier tagger translator language-model gan captioner detector compressor"
INDEXED = "notes/bread.txt"


class Use(NamedTuple):
    line: str  # the output's option comes last
    ending: str  # that the output may have
    reads: str = ""


def filter_uses(name, options=""):
    return [Use(f"filter {name} a.png {options} -o", ".png", "a.png")]


USES = {
    "search": [
        Use("search --queries a.txt -o", ".csv", f"a.txt {INDEXED}"),
        Use("search --like a.csv -o", ".csv", "a.csv"),
    ],
    "embed": [
        Use("embed a.txt --model words.vec -o", ".npy", "a.txt words.vec"),
        Use("embed texts --model word2vec -o", ".npy", "texts/b.txt word2vec/model-1.safetensors"),
        Use("embed files.csv --model hog -o", ".parquet", "files.csv a.png"),
        Use("embed a.npy --model compressor -o", ".npy", "a.npy"),
    ],
    "predict": [
        Use("predict classifier a.csv -o", ".csv", "a.csv"),
        Use("predict classifier texts -o", ".csv", "texts/b.txt"),
        Use("predict translator texts -o", ".txt", "texts/b.txt"),
        Use("predict tagger a.txt --names a.csv -o", ".csv", "a.txt a.csv"),
        Use("predict detector a.png -o", ".png", "a.png"),
    ],
    "classify": [Use("classify texts --labels a.txt -o", ".csv", "a.txt texts/b.txt")],
    "explain": [
        Use("explain classifier a.txt -o", ".html", "a.txt"),
        Use("explain classifier texts -o", ".html", "texts/b.txt"),
        Use("explain .polyvec bread -o", ".html", INDEXED),
    ],
    "generate": [Use("generate language-model -o", ".txt"), Use("generate gan -o", ".png")],
    "similar": [Use("similar words.vec dog --plot", ".png", "words.vec")],
    "topics": [Use("topics lda -o", ".html")],
    "export": [Use("export words.vec -o", ".vec", "words.vec"), Use("export -o", ".parquet", INDEXED)],
    "cluster": [Use("cluster --labels a.txt -o", ".csv", f"a.txt {INDEXED}")],
    "duplicates": [Use("duplicates -o", ".csv", INDEXED)],
    "caption": [Use("caption pictures -o", ".csv", "pictures/b.png")],
    "ask": [Use("ask files.csv Why? --choices a.txt -o", ".csv", "files.csv a.png a.txt")],
    "detect": [Use("detect a.png -o", ".png", "a.png")],
    "segment": [Use("segment a.png --model detector -o", ".png", "a.png")],
    "stylize": [
        Use("stylize a.png --style pictures/b.png -o", ".png", "a.png pictures/b.png"),
        Use("stylize --style a.png -o", ".png", "a.png"),
    ],
    "filter convolve": filter_uses("convolve", "--kernel 1"),
    "filter flow": [Use("filter flow a.png pictures/b.png -o", ".png", "a.png pictures/b.png")],
    **{
        f"filter {name}": filter_uses(name)
        for name in ("box", "shift", "gain", "sharpen", "sobel", "gabor", "pool", "hog")
    },
    **{f"train {kind}": [Use(f"train {kind} texts -o", "", "texts/b.txt")] for kind in TRAINED},
}
EVERY_USE = [pytest.param(use, id=use.line) for uses in USES.values() for use in uses]


def commands_that_write(group, *words):
    for name in group:
        if name.startswith("-"):
            continue
        if function := group[name].default_command:
            parameters = inspect.signature(function).parameters
            if {"output", "plot"} & set(parameters) or "'-o'" in str(function.__annotations__):
                yield " ".join([*words, name])
        else:
            yield from commands_that_write(group[name], *words, name)


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    folder, saved = tmp_path_factory.mktemp("things"), SAVED / "format-1"
    for kind in MODELS.split():
        unpacked(saved, kind, folder)
    picture = (saved / "inputs/0.png").read_bytes()
    files = {"a.txt": "dog\ncat\n", "texts/b.txt": "The dog.", "a.csv": "text,name\nThe cat.,cat\n"}
    files |= {"a.png": picture, "pictures/b.png": picture, "files.csv": "file\na.png\n"}
    write_files(folder, files | {"words.vec": "2 2\ndog 1 0\ncat 0 1\n"})
    shutil.copy(saved / "inputs/vectors.npy", folder / "a.npy")
    polyvec.Store(folder / ".polyvec").index(write_files(folder / "notes", NOTES), text_model="minilm")
    return folder


@pytest.fixture
def refused(things, monkeypatch, capsys):
    """Run a line among the things, see that it fails before any work and changes nothing, and give why."""

    def state():
        paths = (os.path.join(top, name) for top, inner, names in os.walk(".") for name in inner + names)
        return {
            path: (own.st_ino, own.st_size, own.st_mtime_ns) for path in paths for own in [os.lstat(path)]
        }

    def check(line, output):
        before = state()
        status = run([*line.split(), str(output)])
        said = " ".join(capsys.readouterr().err.split())
        assert status in (1, 2), output
        assert state() == before, output
        return said

    @contextmanager
    def no_work(title):
        yield lambda *_: pytest.fail(f"{title} has begun.")

    monkeypatch.chdir(things)
    monkeypatch.setattr(show, "progress_bar", no_work)
    return check


@contextmanager
def linked(link, target):
    link.symlink_to(os.path.abspath(target))
    try:
        yield link
    finally:
        link.unlink()


def test_every_command_that_writes_is_tried_here():
    assert set(commands_that_write(app)) == set(USES)


@pytest.mark.parametrize("use", EVERY_USE)
def test_an_output_is_never_an_input(use, refused, tmp_path):
    other = tmp_path / f"other{use.ending}"
    for path in map(Path, use.reads.split()):
        said = refused(use.line, path)
        assert REFUSAL.search(said) or path.suffix != use.ending, said
        with linked(other, path):
            assert REFUSAL.search(refused(use.line, other)), path
        if path != Path(INDEXED):  # now the input is the link, and the output holds its only copy
            path.rename(other)
            try:
                with linked(path, other):
                    assert REFUSAL.search(refused(use.line, other)), path
            finally:
                other.rename(path)
    assert REFUSAL.search(refused(use.line, f".polyvec/new{use.ending}"))
    for path in (f"lda/{MODEL_MARK}", f".polyvec/{STORE_MARK}"):
        with linked(other, path):
            assert REFUSAL.search(refused(use.line, other)), path


@pytest.mark.parametrize("use", EVERY_USE)
def test_an_output_in_a_bucket_is_refused_before_a_model_is_loaded(use, refused, monkeypatch):
    monkeypatch.setattr("polyvec.encoders.load.load_any", lambda *_: pytest.fail("A model was loaded."))
    assert "on this machine" in refused(use.line, f"s3://bucket/out{use.ending}")


@pytest.mark.parametrize("line", ["export words.vec -o", *(f"train {kind} a.csv -o" for kind in TRAINED)])
def test_a_model_replaces_no_folder_but_a_model(line, refused, tmp_path):
    theirs = write_files(tmp_path / "theirs", {"model-1.safetensors": "of another program"})
    for folder in ("texts", theirs, ".polyvec"):
        assert REFUSAL.search(refused(line, folder))
    assert [path.read_text() for path in theirs.iterdir()] == ["of another program"]


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("train classifier a.csv --encoder tfidf/ -o", "tfidf"),
        ("export word2vec -o", "word2vec"),
        ("filter box pictures -o", "pictures"),
        ("detect a.png -o", f"detector/{MODEL_MARK}"),
        ("generate gan -o", "gan/samples.png"),
        ("export words.vec -o", "~/words.vec"),
    ],
)
def test_other_names_of_what_is_read(line, output, refused, things, monkeypatch):
    monkeypatch.setenv("HOME", str(things))
    assert REFUSAL.search(refused(line, output))


def test_the_library_writes_only_on_this_machine(things):
    model = polyvec.load(things / "word2vec")
    for write in (model.save, model.export, lambda path: write_text(Path(path), "")):
        with pytest.raises(UsageError, match="on this machine"):
            write("s3://bucket/out.vec")
    assert not os.listdir()


def test_an_input_in_a_bucket_is_no_local_file():
    write_files(Path(), {"s3:/bucket/a.txt": "", "b.txt": ""})
    inputs = [located("s3://bucket/a.txt"), "s3://bucket/a.txt", Path("b.txt")]
    check_not_input(Path.cwd() / "s3:/bucket/a.txt", inputs)
    with pytest.raises(PolyvecError, match="one of the inputs"):
        check_not_input(Path("b.txt"), inputs)
