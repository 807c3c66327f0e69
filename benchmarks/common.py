"""What the benchmarks share: their data, a timer and a way to print a table."""

import gzip
import json
import os
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("POLYVEC_DATA", Path(__file__).parents[2] / "shared" / "data"))
WORK = Path(tempfile.gettempdir()) / "polyvec-benchmarks"
LIBRIVOX = Path("/usr/share/pocketsphinx/test/data/librivox")  # Debian's pocketsphinx-testdata

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SIGLIP = "google/siglip2-base-patch16-224"
WHISPER = "openai/whisper-base"


def unpacked(archive):
    folder = WORK / Path(archive).name.partition(".")[0]
    if not folder.exists():
        with tarfile.open(DATA / archive) as tar:
            tar.extractall(folder, filter="data")
    return folder


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        header, *lines = (line.rstrip("\n").split("\t") for line in file)
    return [dict(zip(header, line, strict=True)) for line in lines]


def cranfield():
    """The table of documents, the queries by number, and each query's relevant documents."""
    folder = unpacked("retrieval/cranfield.tar.gz")
    relevant = defaultdict(set)
    for row in rows(folder / "qrels.tsv"):
        if int(row["relevance"]) > 0:
            relevant[int(row["query_id"])].add(row["doc_id"])
    queries = {int(row["query_id"]): row["text"] for row in rows(folder / "queries.tsv")}
    return folder / "docs.tsv", queries, relevant


def coco():
    """The folder of photos, and each file's captions in the order of their ids."""
    folder = unpacked("images/coco-sample.tar.gz")
    labels = json.loads((folder / "captions.json").read_text())
    names = {image["id"]: Path(image["file_name"]).name for image in labels["images"]}
    captions = defaultdict(list)
    for caption in sorted(labels["annotations"], key=lambda caption: caption["id"]):
        captions[names[caption["image_id"]]].append(caption["caption"].strip())
    return folder / "images", dict(sorted(captions.items()))


def ndcg(ranked, relevant):
    discounts = 1 / np.log2(np.arange(2, 12))
    gain = sum(discount for discount, found in zip(discounts, ranked, strict=False) if found in relevant)
    return gain / discounts[: len(relevant)].sum()


def race(runners, repeats=3):
    """Each runner's median seconds and its result. They take turns, so that noise falls on all alike."""
    seconds, results = defaultdict(list), {}
    for _ in range(repeats):
        for name, run in runners.items():
            start = time.perf_counter()
            results[name] = run()
            seconds[name].append(time.perf_counter() - start)
    return {name: float(np.median(times)) for name, times in seconds.items()}, results


def worst_cosine(a, b):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    return float(((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min())


def line(*cells):
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def german(split):
    """A table of Multi30k's German sentences, and their English originals in the same order."""
    pairs = [row for row in rows(DATA / "translation/multi30k-en-de.tsv.gz") if row["split"] == split]
    return table(f"german-{split}", [row["de"] for row in pairs]), [row["en"] for row in pairs]


def table(name, texts):
    """A file with the ids 0, 1, ... and the texts. It is not rewritten, so that a store sees no change."""
    path = WORK / f"{name}.jsonl"
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts)))
    return path
