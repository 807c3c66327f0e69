"""Index a folder and search it: `make demo`, or `make demo FOLDER=... QUERY=...`."""

import hashlib
import shlex
import shutil
import sys
from pathlib import Path

import av
import skimage.data
from PIL import Image, ImageOps

from polyvec.cli.app import run
from polyvec.core.catalogue import DEFAULTS, MULTILINGUAL, look_up

HERE = Path(__file__).parent
WORK = HERE.parent / ".demo"
PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "coins.png", "brick.png", "grass.png", "camera.png"]
SCENES = ["hubble_deep_field.jpg", "rocket.jpg", "motorcycle_left.png"]
QUERIES = [
    "a cat looking at the camera",
    "a rocket on its launch pad",
    "how long does bread need in the oven",
    "when do I get my money back after leaving the flat",
    "E-4417",
]


def make_sample(folder: Path) -> None:
    """Our own texts, some of scikit-image's photos, and a clip that shows three more for 3 s each."""
    shutil.copytree(HERE / "sample-texts", folder, dirs_exist_ok=True)
    source = Path(skimage.data.__file__).parent
    for name in PHOTOS:
        shutil.copy(source / name, folder)
    with av.open(folder / "clip.mp4", "w") as clip:
        stream = clip.add_stream("mpeg4", rate=10, width=640, height=480, bit_rate=2_000_000)
        for name in SCENES:
            picture = ImageOps.fit(Image.open(source / name).convert("RGB"), (640, 480))
            for _ in range(30):
                clip.mux(stream.encode(av.VideoFrame.from_image(picture)))
        clip.mux(stream.encode())


def polyvec(*arguments: str) -> None:
    print(f"\n$ polyvec {shlex.join(arguments)}", flush=True)
    if status := run(list(arguments)):
        sys.exit(status)


def main(folder: str = "", query: str = "") -> None:
    print("These models are downloaded from Hugging Face, each once, and only if the files need it:")
    for entry in map(look_up, [*DEFAULTS.values(), MULTILINGUAL]):
        print(f"  {entry.source} ({entry.megabytes:,} MB): {entry.about.partition(';')[0].lower()}")
    if folder:
        folder = str(Path(folder).expanduser().resolve())
        store, queries = f"store-{hashlib.sha256(folder.encode(errors='replace')).hexdigest()[:8]}", []
    else:
        folder, store, queries = shorten(WORK / "sample"), "store", QUERIES
        if not (WORK / "sample" / "clip.mp4").exists():
            make_sample(WORK / "sample")
    store = shorten(WORK / store)
    polyvec("index", folder, "--store", store)
    for words in [query] if query else queries:
        polyvec(
            "search", "--store", store, "-k", "5" if query else "3", *["--"] * words.startswith("-"), words
        )
    print(f'\nSearch on with: .venv/bin/polyvec search --store {shlex.quote(store)} "your words"')


def shorten(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


if __name__ == "__main__":
    main(*sys.argv[1:])
