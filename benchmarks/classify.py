"""Classifiers on real data. With `dev` first among the arguments, test rows are not touched."""

import json
import sys
import time
from collections import Counter

import numpy as np
from common import DATA, WORK, coco, fashion_mnist, line, rows, table, unpacked
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polyvec
from polyvec import Classifier
from polyvec.tasks.explain.occlusion import covered

DEV = sys.argv[1:2] == ["dev"]
SST = DATA / "text/sst2.tsv.gz"


def measured(name, model, train, test=None, **options):
    start = time.perf_counter()
    model.fit(*train, **options)
    seconds = time.perf_counter() - start
    found = model.evaluate(*test) if test and not DEV else {}
    line(
        name,
        model.report_["accuracy"],
        found.get("accuracy", ""),
        found.get("calibration_error", ""),
        f"{seconds:.0f} s",
    )
    return model


def sentiment():
    measured("SST-2, default", Classifier(), [SST], [SST])


def text_networks():
    for name in ("mean", "max", "cnn", "rnn", "lstm", "transformer"):
        measured(f"SST-2, {name}", Classifier(network=name), [SST], [SST])


def finetune():
    measured("SST-2, finetune", Classifier(finetune=True), [SST], [SST])


def articles():
    """Without repeats, shuffled."""
    distinct = list({row["text"]: row["label"] for row in rows(DATA / "text/bbc-news.tsv.gz")}.items())
    return tuple(
        map(
            list,
            zip(*(distinct[at] for at in np.random.default_rng(0).permutation(len(distinct))), strict=True),
        )
    )


def news():
    texts, labels = articles()
    for size in (300, 1489):
        measured(
            f"BBC News, {size} labels",
            Classifier(),
            (texts[:size], labels[:size]),
            (texts[1489:], labels[1489:]),
        )


def clusters():
    texts, labels = articles()
    store = polyvec.Store(WORK / "news-store")
    store.index(table("distinct-news", texts))
    for count in (None, 5):
        found = polyvec.find_clusters(store, count)
        pairs = [
            (labels[int(member["id"])], number) for number, own in enumerate(found) for member in own.members
        ]
        line(
            f"BBC News, cluster, count {count}",
            len(found),
            normalized_mutual_info_score(*zip(*pairs, strict=True)),
            [own.name for own in found],
        )


def zero_shot():
    folder = unpacked("images/imagenet-sample.tar")
    listed, paths = rows(folder / "labels.tsv"), {path.name: path for path in folder.rglob("*.JPEG")}
    names = list({row["name"].replace("_", " "): None for row in listed})
    found = polyvec.ZeroShot(names).predict([paths[row["file"].rpartition("/")[2]] for row in listed])
    line(
        f"ImageNet sample, zero-shot among {len(names)}",
        float(np.mean(found == [row["name"].replace("_", " ") for row in listed])),
    )


def fashion():
    train, (pictures, labels) = fashion_mnist("train"), fashion_mnist("t10k")
    model = measured("Fashion-MNIST, cnn", Classifier(network="cnn"), train, (pictures, labels))
    removal_of_regions("Fashion-MNIST, cnn", model, train[0][:40] if DEV else pictures[:40])


def timm_networks():
    (pictures, labels), test = fashion_mnist("train"), fashion_mnist("t10k")
    for name, size, count in (("resnet18", 32, 6000), ("inception_v3", 75, 2000)):
        model = Classifier(network=name, size=size, epochs=3, batch_size=32)
        measured(
            f"Fashion-MNIST, {name}, {count} pictures",
            model,
            (pictures[:count], labels[:count]),
            [own[:2000] for own in test],
        )


def rotation():
    """A linear probe from 2,000 labels."""
    pictures, labels = fashion_mnist("train")
    test = (pictures[-10_000:], labels[-10_000:]) if DEV else fashion_mnist("t10k")
    for name, settings in (("untrained", {"epochs": 1, "learning_rate": 1e-9}), ("after rotation", {})):
        start = time.perf_counter()
        model = polyvec.Rotation(**settings).fit(pictures[:20_000])
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500))
        probe.fit(model.encode(pictures[:2000]), labels[:2000])
        line(
            f"Fashion-MNIST, probe {name}",
            probe.score(model.encode(test[0]), test[1]),
            f"{time.perf_counter() - start:.0f} s",
        )


def listing(archive):
    return next(unpacked(archive).rglob("labels.tsv"))


def sounds():
    digits = listing("audio/fsdd.tar.gz")
    model = Classifier().fit(digits, label_column="digit")
    line("Spoken digits", model.report_["accuracy"], "" if DEV else model.evaluate(digits)["accuracy"])
    model = Classifier(finetune=True).fit(digits, label_column="digit")
    line(
        "Spoken digits, finetune",
        model.report_["accuracy"],
        "" if DEV else model.evaluate(digits)["accuracy"],
    )
    measured("ESC-10, across folds", Classifier(), [listing("audio/esc10.tar.gz")], group_column="fold")


def actions():
    measured(
        "Weizmann, default, across people",
        Classifier(),
        [listing("video/weizmann4.tar.gz")],
        group_column="person",
    )


def video_networks():
    """Three runs, each tested on three people whom it never saw."""
    listed = rows(path := listing("video/weizmann4.tar.gz"))
    paths, labels, people = (
        np.array(own)
        for own in zip(
            *((path.parent / row["file"], row["label"], row["person"]) for row in listed), strict=True
        )
    )
    thirds = np.unique(people, return_inverse=True)[1] % 3
    for name in ("conv3d", "cnn-rnn", "two-stream"):
        start, found = time.perf_counter(), []
        for third in range(3):
            seen, unseen = thirds != third, thirds == third
            model = Classifier(network=name).fit(paths[seen], labels[seen], groups=people[seen])
            found.append(model.report_["accuracy"] if DEV else model.score(paths[unseen], labels[unseen]))
        line(f"Weizmann, {name}", float(np.mean(found)), f"{(time.perf_counter() - start) / 3:.0f} s")


