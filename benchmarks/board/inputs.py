"""The board's inputs, from Debian packages that no feature was developed on. Each is made once and kept."""

import csv
import functools
import random
import re
import shutil
import subprocess
import sys

import numpy as np
from common import MINILM, WHISPER, WORK, debian

SUBJECTS = ["computers", "law", "politics", "science", "songs-poems"]


def kept(make):
    """`make(path, *arguments)` writes a file or folder, whose name ends as its last argument's does."""

    @functools.wraps(make)
    def path_of(*arguments):
        path = WORK / "board" / "-".join([make.__name__, *map(str, arguments)])
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            make(scratch := path.with_name(f"new-{path.name}"), *arguments)
            scratch.rename(path)
        return path

    return path_of


def polyvec(*arguments):
    subprocess.run([sys.executable, "-m", "polyvec", *map(str, arguments)], check=True, capture_output=True)


def quotations(subjects=None):
    """With their subjects, in a fixed random order."""
    folder = debian("fortunes") / "usr/share/games/fortunes"
    found = {
        " ".join(text.split()): path.name
        for path in sorted(folder.iterdir())
        if not path.suffix and path.name in (subjects or [path.name])
        for text in path.read_text(errors="replace").split("\n%\n")
        if len(text) < 800 and len(re.findall(r"[a-z]{3}\b", text)) > 3 and "\b" not in text
    }
    return random.Random(0).sample(list(found.items()), len(found))


@kept
def sayings(path, count, ending):
    """One on each line of a .txt file, or a .csv table with their subjects as labels."""
    with path.open("w", newline="") as file:
        if ending == ".txt":
            file.writelines(f"{text}\n" for text, _ in quotations()[:count])
        else:
            rows = quotations(SUBJECTS if count <= 2000 else None)[:count]
            csv.writer(file).writerows([("text", "label"), *rows])


@kept
def sentences(path, count, ending):
    plain = (text for text, _ in quotations() if re.fullmatch(r"[A-Z][a-z, ]{30,90}\.", text))
    path.write_text("".join(f"{text}\n" for text in list(plain)[:count]))


def manual_pages(parts):
    folder = debian("python3.11-doc") / "usr/share/doc/python3.11-doc/html/_sources"
    return sorted(
        path for part in parts.split("+") for path in folder.glob(f"{part.strip('_') or '**'}/*.txt")
    )


@kept
def manual(path, parts):
    """A folder with some parts of Python's manual."""
    path.mkdir()
    for page in manual_pages(parts):
        shutil.copy(page, path / f"{page.parent.name}-{page.name}")


@kept
def corpus(path, parts, ending):
    """The words of the manual in lower case, with a section on each line. `_` stands for all its parts."""
    sections = (own for page in manual_pages(parts) for own in re.split(r"\n[-=]{4,}\n", page.read_text()))
    lines = (re.findall(r"[a-z]{2,}", own.lower())[:9000] for own in sections)
    path.write_text("".join(" ".join(words) + "\n" for words in lines if len(words) > 9))


def example(name):
    return debian("opencv-doc") / "usr/share/doc/opencv-doc/examples/data" / name


def wallpaper(name):
    return debian("mate-backgrounds") / "usr/share/backgrounds/mate/nature" / name


@kept
def photos(path, count):
    """Small ones, and every fourth of 2 to 5 megapixels."""
    names = "messi5 aero1 aloeL apple baboon board building butterfly fruits home leuvenA orange left01"
    small = [example(f"{name}.jpg") for name in f"{names} squirrel_cls starry_night stuff blox left".split()]
    large = sorted(wallpaper("").iterdir())
    path.mkdir()
    for number in range(count):
        shutil.copy((large if number % 4 == 3 else small).pop(0), path)


def prompt(name):
    """A telephone exchange's recorded speech, at 8 kHz."""
    return next(debian("asterisk-core-sounds-en-wav").glob(f"usr/share/asterisk/sounds/*/{name}.wav"))


@kept
def prompts(path, count):
    path.mkdir()
    for own in sorted(prompt("demo-instruct").parent.glob("*.wav"))[:count]:
        shutil.copy(own, path)


@kept
def stores(path, count):
    """Our store of some sayings, and a LanceDB table with the same vectors and a keyword index."""
    import lancedb
    import pyarrow as pa

    from polyvec import Store

    (store := Store(path / "ours")).index(sayings(count, ".csv"), text_model=MINILM)
    [column] = store.snapshot().sizes
    rows = store.snapshot().dataset.to_table(["text", column])
    vectors = rows[column].cast(pa.list_(pa.float32(), 384))
    table = lancedb.connect(path).create_table("theirs", pa.table({"text": rows["text"], "vector": vectors}))
    table.create_fts_index("text")


@kept
def vectors(path, count, ending):
    """Noisy copies of the sayings' vectors."""
    import lance

    known = np.stack(lance.dataset(stores(12_000) / "theirs.lance").to_table()["vector"].to_numpy())
    noise = np.random.default_rng(0).standard_normal((count, 384), np.float32)
    np.save(path, np.resize(known, noise.shape) + noise / 100)


@kept
def word_vectors(path, count):
    """Random ones, since the time of a query does not depend on them, in each side's own format."""
    from gensim.models import KeyedVectors

    import polyvec

    path.mkdir()
    theirs, matrix = KeyedVectors(100), np.random.default_rng(0).standard_normal((count, 100), np.float32)
    theirs.add_vectors([f"word{number}" for number in range(count)], matrix)
    theirs.save(str(path / "theirs"), sep_limit=0)
    theirs.save_word2vec_format(path / "words.bin", binary=True)
    polyvec.load(path / "words.bin").save(path / "ours")


@kept
def classifiers(path):
    import pickle

    from board import peers

    polyvec("train", "classifier", table := sayings(300, ".csv"), "-o", path / "ours")
    (path / "theirs").write_bytes(pickle.dumps(peers.train_classifier(table)()))


@kept
def parsers(path):
    """Both at their full size and briefly trained, which is enough for a timing."""
    from syntax import EWT, train_spacy

    polyvec("train", "parser", EWT["dev"], "--epochs", 3, "-o", path / "ours")
    train_spacy(path / "theirs", "dev", 200)


@kept
def grammars(path):
    """Learned from 100 trees, and the same rules for NLTK."""
    import pickle

    from syntax import phrase_trees

    import polyvec

    (model := polyvec.Grammar().fit(phrase_trees("train")[:100])).save(path / "ours")
    lines = sentences(20, ".txt").read_text().splitlines()
    tokens = {own: model.terminals(re.findall(r"\w+|\S", own)) for own in lines}
    (path / "theirs").write_bytes(pickle.dumps((model.to_nltk(), tokens)))


@kept
def converted(path, name):
    """A model in CTranslate2's format."""
    from ctranslate2.converters import TransformersConverter

    source = {"t5": "google-t5/t5-small", "whisper": WHISPER}[name]
    TransformersConverter(source, copy_files=["tokenizer.json"]).convert(str(path))


@kept
def passage(path, words, ending):
    path.write_text(" ".join(" ".join(text for text, _ in quotations(SUBJECTS)[-50:]).split()[:words]))
