"""What the benchmarks share: their data, a timer and a way to print a table."""

import gzip
import json
import os
import re
import subprocess
import sys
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


def news():
    """The texts of BBC News, and their sections."""
    articles = rows(DATA / "text/bbc-news.tsv.gz")
    return [row["text"] for row in articles], [row["label"] for row in articles]


def debian(package):
    """The folder of a Debian package's files, which is downloaded but not installed."""
    folder = WORK / package
    if not (folder / "usr").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True, capture_output=True)
        subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder], check=True)
    return folder


def fashion_mnist(part):
    folder = debian("dataset-fashion-mnist") / "usr/share/datasets/fashion-mnist"
    pixels, labels = (
        gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(
        labels, np.uint8, offset=8
    )


def kernel_docs():
    """8,000 long, technical documents."""
    paths = sorted(debian("linux-doc-6.1").glob("usr/share/doc/*/Documentation/**/*.gz"))
    texts = (path for path in paths if path.suffixes[-2:-1] in ([".rst"], [".txt"], [".yaml"]))
    return [gzip.decompress(path.read_bytes()).decode(errors="replace") for path in texts]


def dictionaries():
    """Ten times the size of the news, in short documents: the entries of WordNet, FOLDOC and GCIDE."""
    paths = (next(debian(f"dict-{name}").glob("usr/share/dictd/*.dz")) for name in ("wn", "foldoc", "gcide"))
    text = "".join(gzip.decompress(path.read_bytes()).decode(errors="replace") for path in paths)
    return re.split(r"\n(?=\S)", text[:50_000_000])


def as_lines(name, texts):
    path = WORK / f"{name}.txt"
    WORK.mkdir(exist_ok=True)
    path.write_text("".join(" ".join(text.split()) + "\n" for text in texts))
    return path


def run_program(*arguments):
    """Run Python to its end, and give its peak memory in MB."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )  # a child of this large process would start with its peak
    command = [sys.executable, "-S", "-c", measure, sys.executable, *map(str, arguments)]
    return int(subprocess.run(command, check=True, capture_output=True).stdout)


def trained(name, kind, *arguments):
    """The model that `polyvec train` makes. It is kept, so that timings need not train it again."""
    import polyvec

    if not (WORK / name / "curves.png").exists():
        start = time.perf_counter()
        peak = run_program("-m", "polyvec", "train", kind, *arguments, "-o", WORK / name)
        line(f"trained {name}", f"{(time.perf_counter() - start) / 60:.1f} minutes", f"{peak:,} MB")
    return polyvec.load(WORK / name)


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
