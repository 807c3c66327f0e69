"""The default classifier beside a script, and the training loop beside a plain one."""

import copy
import sys
import time

import numpy as np
import torch
from classify import SST, articles
from common import SIGLIP, WORK, coco, fashion_mnist, line, race, rows, run_program

from polyvec import Classifier
from polyvec.core.catalogue import look_up
from polyvec.encoders.networks.build import from_pretrained, from_scratch
from polyvec.tasks.classify.choice import USUAL

HEAD = """
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
print(cross_val_score(LogisticRegression(C=10, max_iter=1000), vectors, labels).mean())
pickle.dump(LogisticRegression(C=10, max_iter=1000).fit(vectors, labels), open(sys.argv[3], "wb"))
"""
TEXT_SCRIPT = """
import pickle, sys
from sentence_transformers import SentenceTransformer
labels, texts = zip(*(line.split("\\t") for line in list(open(sys.argv[1]))[1:]))
vectors = SentenceTransformer(sys.argv[2]).encode(list(texts))
"""
PICTURE_SCRIPT = """
import pathlib, pickle, sys, torch, transformers
from PIL import Image
paths = sorted(pathlib.Path(sys.argv[1]).glob("*/*"))
labels = [path.parent.name for path in paths]
network = transformers.SiglipVisionModel.from_pretrained(sys.argv[2])
processor = transformers.AutoImageProcessor.from_pretrained(sys.argv[2])
def encode(batch):
    pixels = processor([Image.open(path).convert("RGB") for path in batch], return_tensors="pt")
    return network(**pixels).pooler_output
with torch.inference_mode():
    vectors = torch.cat([encode(paths[at : at + 16]) for at in range(0, len(paths), 16)]).numpy()
"""


def labelled_table(name, texts, labels):
    path = WORK / f"{name}.tsv"
    path.write_text(
        "label\ttext\n" + "".join(f"{label}\t{text}\n" for text, label in zip(texts, labels, strict=True))
    )
    return path


def programs():
    train = [row for row in rows(SST) if row["split"] == "train"]
    sentences, labels = ([row[name] for row in train] for name in ("text", "label"))
    photos, text_model = WORK / "labelled-photos", look_up(USUAL["text"]).source
    for number, path in enumerate(sorted(coco()[0].iterdir())):
        (photos / str(number % 2)).mkdir(parents=True, exist_ok=True)
        (photos / str(number % 2) / path.name).write_bytes(path.read_bytes())
    line("Data", "Script", "polyvec train classifier", "")
    for name, data, script, model in (
        ("300 sentences", labelled_table("few", sentences[:300], labels[:300]), TEXT_SCRIPT, text_model),
        ("6,920 sentences", labelled_table("many", sentences, labels), TEXT_SCRIPT, text_model),
        (
            "300 articles",
            labelled_table("articles", *(own[:300] for own in articles())),
            TEXT_SCRIPT,
            text_model,
        ),
        ("140 photos", photos, PICTURE_SCRIPT, SIGLIP),
    ):
        theirs, ours = (
            ("-c", script + HEAD, data, model, WORK / "head"),
            ("-m", "polyvec", "train", "classifier", data, "-o", WORK / "classifier"),
        )
        seconds, _ = race({own: lambda own=own: run_program(*own) for own in (theirs, ours)}, 1)
        line(name, *(f"{own:.1f} s" for own in seconds.values()), f"{seconds[theirs] / seconds[ours]:.1f}x")


def plain_loop(body, inputs, labels, held, epochs):
    """The same network, rate and schedule: in float32, on shuffled batches, with PyTorch's default AdamW."""
    start = time.perf_counter()
    body = copy.deepcopy(body).to(memory_format=torch.contiguous_format)
    data, labels = [own[0].data for own in body.pieces(inputs)], torch.tensor(labels)
    network = torch.nn.Sequential(
        body,
        torch.nn.Dropout(0 if body.pretrained else 0.3),
        torch.nn.Linear(body.dim, int(labels.max()) + 1),
    )
    size, seen = body.habits.batch_size, len(data) - held
    optimizer = torch.optim.AdamW(network.parameters(), body.habits.learning_rate)
    steps = epochs * -(-seen // size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / steps, (1 - step / steps) / 0.9)
    )

    def logits(batch):
        return network(body.collate([data[at] for at in batch]).clone(memory_format=torch.contiguous_format))

    best = 0
    for _ in range(epochs):
        network.train()
        for batch in torch.randperm(seen).split(size):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits(batch), labels[batch]).backward()
            optimizer.step()
            schedule.step()
        network.eval()
        with torch.no_grad():
            right = [
                logits(batch).argmax(1) == labels[batch]
                for batch in torch.arange(seen, len(data)).split(size)
            ]
        best = max(best, float(torch.cat(right).float().mean()))
    return time.perf_counter() - start, best


def loop():
    from polyvec.read.examples import Examples

    listed = [row for split in ("train", "dev") for row in rows(SST) if row["split"] == split]
    texts, feelings = [row["text"] for row in listed], [int(row["label"]) for row in listed]
    pictures, kinds = (own[:55_000] for own in fashion_mnist("train"))
    line("Network", "Plain loop", "polyvec", "")
    for name, settings, inputs, labels, held, epochs in (
        ("cnn, pictures", {"network": "cnn"}, list(pictures), kinds.tolist(), 5000, 3),
        ("cnn, text", {"network": "cnn"}, texts, feelings, 872, 4),
        ("lstm", {"network": "lstm"}, texts, feelings, 872, 4),
        ("transformer", {"network": "transformer"}, texts, feelings, 872, 4),
        (
            "minilm, finetuned",
            {"encoder": "minilm", "finetune": True},
            texts[-2872:],
            feelings[-2872:],
            872,
            1,
        ),
    ):
        model, modality = (
            Classifier(epochs=epochs, examples=0, **settings),
            "picture" if "pictures" in name else "text",
        )
        body = (
            from_scratch(model.network, modality, model, inputs)
            if model.network
            else from_pretrained("minilm", "text", model)
        )
        theirs, their_score = plain_loop(body, inputs, labels, held, epochs)
        start = time.perf_counter()
        model.fit(
            Examples(
                [(own,) for own in inputs],
                labels,
                is_validation=list(np.arange(len(labels)) >= len(labels) - held),
            )
        )
        ours = time.perf_counter() - start
        line(
            name,
            f"{theirs:.1f} s, {their_score:.3f}",
            f"{ours:.1f} s, {model.report_['accuracy']:.3f}",
            f"{theirs / ours:.1f}x",
        )


WORK.mkdir(exist_ok=True)
for part in (programs, loop):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part()
