"""Write a store and a model of each kind in the current format, with the answers that they give.

    python tests/saved/write.py

It adds only what tests/saved/format-N lacks: a fixture stands for what users have on their disks, so it is
never written again. All the data is generated.
"""

import contextlib
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from timm.models._hub import save_for_hf

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import language_samples as language
import picture_samples as pictures
import samples
from saved_samples import KINDS, SAVED, answers, hits_in, inputs_for, opened, unpacked

import polyvec
from polyvec.core.catalogue import FORMULAS
from polyvec.core.model_folder import FORMAT
from polyvec.core.saving import PICTURES
from polyvec.tasks.explore.atlas import Views
from polyvec.tasks.explore.labelling import Labelling

FOLDER = SAVED.resolve() / f"format-{FORMAT}"
NOTES = Path("/tmp/notes")  # a store records where its files were
MOST_PLAIN = 150_000  # bytes of a model that is not archived
MOST_EXACT = 4000  # weights in an array of an archived model
EXACT = {"precision": "float32", "device": "cpu", "threads": 1}
TEXTS = [
    "The dog likes the old cat.",
    "The big red bird hears the fish.",
    "The tree finds the saw.",
]
TREES = [
    f"(S (NP (DT The) (NN {one})) (VP (VBZ {verb}) (NP (DT the) {colour} (NN {other}))) (. .))"
    for one, other in zip(language.NOUNS, reversed(language.NOUNS), strict=True)
    for verb in language.VERBS
    for colour in ("", "(JJ old)")
]


def write_inputs(folder):
    folder.mkdir(parents=True)
    random = np.random.default_rng(1)
    (folder / "texts.txt").write_text("".join(f"{own}\n" for own in TEXTS))
    np.save(folder / "vectors.npy", random.normal(size=(3, 8)).astype(np.float32))
    for number, move in enumerate(("right", "down")):
        pictures.scene(random, kinds=[("disc", "square")[number]])[0].save(folder / f"{number}.png")
        samples.write_media(folder / f"{number}.wav", wave=samples.tone(0.2, 440 + 900 * number))
        samples.write_motion(folder / f"{number}.mp4", [move])


def tiny_backbone():
    torch.manual_seed(0)
    save_for_hf(timm.create_model("test_resnet"), "backbone", safe_serialization=True)
    return "backbone"


def trained(kind):
    """In an empty working folder."""
    pairs, random = list(language.pairs(200)), np.random.default_rng(0)
    texts = [source for source, _ in pairs]
    labels = ["dog" if "dog" in own else "other" for own in texts]
    Path("toy.conllu").write_text(language.treebank(100))
    Path("toy.mrg").write_text("\n".join(TREES))
    coco = pictures.write_scenes(Path("scenes"), 19)
    names = ["disc", "square"] * 9
    scenes = [pictures.scene(random, kinds=[own])[0] for own in names]
    words = {"dim": 8, "sample": 0, "threads": 1}
    writer = {"width": 16, "layers": 1, "dropout": 0, "learning_rate": 0.01, "epochs": 20} | EXACT
    annotator = {"width": 16, "layers": 1, "epochs": 20, "learning_rate": 0.01} | EXACT
    recipes = {
        "word2vec": lambda: polyvec.Word2Vec(**words).fit(texts),
        "fasttext": lambda: polyvec.FastText(buckets=200, **words).fit(texts),
        "doc2vec": lambda: polyvec.Doc2Vec(**words).fit(texts),
        "bow": lambda: polyvec.BagOfWords().fit(texts),
        "tfidf": lambda: polyvec.TfIdf().fit(texts),
        "lda": lambda: polyvec.LDA(topics=3, threads=1).fit(texts),
        "classifier": lambda: polyvec.Classifier(encoder=["tfidf"], **EXACT).fit(texts, labels),
        "rotation": lambda: polyvec.Rotation(layers=1, size=16, epochs=3, **EXACT).fit(scenes * 2),
        "contrastive": lambda: polyvec.Contrastive(text_network="mean", width=8, epochs=5, **EXACT).fit(
            pairs
        ),
        "tagger": lambda: polyvec.Tagger(network="window", **annotator).fit(Path("toy.conllu")),
        "parser": lambda: polyvec.Parser(**annotator).fit(Path("toy.conllu")),
        "grammar": lambda: polyvec.Grammar().fit(Path("toy.mrg")),
        "translator": lambda: polyvec.Translator(**writer).fit(pairs),
        "language-model": lambda: polyvec.LanguageModel(**writer).fit(texts),
        "captioner": lambda: polyvec.Captioner(encoder="resnet18", **writer).fit(
            scenes, [f"A {own} on grey." for own in names]
        ),
        "detector": lambda: polyvec.Detector(backbone=tiny_backbone(), epochs=20, batch_size=2, **EXACT).fit(
            coco
        ),
        "segmenter": lambda: polyvec.Segmenter(
            backbone=tiny_backbone(), epochs=15, batch_size=4, **EXACT
        ).fit(Path("scenes")),
        "gan": lambda: polyvec.Gan(size=8, width=2, epochs=20, **EXACT).fit(scenes),
        "compressor": lambda: polyvec.Compressor(dim=4).fit(random.normal(size=(100, 8))),
    }
    return polyvec.load(kind) if kind in FORMULAS else recipes[kind]()


