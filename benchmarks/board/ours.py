"""Each feature in polyvec's library. A function loads what it needs, and gives the work to time."""

import tempfile
from itertools import count, cycle

import polyvec
from board.words import LABELS, QUERIES, SWEEPS, lines_of

WORDS = {"tokenizer": "whitespace", "dim": 100, "epochs": 5}


def index(path):
    return lambda: polyvec.Store(tempfile.mkdtemp()).index(path)


def search(path):
    store, queries = polyvec.Store(path / "ours"), cycle(QUERIES)
    return lambda: store.search(next(queries))


def cluster(path):
    return lambda: polyvec.find_clusters(polyvec.Store(path / "ours"), 10)


def duplicates(path):
    return lambda: polyvec.find_duplicates(polyvec.Store(path / "ours"))


def embed_text(path):
    model = polyvec.load("minilm")
    return lambda: model.encode(lines_of(path))


def embed_pictures(path):
    model = polyvec.load("siglip2")
    return lambda: model.encode(sorted(path.iterdir()))


def transcribe(path, _):
    model = polyvec.load("whisper-base")
    return lambda: model.transcribe(path)


def video(path):
    model = polyvec.VideoFeatures()
    return lambda: list(model.frames(path))


def word2vec(path):
    return lambda: polyvec.Word2Vec(**WORDS).fit(path)


def fasttext(path):
    return lambda: polyvec.FastText(**WORDS).fit(path)


def doc2vec(path):
    return lambda: polyvec.Doc2Vec(architecture="dbow", **WORDS).fit(path)


def similar(path):
    model, numbers = polyvec.load(path / "ours"), count()
    return lambda: model.similar(f"word{next(numbers)}")


def tfidf(path):
    return lambda: polyvec.TfIdf().fit_transform(lines_of(path))


def lda(path):
    return lambda: polyvec.LDA(topics=20, iterations=SWEEPS, starts=1).fit(path)


def pixels_of(path, mode):
    import numpy as np
    from PIL import Image

    return np.asarray(Image.open(path).convert(mode))


def hog(path):
    picture = pixels_of(path, "RGB")
    return lambda: polyvec.filters.hog(picture)


def gabor(path):
    picture = pixels_of(path, "L")
    return lambda: polyvec.filters.gabor_bank(picture)


def mfcc(path):
    model = polyvec.load("mfcc")
    return lambda: model.encode(sorted(path.iterdir()))


def compressor(path):
    return lambda: polyvec.Compressor(dim=128).fit(path)


def train_classifier(path):
    return lambda: polyvec.Classifier().fit(path)


def predicting(model, inputs):
    return lambda: model.predict(inputs)


def predict(path, model):
    return predicting(polyvec.load(model / "ours"), lines_of(path))


parse = trees = predict


def explain(path, model):
    model = polyvec.load(model / "ours")
    return lambda: model.explain(path.read_text())


def zero_shot(path):
    return predicting(polyvec.ZeroShot(LABELS, model="minilm"), lines_of(path))


def entities(path):
    return predicting(polyvec.load("dslim/bert-base-NER"), lines_of(path))


def translate(path, _):
    return predicting(polyvec.load("google-t5/t5-small", task="translation_en_to_de"), lines_of(path))


def caption(path):
    return predicting(polyvec.VisionLanguage(), sorted(path.iterdir()))


def detect(path):
    return predicting(polyvec.load("facebook/detr-resnet-50"), sorted(path.iterdir()))