def fusion():
    """A photo's label is the super-category of its largest object, among the six commonest."""
    folder, captions = coco()
    told = json.loads((folder.parent / "instances.json").read_text())
    kinds, names = (
        {own["id"]: own["supercategory"] for own in told["categories"]},
        {own["id"]: own["file_name"] for own in told["images"]},
    )
    largest = {
        names[own["image_id"]].rpartition("/")[2]: kinds[own["category_id"]]
        for own in sorted(told["annotations"], key=lambda own: own["area"])
    }
    common = dict(Counter(largest.values()).most_common(6))
    files = [name for name, label in largest.items() if label in common]
    pairs = [(caption, folder / name) for name in files for caption in captions[name][:1]]
    labels = [largest[name] for name in files]
    encoders = [Remembered(polyvec.load(name)) for name in ("e5-small", "siglip2")]

    def accuracy(inputs, own, **settings):
        """Four folds outside the classifier, the same for every method."""
        folds, found = np.arange(len(inputs)) % 4, 0
        for fold in range(4):
            seen, unseen = (
                [at for at in range(len(inputs)) if (folds[at] == fold) == side] for side in (False, True)
            )
            model = Classifier(encoder=own, **settings).fit(
                [inputs[at] for at in seen], [labels[at] for at in seen]
            )
            found += sum(model.predict([inputs[at] for at in unseen]) == [labels[at] for at in unseen])
        return found / len(inputs)

    for side, name in enumerate(("captions", "photos")):
        line(f"COCO, {len(files)} {name}", accuracy([pair[side] for pair in pairs], encoders[side]))
    for method in ("late", "early", "attention"):
        line(f"COCO, {method} fusion", accuracy(pairs, encoders, fusion=method))


class Remembered:
    """An encoder that encodes each input once."""

    def __init__(self, encoder):
        self.encoder, self.known = encoder, {}

    def __getattr__(self, name):
        return getattr(self.encoder, name)

    def encode(self, inputs):
        new = [own for own in inputs if own not in self.known]
        self.known.update(zip(new, self.encoder.encode(new), strict=True))
        return [self.known[own] for own in inputs]

    def encode_each(self, inputs):
        return iter(self.encode(inputs))


def removal_of_regions(name, model, pictures):
    """The fall in the label's chance when the top fifth of a map is covered, or a random fifth."""
    from PIL import Image

    falls, random = {}, np.random.default_rng(0)
    for picture in pictures:
        found = model.explain(picture)
        target = model.classes_.tolist().index(found.label)
        for method, heat in (found.maps | {"random": random.random((7, 7))}).items():
            cells = np.asarray(Image.fromarray(heat.astype(np.float32)).resize((7, 7), Image.Resampling.BOX))
            top = (cells + 1e-9 * random.random((7, 7))).argsort(None).argsort().reshape(7, 7) >= 39
            falls.setdefault(method, []).append(
                found.score - model.predict_proba([covered(found.picture, top)])[0, target]
            )
    line(f"{name}, fall on removal", *(f"{method} {np.mean(own):.3f}" for method, own in falls.items()))


def explanations():
    listed, random = rows(SST), np.random.default_rng(0)
    train = [row for row in listed if row["split"] == "train"][:3000]
    for name, model in (("default", Classifier()), ("lstm", Classifier(network="lstm"))):
        model.fit([row["text"] for row in train], [row["label"] for row in train])
        falls = {"ranked": [], "random": []}
        for text in [row["text"] for row in listed if row["split"] == "dev"][:60]:
            found = model.explain(text)
            words, weights = zip(*found.words, strict=True)
            for method, order in (
                ("ranked", np.argsort(weights)),
                ("random", random.permutation(len(words))),
            ):
                kept = "".join(words[at] for at in sorted(order[: -max(1, len(words) // 5)]))
                falls[method].append(
                    found.score - model.predict_proba([kept])[0, model.classes_.tolist().index(found.label)]
                )
        line(
            f"SST-2, {name}, fall on removal",
            *(f"{method} {np.mean(own):.3f}" for method, own in falls.items()),
        )


def contrastive():
    pairs = [
        (row["en"], row["de"])
        for row in rows(DATA / "translation/multi30k-en-de.tsv.gz")
        if row["split"] == "train"
    ]
    folder, captions = coco()
    photos = [(caption, folder / name) for name, own in captions.items() for caption in own]
    for name, model, data in (
        (
            "Multi30k English with German, mean from scratch",
            polyvec.Contrastive(text_network="mean", epochs=3),
            pairs,
        ),
        ("COCO captions with photos, from minilm and resnet18", polyvec.Contrastive(size=96), photos),
    ):
        start = time.perf_counter()
        model.fit(data)
        line(
            name,
            f"recall at 1 among {model.held_out_}",
            *model.recall_,
            f"{time.perf_counter() - start:.0f} s",
        )


PARTS = [
    *(sentiment, text_networks, finetune, news, clusters, zero_shot, fashion, timm_networks, rotation),
    *(sounds, actions, video_networks, fusion, explanations, contrastive),
]
if __name__ == "__main__":
    line("Run", "Held out", "Test", "Calibration error", "Time")
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1 + DEV:
            part()
