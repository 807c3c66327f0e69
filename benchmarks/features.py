"""Filters beside scikit-image and OpenCV, the hand-made encoders' quality, and the compressor."""

import sys

import cv2
import numpy as np
from common import DATA, WORK, coco, line, race, rows, run_program, unpacked
from PIL import Image
from skimage import feature
from skimage import filters as their_filters
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polyvec
from polyvec import filters
from polyvec.read.files import read_file

PEER_HOG = """
import sys, pathlib, numpy as np
from PIL import Image
from skimage.feature import hog
def features(path):
    picture = Image.open(path)
    picture.draft("RGB", (192, 192))
    small = np.asarray(picture.convert("RGB").resize((64, 64), 2))
    return hog(small, cells_per_block=(2, 2), channel_axis=-1)
np.save(sys.argv[2], [features(path) for path in sorted(pathlib.Path(sys.argv[1]).iterdir())])
"""
PEER_FILTER = """
import sys, pathlib, cv2, numpy as np
from skimage import feature, filters
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    if sys.argv[3] == "hog":
        drawing = feature.hog(cv2.imread(path), visualize=True, channel_axis=-1)[1]
    else:
        grey = cv2.imread(path, 0) / 255
        angles = np.arange(4) * np.pi / 4
        drawing = np.block([[np.hypot(*filters.gabor(grey, f, a)) for a in angles] for f in (0.1, 0.25)])
    cv2.imwrite(sys.argv[2], cv2.convertScaleAbs(drawing, alpha=255 / drawing.max()))
"""


def phone_photo():
    return next(read_file(DATA / "formats/phone.heic")).content


def their_bank(grey):
    return [[complex_of(their_filters.gabor(grey, f, n * np.pi / 4)) for n in range(4)] for f in (0.1, 0.25)]


def complex_of(parts):
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def their_sobel(picture):
    return cv2.magnitude(cv2.Sobel(picture, cv2.CV_32F, 1, 0), cv2.Sobel(picture, cv2.CV_32F, 0, 1))


def compare(pictures, theirs, ours, repeats):
    ours(pictures[0])
    runners = {"theirs": lambda: list(map(theirs, pictures)), "ours": lambda: list(map(ours, pictures))}
    seconds, results = race(runners, repeats)
    return seconds["theirs"] * 1000, seconds["theirs"] / seconds["ours"], results


def library():
    photos = [Image.open(path).convert("RGB") for path in sorted(coco()[0].iterdir())[:100]]
    thumbnails = [np.asarray(photo.resize((64, 64))) for photo in photos]
    cases = {
        "64 x 64": (thumbnails[:1], 25),
        "100 of 64 x 64": (thumbnails, 3),
        "512 x 512": ([np.asarray(photos[0].resize((512, 512)))], 5),
        "12 megapixels": ([np.asarray(phone_photo())], 1),
    }
    line("Input", "HOG", "Gabor", "Sobel", "Box")
    for name, (pictures, repeats) in cases.items():
        greys, cells = [np.float32(picture.mean(2) / 255) for picture in pictures], []
        for own, theirs, ours in (
            (pictures, lambda picture: feature.hog(picture, channel_axis=-1), filters.hog),
            (greys, their_bank, filters.gabor_bank),
        ):
            milliseconds, ratio, results = compare(own, theirs, ours, repeats)
            error = np.abs(np.ravel(results["theirs"]) - np.ravel(results["ours"])).max()
            cells.append(f"{ratio:.0f}x ({milliseconds:,.1f} ms; within {error:.0e})")
        for theirs, ours in (
            (their_sobel, filters.sobel),
            (lambda own: cv2.blur(own, (3, 3)), filters.box_blur),
        ):
            milliseconds, ratio, _ = compare(pictures, theirs, ours, 21 * repeats)
            cells.append(f"{1 / ratio:.2f} of {milliseconds:.3f} ms")
        line(name, *cells)


def folder_of(name, pictures):
    folder = WORK / name
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        picture.convert("RGB").save(folder / f"{number}.jpg", quality=90)
    return folder


