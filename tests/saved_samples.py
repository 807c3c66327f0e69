"""What the saved models in tests/saved are asked, and their answers as plain data.

Their expected answers rest on the inputs in each format's folder, so nothing here may change its meaning.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

import polyvec
from polyvec.core.catalogue import FORMULAS, TRAINED

SAVED = Path(__file__).parent / "saved"
KINDS = [*TRAINED, *FORMULAS]


def unpacked(folder, name, into):
    """A copy of a model or store. The larger ones are kept as archives."""
    if (archive := folder / f"{name}.tar.xz").exists():
        shutil.unpack_archive(archive, into / name, filter="data")
        return into / name
    return shutil.copytree(folder / name, into / name)


def opened(path):
    """In float32 on the CPU, which every machine has."""
    return polyvec.load(path, precision="float32", device="cpu")


def inputs_for(model, folder):
    files = folder / "inputs"
    if model.kind == "compressor":
        return list(np.load(files / "vectors.npy"))
    if model.kind == "gan":
        return [0, 1]
    if model.kind == "flow":
        return sorted(files.glob("*.mp4"))
    if model.kind in ("mel", "mfcc"):
        return sorted(files.glob("*.wav"))
    if model.kind in ("rotation", "captioner", "detector", "segmenter", "hog", "gabor", "color"):
        return sorted(files.glob("*.png"))
    return (files / "texts.txt").read_text("utf-8").splitlines()


def answers(model, inputs):
    """One for each input."""
    return json.loads(json.dumps(list(found_by(model, inputs)), default=lambda own: own.tolist()))


def found_by(model, inputs):
    match model.kind:
        case "classifier":
            return zip(model.predict(inputs), model.predict_proba(inputs), strict=True)
        case "translator":
            return model.predict(inputs)
        case "tagger" | "parser" | "grammar" | "language-model":
            return [own.rows() for own in model.predict(inputs)]
        case "captioner":
            return [own.text for own in model.predict(inputs)]
        case "detector":
            best = (own.objects[0] for own in model.predict(inputs, threshold=0))
            return [[own.label, own.score, np.divide(own.bbox, 64)] for own in best]
        case "segmenter":
            return [own.shares for own in model.predict(inputs)]
        case "gan":
            made = (model.generate(1, seed=seed)[0].resize((4, 4), Image.BOX) for seed in inputs)
            return [np.asarray(own) / 2550 for own in made]  # so that one level of rounding passes
    vectors = model.encode(inputs)
    return vectors.toarray() if model.sparse else vectors


def hits_in(store, queries):
    return [[[Path(hit.path).name, hit.text, hit.score] for hit in store.search(own, k=2)] for own in queries]
