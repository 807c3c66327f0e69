"""Word and paragraph vectors beside gensim and fastText: CORPUS [--seeds N] [--device D] [ROW ...].

Both sides run as whole commands, from a text file to a saved model, with the same settings and threads.
gensim reads through `corpus_file`, its fastest mode. Times are medians over the seeds and scores are means.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gensim
import numpy as np
from common import DATA, WORK, line, race, rows
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import polyvec

SKIPGRAM = {"architecture": "skipgram", "loss": "negative", "dim": 100, "learning_rate": 0.025, "epochs": 5}
CBOW = SKIPGRAM | {"architecture": "cbow", "learning_rate": 0.05}
TESTS = ["questions-words.txt.gz", "wordsim353.tsv", "simlex999.tsv"]


def train(system, kind, corpus, settings):
    """The whole command's seconds, those of training alone, and where the model is."""
    output = WORK / f"words-{system}"
    if system == "polyvec":
        options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        command = [
            "-m",
            "polyvec",
            "train",
            kind,
            corpus,
            "-o",
            output,
            "--json",
            "--device",
            arguments.device,
            *options,
        ]
    else:
        command = [
            Path(__file__).with_name("words_peer.py"),
            system,
            kind,
            corpus,
            output,
            json.dumps(settings),
        ]
    # These two slow a current OpenBLAS, and with it gensim.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    seconds, printed = race(
        {system: lambda: subprocess.check_output([sys.executable, *command], env=environment)}, 1
    )
    report = json.loads(printed[system])
    return seconds[system], report["training_seconds"] if system == "polyvec" else report, output


def word_scores(system, path):
    if system == "gensim":
        gensim.utils.SaveLoad.load(str(path)).wv.save_word2vec_format(str(WORK / "gensim.bin"), binary=True)
        model = polyvec.load(WORK / "gensim.bin")
    else:
        model = polyvec.load(path)
    scores = [model.evaluate(DATA / "words" / name) for name in TESTS]
    return [score.get("accuracy", score.get("spearman")) for score in scores]


def compare(name, kind, settings, corpus=None, peers=("gensim",), score=word_scores):
    results = {system: [] for system in (*peers, "polyvec")}
    for seed in range(arguments.seeds):
        for system, own in results.items():
            whole, alone, path = train(system, kind, corpus or arguments.corpus, settings | {"seed": seed})
            own.append([whole, alone, *score(system, path)])
    times = {system: np.median(own, axis=0) for system, own in results.items()}
    for system, own in results.items():
        shown = [
            f"{time:.1f} s" + f" ({time / ours:.1f}x)" * (system != "polyvec")
            for time, ours in zip(times[system][:2], times["polyvec"], strict=False)
        ]
        line(name, system, *shown, *np.mean(own, axis=0)[2:])


def paragraphs(architecture, rate):
    """Train on half of BBC News; classify the other half from inferred vectors, and time the inference."""
    articles = {row["text"]: row["label"] for row in rows(DATA / "text/bbc-news.tsv.gz")}
    texts, labels = [re.findall(r"[a-z]+", text.lower()) for text in articles], list(articles.values())
    (corpus := WORK / "news.txt").write_text("".join(" ".join(text) + "\n" for text in texts[::2]))

    def score(system, path):
        if system == "polyvec":
            model = polyvec.load(path)
            trained, infer = model.document_vectors_, model.encode
        else:
            model = gensim.models.Doc2Vec.load(str(path))
            trained, infer = model.dv.vectors, lambda texts: list(map(model.infer_vector, texts))
        infer(texts[:2])
        seconds, inferred = race({system: lambda: infer(texts[1::2])}, 1)
        classifier = LogisticRegression(C=10, max_iter=1000).fit(normalize(trained), labels[::2])
        return classifier.score(normalize(inferred[system]), labels[1::2]), seconds[system]

    settings = SKIPGRAM | {"architecture": architecture, "learning_rate": rate}
    compare(
        f"{architecture}, BBC News (accuracy, seconds to infer)",
        "doc2vec",
        settings | {"epochs": 20},
        corpus,
        score=score,
    )
    compare(f"{architecture}, the corpus", "doc2vec", settings, score=lambda *_: [])


def resized(name, text):
    (path := WORK / name).write_text(text)
    return path


def token_lists():
    lists = [text.split() for text in arguments.corpus.read_text().splitlines()]
    workers = len(os.sched_getaffinity(0))
    runners = {
        "gensim": lambda: gensim.models.Word2Vec(lists, sg=1, workers=workers),
        "polyvec": lambda: polyvec.Word2Vec().fit(lists),
    }
    peer, ours = race(runners, 1)[0].values()
    line("skip-gram, token lists", f"gensim {peer:.1f} s ({peer / ours:.1f}x)", f"polyvec {ours:.1f} s")


ROWS = {
    "skipgram": lambda: compare("skip-gram", "word2vec", SKIPGRAM),
    "cbow": lambda: compare("CBOW", "word2vec", CBOW),
    "hierarchical": lambda: compare(
        "skip-gram, hierarchical", "word2vec", SKIPGRAM | {"loss": "hierarchical"}
    ),
    "hierarchical-cbow": lambda: compare("CBOW, hierarchical", "word2vec", CBOW | {"loss": "hierarchical"}),
    "subwords": lambda: compare("skip-gram, subwords", "fasttext", SKIPGRAM, peers=("gensim", "fasttext")),
    "subwords-cbow": lambda: compare("CBOW, subwords", "fasttext", CBOW),
    "dm": lambda: paragraphs("dm", 0.05),
    "dbow": lambda: paragraphs("dbow", 0.025),
    "dim300": lambda: compare("skip-gram, dim 300", "word2vec", SKIPGRAM | {"dim": 300}),
    "small": lambda: compare(
        "skip-gram, 100,000 words",
        "word2vec",
        SKIPGRAM,
        resized("small.txt", arguments.corpus.read_text()[:560_000]),
        score=lambda *_: [],
    ),
    "large": lambda: compare(
        "skip-gram, ten times the corpus, 1 epoch",
        "word2vec",
        SKIPGRAM | {"epochs": 1},
        resized("large.txt", arguments.corpus.read_text() * 10),
    ),
    "lists": token_lists,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", type=Path)
parser.add_argument("rows", nargs="*", help=" ".join(ROWS))
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--device", default="cpu")
arguments = parser.parse_intermixed_args()
WORK.mkdir(exist_ok=True)
line("Model", "System", "Whole command", "Training alone", "Analogies", "WordSim-353", "SimLex-999")
for row in arguments.rows or ROWS:
    ROWS[row]()