def commands():
    photos = [Image.open(path) for path in sorted(coco()[0].iterdir())]
    small = folder_of("thumbnails", [photo.resize((64, 64)) for photo in photos] * 20)
    few = folder_of("few-thumbnails", [photo.resize((64, 64)) for photo in photos])
    large, usual = folder_of("phone-photos", [phone_photo()] * 20), folder_of("web-photos", photos[:30])
    line("Command", "Files", "scikit-image script", "polyvec", "")
    for folder in (small, large):
        ours = "embed", folder, "--model", "hog", "-o", WORK / "hog.npy"
        programs("embed --model hog", folder, (PEER_HOG, folder, WORK / "peer.npy"), ours)
    pair = folder_of("two-phone-photos", [phone_photo()] * 2)
    for name, folder in (("hog", few), ("hog", usual), ("hog", pair), ("gabor", few), ("gabor", usual)):
        ours = "filter", name, folder, "-o", WORK / "filtered"
        programs(f"filter {name}", folder, (PEER_FILTER, folder, WORK / "peer.png", name), ours)


def programs(name, folder, theirs, ours):
    run_program("-m", "polyvec", *ours)
    runners = {
        "theirs": lambda: run_program("-c", *theirs),
        "ours": lambda: run_program("-m", "polyvec", *ours),
    }
    peer, own = race(runners, 1)[0].values()
    line(
        name,
        f"{len(list(folder.iterdir()))} {folder.name}",
        f"{peer:.1f} s",
        f"{own:.1f} s",
        f"{peer / own:.1f}x",
    )


def quality():
    folder = unpacked("video/middlebury-rubberwhale.tar.gz")
    first, second = (Image.open(next(folder.rglob(f"frame{n}.png"))) for n in (10, 11))
    truth = np.fromfile(next(folder.rglob("*.flo")), np.float32)[3:].reshape(388, 584, 2)
    seconds, found = race({"flow": lambda: filters.optical_flow(first, second)})
    errors = np.linalg.norm(found["flow"] - truth.clip(-1e3, 1e3), axis=2)[np.abs(truth).max(2) < 1e9]
    line("RubberWhale endpoint error", float(errors.mean()), f"{seconds['flow'] * 1000:.0f} ms")
    for archive, label, group, models in (
        ("audio/fsdd.tar.gz", "digit", "split", ("mel", "mfcc")),
        ("audio/esc10.tar.gz", "label", "fold", ("mel", "mfcc")),
        ("video/weizmann4.tar.gz", "label", "person", ("flow", "hog", "gabor", "color")),
    ):
        table = rows(next(unpacked(archive).rglob("labels.tsv")))
        files = {path.name: path for path in unpacked(archive).rglob("*")}
        paths = [files[row["file"].rpartition("/")[2]] for row in table]
        labels, groups = ([row[name] for row in table] for name in (label, group))
        for model in models:
            head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
            vectors = polyvec.load(model).encode(paths)
            line(
                archive,
                model,
                float(cross_val_score(head, vectors, labels, groups=groups, cv=LeaveOneGroupOut()).mean()),
            )


def compression():
    """Fitted on one half of the sentences, and searched among the other."""
    sentences = sorted(
        {row[name] for row in rows(DATA / "text/stsb.tsv.gz") for name in ("sentence1", "sentence2")}
    )
    sentences = np.random.default_rng(0).permutation(sentences).tolist()
    line("Vectors", "Learned from", "Searched", "Size", "Ten nearest kept")
    photos = [*coco()[0].iterdir(), *unpacked("images/imagenet-sample.tar").rglob("*.JPEG")]
    for model, inputs in (("minilm", sentences), ("siglip2", sorted(photos))):
        vectors = polyvec.load(model).encode(inputs)
        compressor, held = polyvec.Compressor().fit(vectors[::2]), vectors[1::2]
        codes = compressor.compress(held)
        before, after = (nearest(own) for own in (held, compressor.decompress(codes)))
        kept = np.mean([len({*one} & {*other}) / 10 for one, other in zip(before, after, strict=True)])
        line(model, compressor.vectors_, len(held), codes.nbytes / held.nbytes, float(kept))


def nearest(vectors):
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (-(vectors[:2000] @ vectors.T)).argsort()[:, 1:11]


for part in (quality, compression, library, commands):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part()
