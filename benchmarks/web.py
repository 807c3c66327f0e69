"""The server at 100,000 items: search, the map, and 20 clients while `index` writes. Run scale.py first."""

import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2 as httpx
import numpy as np
from common import DATA, WORK, line, news, race, rows

import polyvec
from polyvec.tasks.explore.layout import lay_out

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from serving import serving

QUERIES = [row["title"] for row in rows(DATA / "text/bbc-news.tsv.gz")[5::11]]
STORE, ARRIVALS = WORK / "store-served", WORK / "arrivals"
DRAG = """async canvas => {
    const times = [], frame = () => new Promise(requestAnimationFrame);
    for (let at = 0, last = await frame(); at < 120; at++) {
        canvas.dispatchEvent(new KeyboardEvent("keydown", {key: at % 2 ? "ArrowLeft" : "ArrowRight"}));
        times.push(-last + (last = await frame()));
    }
    return times;
}"""


def percentiles(seconds):
    return "median {:.0f} ms, 95th percentile {:.0f} ms".format(*1000 * np.percentile(seconds, [50, 95]))


def timed(client, path, **query):
    start = time.perf_counter()
    client.get(path, params=query).raise_for_status()
    return time.perf_counter() - start


def search(client):
    line("search, 40 hits", percentiles([timed(client, "/api/search", q=own) for own in QUERIES]))
    line("as it is typed", percentiles([timed(client, "/api/search", q=own[:7]) for own in QUERIES]))
    line("the newest", percentiles([timed(client, "/api/search") for _ in range(20)]))


def chart(client):
    from playwright.sync_api import sync_playwright

    line("the map, then again", timed(client, "/api/map"), timed(client, "/api/map"))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{client.base_url}#map")
        page.locator(".region").first.wait_for()
        times = np.array(page.locator("canvas").evaluate(DRAG)) / 1000
        line(page.locator("#map [role=status]").inner_text(), f"a frame while moving: {percentiles(times)}")
        page.screenshot(path=WORK / "map.png")


def crowd(client):
    """For a minute, while files come and go."""
    end, articles, keys = (
        time.monotonic() + 60,
        news()[0],
        client.get("/api/search?kind=image").json()["items"],
    )

    def browse(seed):
        choose, statuses = random.Random(seed), []
        with httpx.Client(base_url=client.base_url, timeout=120) as own:
            while time.monotonic() < end:
                key, words = choose.choice(keys)["key"], choose.choice(QUERIES)
                requests = [
                    *[("GET", "/api/search", {"q": words}, None)] * 4,
                    ("GET", "/api/search", {"like": key}, None),
                    ("GET", "/api/search", {"after": "2000"}, None),
                    ("GET", f"/api/items/{key}/picture", {}, None),
                    ("PUT", "/api/labels", {}, {"keys": [key], "label": "a"}),
                    ("POST", "/v1/embeddings", {}, {"input": words}),
                ]
                method, path, query, body = choose.choice(requests)
                statuses.append(own.request(method, path, params=query, json=body).status_code)
        return statuses

    with ThreadPoolExecutor(20) as pool:
        clients, runs = pool.map(browse, range(20)), 0
        while time.monotonic() < end:
            for number in range(20):
                (ARRIVALS / f"{number + 10 * runs}.txt").write_text(articles[number + 20 * runs])
            command = [sys.executable, "-m", "polyvec", "index", ARRIVALS, "--store", STORE]
            subprocess.run(command, check=True, capture_output=True)
            runs += 1
        line(
            "20 clients",
            dict(Counter(own for statuses in clients for own in statuses)),
            f"{runs} runs of index",
        )


def layout():
    from sklearn.manifold import TSNE, trustworthiness

    vectors = polyvec.load("minilm").encode([own[:500] for own in news()[0]])
    lay_out(vectors[:50])
    seconds, found = race(
        {"polyvec": lambda: lay_out(vectors), "t-SNE": lambda: TSNE().fit_transform(vectors)}, 1
    )
    for name, points in found.items():
        line(name, seconds[name], trustworthiness(vectors, points, n_neighbors=10, metric="cosine"))


if __name__ == "__main__":
    for folder in (STORE, ARRIVALS):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(WORK / "store-large", STORE)
    ARRIVALS.mkdir()
    (ARRIVALS / "0.txt").write_text("The first arrival.")
    polyvec.Store(STORE).index(ARRIVALS)
    with serving("--store", STORE) as (address, _), httpx.Client(base_url=address, timeout=600) as client:
        for part in (search, chart, crowd):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(client)
    if "layout" in sys.argv[1:] or len(sys.argv) == 1:
        layout()
