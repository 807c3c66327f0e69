"""The store's speed and memory: indexing, indexing again, cold search, and warm search at 100,000 items."""

import os
import shutil
import subprocess
import sys
import time

import lance
import numpy as np
from common import DATA, LIBRIVOX, MINILM, SIGLIP, WORK, coco, cranfield, line, race, rows, table
from PIL import Image

import polyvec

PLAIN_SEARCH = """
import sys, numpy, torch
from sentence_transformers import SentenceTransformer
from transformers import AutoTokenizer, SiglipTextModel
folder, minilm, siglip, query = sys.argv[1:]
text = SentenceTransformer(minilm, local_files_only=True).encode(query)
print(numpy.argsort(-numpy.load(f"{folder}/text.npy") @ text)[:10])
tokenizer = AutoTokenizer.from_pretrained(siglip, local_files_only=True)
ids = tokenizer([query], padding="max_length", max_length=64, return_tensors="pt").input_ids
with torch.inference_mode():
    joint = SiglipTextModel.from_pretrained(siglip, local_files_only=True)(ids).pooler_output[0].numpy()
print(numpy.argsort(-numpy.load(f"{folder}/picture.npy") @ joint)[:10])
"""


def measured(*arguments):
    """The seconds and the peak resident gigabytes of a Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def sentences():
    news = [part for row in rows(DATA / "text/bbc-news.tsv.gz") for part in row["text"].split(". ")]
    captions = [row["en"] for row in rows(DATA / "translation/multi30k-en-de.tsv.gz")]
    reviews = [row["text"] for row in rows(DATA / "text/sst2.tsv.gz")]
    pairs = [row[side] for row in rows(DATA / "text/stsb.tsv.gz") for side in ("sentence1", "sentence2")]
    abstracts = [part for row in rows(cranfield()[0]) for part in row["text"].split(" . ")]
    return list(dict.fromkeys(filter(str.strip, news + captions + reviews + pairs + abstracts)))


def mixed_folder(size, texts):
    """Nine texts to each photo, all different, with the same five recordings and two videos."""
    folder = WORK / f"mixed-{size}"
    if not folder.exists():
        folder.mkdir(parents=True)
        photos = sorted(coco()[0].iterdir())
        media = [*LIBRIVOX.glob("*.wav"), DATA / "video/bigbuckbunny.mp4", DATA / "video/bikes.mp4"]
        for path in media:
            shutil.copy(path, folder)
        for number in range(size - len(media)):
            if number % 10:
                (folder / f"{number}.txt").write_text(". ".join(texts[3 * number : 3 * number + 3]))
            else:
                turn, photo = divmod(number // 10, len(photos))
                Image.open(photos[photo]).rotate(turn).save(folder / f"{number}.jpg")
    return folder


def indexing(texts):
    for size in (1000, 10_000):
        shutil.rmtree(store := WORK / f"store-{size}", ignore_errors=True)
        command = "-m", "polyvec", "index", mixed_folder(size, texts), "--store", store
        line(f"index, {size:,} files", "{:.0f} s, {:.2f} GB".format(*measured(*command)))
    line(
        "index again, 10,000 unchanged files", f"{np.median([measured(*command)[0] for _ in range(5)]):.2f} s"
    )
    return store


def cold_search(store):
    for space in ("text", "picture"):
        polyvec.Store(store).export(WORK / f"{space}.npy", space=space)
    query = "a dog catching a frisbee"
    seconds, _ = race(
        {
            "peer": lambda: measured("-c", PLAIN_SEARCH, WORK, MINILM, SIGLIP, query),
            "polyvec": lambda: measured("-m", "polyvec", "search", query, "--store", store),
        },
        5,
    )
    peer, own = seconds.values()
    line("search from a cold process", f"{own:.1f} s; the plain script {peer:.1f} s ({peer / own:.1f}x)")


def warm_search(texts):
    store = polyvec.Store(WORK / "store-large")
    store.index(table("many", texts), WORK / "mixed-10000")
    queries = [row["title"] for row in rows(DATA / "text/bbc-news.tsv.gz")[::11]]
    store.search("warm up")
    for kind in (None, "text"):
        times = [
            1000 * race({"": lambda query=query, kind=kind: store.search(query, kind=kind)}, 1)[0][""]
            for query in queries
        ]
        name = f"warm search, {store.status().items:,} items, {kind or 'all kinds'}"
        line(name, "median {:.0f} ms, 95th percentile {:.0f} ms".format(*np.percentile(times, [50, 95])))

    approximate = store.search_many(queries, kind="text")
    shutil.rmtree(copy := WORK / "store-exact", ignore_errors=True)
    shutil.copytree(store.path, copy)
    dataset = lance.dataset(copy / "items.lance")
    for index in dataset.describe_indices():
        if index.field_names != ["keywords"]:
            dataset.drop_index(index.name)
    exact = polyvec.Store(copy).search_many(queries, kind="text")
    found = [[{(hit.path, hit.id) for hit in hits} for hits in results] for results in (approximate, exact)]
    line(
        "recall@10 against exact search", np.mean([len(a & b) / len(b) for a, b in zip(*found, strict=True)])
    )


texts = sentences()
cold_search(indexing(texts))
warm_search(texts)
