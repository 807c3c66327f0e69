"""A real `polyvec serve`, in a process of its own."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pillow_heif
from archive_samples import as_bytes, mail, zipped
from samples import NOTES, photo, write_files, write_media, write_pdf

MARKUP = "<img src=x onerror=alert(1)>"
FOOD = ["soup", "cake", "pasta", "salad", "stew", "curry", "pie", "rice", "fish", "omelette"]
SPORT = ["football", "tennis", "rugby", "cricket", "hockey", "golf", "chess", "boxing", "rowing", "polo"]
ROWS = [f"A recipe for cooking {own} at home" for own in FOOD] + [
    f"Our team won the {own} cup" for own in SPORT
]


@contextmanager
def serving(*arguments, **options):
    """Gives the address that it printed, and the process."""
    command = [sys.executable, "-m", "polyvec", "serve", "--port", "0", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.kill()


def write_library(folder):
    pillow_heif.register_heif_opener()
    coffee, rocket = photo("coffee.png"), photo("rocket.jpg")
    files = {
        "rows.csv": "text,city,date\n"
        + "".join(f"{own},Köln,20{at + 1:02}-01-13\n" for at, own in enumerate(ROWS)),
        f"{MARKUP}.txt": f"The volcano erupted. {MARKUP} <script>alert(1)</script>",
        "page.html": "<p>Penguins live on ice.</p><script>alert(1)</script>",
        "copy of bread.txt": NOTES["bread.txt"],
        "coffee.heic": as_bytes(coffee.resize((300, 200)), "HEIF"),
        "rocket.tif": as_bytes(rocket, "TIFF"),
        "a.eml": bytes(
            mail(
                "Photos",
                "From our holiday.",
                {"a.zip": zipped({"cat.jpg": as_bytes(photo("chelsea.png"), "JPEG")})},
            )
        ),
    }
    write_pdf(write_files(folder, NOTES | files) / "two.pdf", ["Plain words.", "Glaciers carve valleys."])
    return folder


def write_film(path):
    """A rocket, and from the third second a cup of coffee."""
    shots = [photo(name).resize((320, 240)) for name in ("rocket.jpg", "coffee.png")]
    return write_media(path, [(at / 5, shots[at >= 15]) for at in range(40)])
