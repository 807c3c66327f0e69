"""A store of 100,000 items and one of a million: `index`, search, `cluster` and `duplicates`.

A store is kept, and built only if it is absent or with --index.
"""

import argparse
import json
import random
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
from common import DATA, MINILM, WORK, coco, dictionaries, kernel_docs, line, rows, run_program

import polyvec
from polyvec.core.arrays import best
from polyvec.core.neighbours import close_pairs, groups_from
from polyvec.store.ranking import CANDIDATES, Ranking
from polyvec.store.table import matrix
from polyvec.tasks.duplicates import NEAR

ROWS_A_FILE = 10_000
QUERIES = 100  # of each kind
SAMPLE = 20_000  # rows whose near copies are found by comparing them with all


def tables(size):
    """A folder of tables, with ten other words of a dictionary or of Linux's manuals in each row."""
    folder = WORK / f"lines-{size}"
    if not folder.exists():
        words = re.findall(r"[^\W_]+[.,]?", " ".join(dictionaries() + kernel_docs()))
        runs = dict.fromkeys(" ".join(words[first : first + 10]) for first in range(0, len(words), 10))
        texts = random.Random(0).sample(list(runs), 1_000_000)
        folder.mkdir()
        for first in range(0, size, ROWS_A_FILE):
            rows = (json.dumps({"text": text}) + "\n" for text in texts[first : first + ROWS_A_FILE])
            (folder / f"{first:07}.jsonl").write_text("".join(rows))
    return folder


def queries():
    """By kind. The search was tuned on the other half of the titles."""
    titles = [row["title"] for row in rows(DATA / "text/bbc-news.tsv.gz")][1::2]
    captions = [own[0] for own in coco()[1].values()]
    texts = [json.loads(own)["text"] for own in (tables(100_000) / "0000000.jsonl").read_text().splitlines()]
    kinds = {"titles": titles, "captions": captions, "words": [" ".join(own.split()[3:7]) for own in texts]}
    return {kind: random.Random(0).sample(own, QUERIES) for kind, own in kinds.items()}


def command(size, name, *arguments):
    """Run a command of polyvec's, and tell its time and peak memory."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = run_program("-m", "polyvec", *arguments)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    line(f"{size:,}", name, f"{seconds:.1f} s ({busy:.1f} s of CPU), {peak / 1024:.2f} GB")


def indexing(size, store):
    shutil.rmtree(store, ignore_errors=True)
    command(size, "index", "index", tables(size), "--store", store, "--text-model", MINILM)


def cold_commands(size, store):
    command(size, "status", "status", "--store", store)
    command(size, "search from a cold process", "search", "a dog catching a frisbee", "--store", store)
    command(size, "search --exact, rare words", "search", "--exact", "lighthouse keeper", "--store", store)
    command(size, "search --exact the", "search", "--exact", "the", "--store", store)


def time_searches(store):
    """Print the milliseconds of each search, asked once, and this process's peak gigabytes."""
    opened, times = polyvec.Store(store), {}
    opened.search("warm up")
    asked = queries()
    cases = {kind: (own, {}) for kind, own in asked.items()}
    cases["titles, in one file"] = asked["titles"], {"under": next(Path(opened.roots[0]).glob("0000000.*"))}
    for name, (texts, filters) in cases.items():
        for text in texts:
            start = time.perf_counter()
            opened.search(text, **filters)
            times.setdefault(name, []).append(1000 * (time.perf_counter() - start))
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]  # not the parent's
    print(json.dumps([times, int(peak) / 2**20]))


def warm_search(size, store):
    told = subprocess.run([sys.executable, __file__, "--time", store], check=True, stdout=subprocess.PIPE)
    times, peak = json.loads(told.stdout)
    for name, own in times.items():
        spread = "median {:.0f} ms, 95th percentile {:.0f} ms".format(*np.percentile(own, [50, 95]))
        line(f"{size:,}", f"warm search, {name}", spread)
    line(f"{size:,}", "warm search, peak memory", f"{peak:.2f} GB")


def search_recall(size, store):
    """Against the same ranking, with a product of all the vectors in place of the index."""
    opened = polyvec.Store(store)
    [column] = opened.snapshot().sizes
    table = opened.snapshot().dataset.to_table([column], with_row_id=True)
    ids, vectors = table["_rowid"].to_numpy(), matrix(table[column]).astype(np.float32)
    approximate, shares = Ranking._nearest, []

    def exact(ranking, probe, depth):
        top = best(cosines := vectors @ probe.vector, depth)
        found = approximate(ranking, probe, CANDIDATES)
        shares.append(len(set(sorted(found, key=found.get)[-10:]) & set(ids[top[:10]].tolist())) / 10)
        return dict(zip(ids[top].tolist(), cosines[top].tolist(), strict=True))

    for kind, texts in queries().items():
        found = opened.search_many(texts)
        shares.clear()
        with mock.patch.object(Ranking, "_nearest", exact):
            wanted = opened.search_many(texts)
        keys = ([{hit.key for hit in hits} for hits in own] for own in (found, wanted))
        final = np.mean([len(one & other) / len(other) for one, other in zip(*keys, strict=True)])
        line(f"{size:,}", f"recall@10, {kind}", f"vectors {np.mean(shares):.3f}, final ranking {final:.3f}")


def grouping(size, store):
    for name in ("cluster", "duplicates"):
        command(size, name, name, "--store", store)


def small_updates(size, store):
    """In a copy of the store."""
    shutil.rmtree(copy := WORK / "store-updated", ignore_errors=True)
    shutil.copytree(store, copy)
    (folder := WORK / "one-note").mkdir(exist_ok=True)
    for name in ("adding a file", "editing it"):
        (folder / "note.txt").write_text(f"A note about {name}.")
        command(size, name, "index", folder, "--store", copy)


def on_workers(size, store):
    """The smaller size only. The workers are other processes, so this one's time is the committer's."""
    if size <= 100_000:
        shutil.rmtree(copy := WORK / "store-scattered", ignore_errors=True)
        start, busy = time.perf_counter(), time.process_time()
        polyvec.Store(copy).index(tables(size), text_model=MINILM, scheduler="local")
        times = time.perf_counter() - start, time.process_time() - busy
        line(f"{size:,}", "index on two workers", "{:.1f} s ({:.1f} s of the committer's CPU)".format(*times))


def copy_recall(size, store):
    """The share of the pairs that reach the cosine which end in one group, before wording is compared."""
    [wholes] = polyvec.Store(store).wholes()
    vectors, least = wholes.vectors, NEAR["text"]
    groups, joined = groups_from(len(vectors), close_pairs(vectors, least)), []
    sample = np.random.default_rng(0).choice(len(vectors), SAMPLE, replace=False)
    chosen = vectors[sample]
    for first in range(0, len(vectors), 4096):
        places, others = np.divmod(np.flatnonzero(vectors[first : first + 4096] @ chosen.T >= least), SAMPLE)
        one, other = places + first, sample[others]
        joined += (groups[one] == groups[other])[one != other].tolist()
    line(f"{size:,}", "recall of near copies", f"{np.mean(joined):.4f} of {len(joined):,} pairs")


PARTS = cold_commands, warm_search, search_recall, grouping, small_updates, on_workers, copy_recall

if __name__ == "__main__":  # the workers of a local cluster import this again
    parts = {own.__name__: own for own in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", action="store_true", help="build the stores anew, and time that")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--time", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time:
        sys.exit(time_searches(options.time))
    for size in options.sizes:
        store = WORK / f"store-lines-{size}"
        if options.index or not store.exists():
            indexing(size, store)
        for part in options.parts:
            parts[part](size, store)
