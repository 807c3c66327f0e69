"""With its models at hand, polyvec looks up no name and connects to nothing."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from archive_samples import as_bytes
from samples import NOTES, labelled_texts, photo, tone, write_files, write_media, write_pdf
from serving import serving

from polyvec.encoders.downloading import locate

pytestmark = pytest.mark.large

# Python runs a module of this name at its start, so the decoders' processes are watched too.
WATCHER = """
import os, sys

LOOK_UPS = {f"socket.{own}" for own in ("getaddrinfo", "gethostbyname", "gethostbyaddr", "getnameinfo")}

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if isinstance(arguments[1], tuple):  # else it is a pipe between our own processes
            refuse(event, arguments[1][0])
    elif event in LOOK_UPS:
        refuse(event, arguments[0])

def refuse(event, host):
    with open(os.environ["CONTACTS"], "a") as file:
        print(event, host, file=file)
    os._exit(3)  # an error would only be retried

sys.addaudithook(watch)
"""
RUN_EACH = """
import json, sys
from polyvec.cli.app import run

for line in json.loads(sys.argv[1]):
    assert run(line.split()) == 0, line
"""
LINES = [
    "index library --text-model minilm --image-model joint --audio-model whisper-tiny",
    "search bread",
    "search --like library/coffee.png",
    "cluster",
    "export -o store.parquet",
    "embed a.csv --model sentence-transformers/all-MiniLM-L6-v2 -o a.parquet",
    "embed library/coffee.png --model resnet18 -o a.npy",
    "train word2vec a.csv -o words",
    "train classifier a.csv -o classifier --encoder minilm",
    "predict classifier a.csv -o a.xlsx",
]


@pytest.fixture
def watched(tmp_path):
    """The environment of a user who has turned nothing off."""
    write_files(tmp_path, {"watcher/sitecustomize.py": WATCHER, "contacts.txt": ""})
    switches = ("OFFLINE", "TELEMETRY", "DO_NOT_TRACK")
    usual = {name: own for name, own in os.environ.items() if not name.endswith(switches)}
    return usual | {"PYTHONPATH": str(tmp_path / "watcher"), "CONTACTS": str(tmp_path / "contacts.txt")}


@pytest.fixture
def nobody():
    """The address of a port that is this test's own, and answers nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_the_watcher_notices_a_download(watched, nobody, tmp_path):
    hub = {"HF_ENDPOINT": nobody, "HF_HOME": str(tmp_path), "no_proxy": "*"}
    script = "import polyvec; polyvec.load('minilm')"
    assert subprocess.run([sys.executable, "-c", script], env=watched | hub).returncode == 3
    assert "127.0.0.1" in Path("contacts.txt").read_text()


def test_nothing_leaves_the_machine(watched, nobody, tiny_siglip):
    for name in ("minilm", "sentence-transformers/all-MiniLM-L6-v2", "whisper-tiny", "resnet18"):
        locate(name)
    Path("joint").symlink_to(tiny_siglip)
    page = f'<link rel="stylesheet" href="{nobody}/a.css"><img src="{nobody}/a.png">Ice.'
    files = NOTES | {"page.html": page, "coffee.png": as_bytes(photo("coffee.png"), "PNG")}
    library = write_files(Path("library"), files)
    write_pdf(library / "a.pdf", ["Glaciers carve valleys."])
    write_media(library / "a.wav", wave=tone(1))
    rows = (f"{text},{label}\n" for text, label in zip(*labelled_texts(60), strict=True))
    Path("a.csv").write_text("text,label\n" + "".join(rows), "utf-8")

    subprocess.run([sys.executable, "-c", RUN_EACH, json.dumps(LINES)], env=watched, check=True)
    with serving(env=watched) as (address, _), build_opener(ProxyHandler({})).open(address) as answer:
        assert b"polyvec" in answer.read()
    assert Path("contacts.txt").read_text() == ""
