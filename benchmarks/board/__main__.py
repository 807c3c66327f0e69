"""Time the named features, or all, and write the table and chart of docs/performance.md."""

import argparse
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from itertools import count, cycle

import httpx2 as httpx
from common import WORK, line

from board import report
from board.features import FEATURES
from board.side import median_seconds
from board.words import QUERIES, lines_of

RESULTS = WORK / "board" / "results.json"
SHORT, TURNS = 2.0, 3  # a program that takes under so many seconds is run so often, and its best time counts
OFFLINE = {"HF_HUB_OFFLINE": "1"}  # or a peer would ask the hub for updates at each start


def side(who, name, paths, scratch, times_warm=True, offline=OFFLINE):
    """The seconds until a new process has done the work, and those of doing it again."""
    command = [sys.executable, "-m", "board.side", who, name, *paths]
    options = {"env": os.environ | offline | {"TMPDIR": scratch}, "text": True}
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, **options
        ) as run:
            run.stdout.readline()
            first = time.perf_counter() - start
            warm = run.communicate("\n" * times_warm)[0]
        if run.returncode:
            errors.seek(0)
            sys.exit(errors.read())
    return first, float(warm or 0)


def command(arguments):
    start = time.perf_counter()
    run = subprocess.run([sys.executable, "-m", "polyvec", *arguments], capture_output=True, text=True)
    return sys.exit(run.stderr) if run.returncode else time.perf_counter() - start


def over_http(name, path, server):
    """The median seconds of a request to a program whose last argument is its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    queries, numbers, texts = cycle(QUERIES), count(), lines_of(path) if path.is_file() else []
    ask = {
        "search": lambda: client.get("/api/search", params={"q": next(queries), "k": 10}),
        "similar": lambda: client.get("/api/words", params={"plus": f"word{next(numbers)}", "k": 10}),
        "embed_text": lambda: client.post(
            "/v1/embeddings", json={"input": texts, "encoding_format": "base64"}
        ),
    }[name]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | OFFLINE}
    with (
        subprocess.Popen([sys.executable, "-m", *server, str(port)], **quiet) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as client,
    ):
        try:
            while process.poll() is None:
                try:
                    client.get("/")
                    break
                except httpx.ConnectError:
                    time.sleep(0.1)
            ask()
            return median_seconds(lambda: ask().raise_for_status().json())
        finally:
            process.kill()


def measure(feature, path, scratch):
    """For each interface, our seconds and the peer's."""
    paths = [path, feature.model()] if feature.model else [path]

    def filled(template):
        return [
            own.format(path, model=paths[-1], out=tempfile.mktemp(dir=scratch))
            for own in shlex.split(template)
        ]

    if not (rehearsed := RESULTS.with_name(f"rehearsed-{feature.name}")).exists():  # downloads and compiles
        for who in ("peers", "ours"):
            side(who, feature.name, paths, scratch, times_warm=False, offline={})
        if feature.command:
            command(filled(feature.command))
        rehearsed.touch()
    script, theirs = side("peers", feature.name, paths, scratch)
    found = {"Library": (side("ours", feature.name, paths, scratch)[1], theirs)}
    if feature.command:
        ours = command(filled(feature.command))
        for _ in range(TURNS - 1 if max(ours, script) < SHORT else 0):
            script = min(script, side("peers", feature.name, paths, scratch, times_warm=False)[0])
            ours = min(ours, command(filled(feature.command)))
        found["Command"] = ours, script
    if feature.serve:
        servers = (
            ["polyvec", "serve", *filled(feature.serve), "--no-browser", "--port"],
            ["board.peer_server", feature.name, path],
        )
        found["HTTP"] = [over_http(feature.name, path, own) for own in servers]
    return found


parser = argparse.ArgumentParser(prog="python -m board", description=__doc__)
parser.add_argument("names", nargs="*", metavar="FEATURE", help=", ".join(own.name for own in FEATURES))
names = parser.parse_args().names
if unknown := set(names) - {own.name for own in FEATURES}:
    parser.error(f"there is no feature {min(unknown)}")
results = json.loads(RESULTS.read_text()) if names and RESULTS.exists() else {}
for feature in (own for own in FEATURES if own.name in names or not names):
    results[feature.name] = {}
    for size, make in feature.sizes.items():
        with tempfile.TemporaryDirectory() as scratch:
            found = results[feature.name][size] = measure(feature, make(), scratch)
        line(feature.name, size, *(f"{way} {report.cell(own)}" for way, own in found.items()))
    RESULTS.write_text(json.dumps(results))
if len(results) == len(FEATURES):
    report.write(results)