def coarsen(model):
    """Leave few distinct values in each large array, so that it packs small."""
    for own in model.weights_.values():
        if own.size > MOST_EXACT and (step := own.std()):
            own[...] = np.round(own / step) * step + 0.0  # which also makes -0.0 plain zero


def write_model(kind):
    model = trained(kind)
    model.source_ = None  # the hash of a path on this machine
    if is_large := sum(own.nbytes for own in model.packed()[1].values()) > MOST_PLAIN:
        coarsen(model)
    model.save(saved := Path("saved"))
    for name in PICTURES:
        (saved / name).unlink(missing_ok=True)
    if is_large:
        with tarfile.open(FOLDER / f"{kind}.tar.xz", "w:xz") as archive:
            for path in sorted(saved.iterdir()):
                (entry := tarfile.TarInfo(path.name)).size = path.stat().st_size
                with path.open("rb") as file:
                    archive.addfile(entry, file)
    else:
        shutil.copytree(saved, FOLDER / kind)
    model = opened(unpacked(FOLDER, kind, Path()))
    return answers(model, inputs_for(model, FOLDER))


def write_store():
    NOTES.mkdir()  # and so never removes a folder that was there
    try:
        samples.write_files(NOTES, samples.NOTES)
        store = polyvec.Store("store", precision="float32", device="cpu")
        store.index(NOTES, text_model="minilm")
        Labelling(store, Views(store)).give([store.find("dough")[0].key], "recipe")
        store.export("vectors.npy")
        queries = ["how to make bread", "tenant", "why the sea rises"]
        hits = hits_in(store, queries)
    finally:
        shutil.rmtree(NOTES)
    shutil.copytree("store", FOLDER / "store", ignore=shutil.ignore_patterns("*.lock"))
    vectors = np.load("vectors.npy")[:, :8].tolist()
    return {"queries": queries, "hits": hits, "vectors": vectors, "labels": ["recipe"]}


def main():
    if not (FOLDER / "inputs").exists():
        write_inputs(FOLDER / "inputs")
    (FOLDER / "expected").mkdir(exist_ok=True)
    for name in [*KINDS, "store"]:
        if not (expected := FOLDER / "expected" / f"{name}.json").exists():
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                found = write_store() if name == "store" else write_model(name)
            short = json.loads(json.dumps(found), parse_float=lambda own: float(f"{float(own):.6g}"))
            expected.write_text(json.dumps(short) + "\n")
            print(f"Wrote {name}.", flush=True)


if __name__ == "__main__":
    main()
