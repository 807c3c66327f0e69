"""Tiny files with the names that the manual's examples use."""

import csv
import json
import re
import shutil
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from language_samples import PEOPLE, bio, entities, pairs, sentences, text_of, treebank
from manual import ROOT
from openpyxl import Workbook
from picture_samples import write_scenes
from PIL import Image
from pyarrow import parquet
from samples import NOTES, marked_pictures, photo, tone, write_files, write_media
from serving import FOOD, SPORT

PHOTOS = ["chelsea.png", "coffee.png", "rocket.jpg", "astronaut.png"]
SENTENCES = [text_of(rows) for rows in sentences(40)]
ARTICLES = [
    *((f"A recipe for {own} {how}", "food") for own in FOOD for how in ("with butter", "from the oven")),
    *((f"The {own} team won {what}", "sport") for own in SPORT for what in ("a cup", "at the bank")),
]
CORPUS = "the king is a man\nthe queen is a woman\nthe king and the queen live in New York\n" * 30
TREES = "(S (NP (DT the) (NN dog)) (VP (VBD saw) (NP (DT a) (NN cat))))\n(S (NP (PRP I)) (VP (VBD left)))\n"


def text(content):
    return lambda path: path.write_text(content, "utf-8")


def folder(files):
    return lambda path: write_files(path, files)


def table(*rows):
    def write(path):
        if path.suffix == ".xlsx":
            book = Workbook()
            for row in rows:
                book.active.append(row)
            return book.save(path)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, "excel-tab" if path.suffix == ".tsv" else "excel").writerows(rows)

    return write


def picture(path, name=PHOTOS[0], turn=0):
    photo(name).resize((96, 64)).rotate(turn).save(path)


def pictures(path, count):
    path.mkdir()
    for number, name in enumerate(islice(cycle(PHOTOS), count)):
        picture(path / f"{number}.jpg", name, 25 * (number // len(PHOTOS)))


def picture_table(names, *rows):
    """Its first column names twelve pictures."""

    def write(path):
        pictures(own := path.with_name(f"{path.stem}-pictures"), 12)
        files = (f"{own.name}/{number}.jpg" for number in range(12))
        table(["file", *names], *([file, *row] for file, row in zip(files, cycle(rows))))(path)

    return write


def classes(path):
    for number, (pixels, label) in enumerate(zip(*marked_pictures(24), strict=True)):
        (path / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path / label / f"{number}.png")


def film(path, seconds=2):
    path.parent.mkdir(exist_ok=True)
    shots = cycle(photo(name).resize((96, 64)) for name in PHOTOS)
    write_media(path, list(zip(range(seconds), shots, strict=False)), tone(seconds), codec="aac")


def archive(path):
    shutil.copytree(ROOT / "examples/sample-texts", path)
    picture(path / "cat.jpg")
    film(path / "clip.mp4")


def coco_captions(path):
    pictures(path.with_name("images"), 12)
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(12)]
    captions = [{"id": number, "image_id": number, "caption": SENTENCES[number]} for number in range(12)]
    path.write_text(json.dumps({"images": images, "annotations": captions}))


def vectors(path):
    rows = np.random.default_rng(0).normal(size=(20, 768)).astype(np.float32)
    parquet.write_table(pa.table({"vector": pa.FixedSizeListArray.from_arrays(rows.ravel(), 768)}), path)


WRITERS = {
    "~/archive": archive,
    "corpus.txt": text(CORPUS),
    "questions-words.txt": text(": family\nman king woman queen\n"),
    "sentences.txt notes.txt letter.txt": text("\n".join(SENTENCES[:2])),
    "captions.txt": text("\n".join(SENTENCES)),
    "mail/ articles/": folder({"a.txt": f"{PEOPLE[0]} lives in London.", "b.md": NOTES["lease.md"]}),
    "articles.csv more.csv tickets.csv": table(["text", "label"], *ARTICLES),
    "inbox.xlsx": table(
        ["Inbox"], [], ["Ref", "Message", "Category"], *([at, *row] for at, row in enumerate(ARTICLES))
    ),
    "new.xlsx": table(["text"], *(row[:1] for row in ARTICLES[::10])),
    "reviews.csv": table(["title", "body", "label"], *([own[:14], own, label] for own, label in ARTICLES)),
    "news.csv": table(
        ["date", "text", "desk"],
        *([f"2024-{at % 12 + 1:02}-01", *row] for at, row in enumerate(ARTICLES * 3)),
    ),
    "events.csv": table(["user", "time", "product"], *([at % 7, at, FOOD[at % 10]] for at in range(70))),
    "customers.csv": table(["name"], *([name] for name in PEOPLE)),
    "pairs.tsv": table(["en", "de"], *pairs(40)),
    "train.conllu test.conllu": text(treebank(30)),
    "UD_English-EWT/": folder({"en-ud-train.conllu": treebank(30), "en-ud-dev.conllu": treebank(5, seed=1)}),
    "entities.bio": text(bio(*entities(24))),
    "treebank.mrg test.mrg": text(TREES * 3),
    "rules.cfg": text("S -> 'The' N 'saw' 'the' N\nN -> 'dog' | 'cat'\n"),
    "photo.jpg cat.jpg beach.jpg new.jpg street.jpg holiday.jpg frame1.png": picture,
    "painting.jpg bark.jpg frame2.png": lambda path: picture(path, PHOTOS[1]),
    "survey/ new/": lambda path: pictures(path, 1),
    "photos/ faces/": lambda path: pictures(path, 10),
    "digits/": classes,
    "roads/": lambda path: write_scenes(path, 6),
    "instances.json": lambda path: write_scenes(path.parent, 6),
    "test.json": lambda path: shutil.copy("instances.json", path),
    "captions.json": coco_captions,
    "captions.csv": picture_table(["text"], *([own] for own in SENTENCES)),
    "questions.csv": picture_table(["text", "label"], ["Is there a cat?", "yes"], ["Is there a dog?", "no"]),
    "clip.mp4": film,
    "videos/": lambda path: film(path / "a.mp4"),
    "sample/": lambda path: film(path / "a.mp4", 10),
    "vectors.parquet": vectors,
}


def write_inputs(examples):
    """Into the current folder: each of those files that the examples name, unless they write it first."""
    for names, write in WRITERS.items():
        for name in names.split():
            first = re.search(rf'(-o )?(?<![^\s"]){re.escape(name)}', examples)
            if first and not first[1]:
                write(Path(name).expanduser())
