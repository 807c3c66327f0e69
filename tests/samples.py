"""Files for the tests, written the way other programs write them."""

import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import skimage.data
from PIL import Image

DATA = Path(os.environ.get("POLYVEC_DATA", Path(__file__).parents[2] / "shared" / "data"))
LIBRIVOX = Path("/usr/share/pocketsphinx/test/data/librivox")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

NOTES = {
    "bread.txt": "Knead the dough, let it rise overnight, and bake the loaf in a very hot oven.",
    "lease.md": "The tenant pays the rent on the first of each month, and gets the deposit back on leaving.",
    "sea/tides.txt": "The gravity of the moon raises the ocean, so that the water is high twice a day.",
}


def needs(path):
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def recordings():
    return sorted(needs(LIBRIVOX).glob("*.wav"))


def photo(name):
    return Image.open(Path(skimage.data.__file__).parent / name).convert("RGB")


def cosines(a, b):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def tone(seconds, hertz=440, rate=16_000):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype(np.float32)


def write_media(path, frames=(), wave=None, rate=16_000, codec="pcm_s16le", **options):
    """`frames` are (seconds, picture) pairs."""
    with av.open(path, "w", options=options) as media:
        if frames:
            width, height = frames[0][1].size
            film = media.add_stream(
                "libx264", rate=25, width=width, height=height, time_base=Fraction(1, 1000)
            )
        if wave is not None:
            track = media.add_stream(codec, rate=rate, layout="mono")
            sound = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            sound.sample_rate, sound.pts = rate, 0
            media.mux(track.encode(sound) + track.encode())
        for seconds, picture in frames:
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(seconds * 1000), Fraction(1, 1000)
            media.mux(film.encode(frame))
        if frames:
            media.mux(film.encode())
    return path


def write_pdf(path, pages):
    """Each page is a line of text, or None for a page that holds only a picture."""
    import pypdfium2 as pdfium

    document = pdfium.PdfDocument.new()
    for text in pages:
        page = document.new_page(600, 800)
        if text is None:
            scan = pdfium.PdfImage.new(document)
            scan.set_bitmap(pdfium.PdfBitmap.from_pil(photo("page.png")))
            scan.set_matrix(pdfium.PdfMatrix().scale(576, 286).translate(12, 400))
            page.insert_obj(scan)
        else:
            line = pdfium.raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 12)
            letters = np.frombuffer(f"{text}\0".encode("utf-16-le"), np.uint16)
            pdfium.raw.FPDFText_SetText(line, letters.ctypes.data_as(pdfium.raw.FPDF_WIDESTRING))
            pdfium.raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, 50, 700)
            pdfium.raw.FPDFPage_InsertObject(page, line)
        page.gen_content()
    document.save(path)
    return path


TOPICS = [[f"{stem}{letter}" for letter in "abcdefgh"] for stem in ("fruit", "metal", "river", "música")]


def topic_lines(count=1200, length=12, seed=0):
    """Line n draws all its words from topic n % 4."""
    random = np.random.default_rng(seed)
    return [random.choice(TOPICS[n % 4], length).tolist() for n in range(count)]


def topic_texts(count=1200, seed=0):
    return [" ".join(line) for line in topic_lines(count, seed=seed)]


def topic_purity(model):
    """The share of each word's seven nearest that are of its own topic."""
    return np.mean(
        [other in topic for topic in TOPICS for word in topic for other, _ in model.similar(word, k=7)]
    )


def labelled_texts(count=200, seed=0):
    texts = topic_texts(count, seed)
    return texts, [text[:5] for text in texts]


def marked_pictures(count=120, seed=0, size=24):
    """Noise with a bright square at the top left or the bottom right."""
    rng, half = np.random.default_rng(seed), size // 2
    pictures, labels = rng.integers(0, 90, (count, size, size, 3), np.uint8), ["top", "bottom"] * (count // 2)
    for picture, label in zip(pictures, labels, strict=True):
        down, across = rng.integers(1, half // 2, 2) + half * (label == "bottom")
        picture[down : down + half // 2, across : across + half // 2] = 255
    return list(pictures), labels


def write_motion(path, moves, seed=0):
    """A square that goes "right" or "down" for a second for each move."""
    rng, frames = np.random.default_rng(seed), []
    patch, place = (
        rng.integers(120, 256, (4, 4, 3), np.uint8).repeat(4, 0).repeat(4, 1),
        rng.integers(0, 8, 2),
    )
    for move in moves:
        for _ in range(10):
            frame = np.zeros((64, 64, 3), np.uint8)
            frame[place[0] : place[0] + 16, place[1] : place[1] + 16] = patch
            frames.append((len(frames) / 10, Image.fromarray(frame)))
            place = np.add(place, [2 * (move == "down"), 2 * (move == "right")]) % 48
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_media(path, frames)
