"""Each feature as its fastest peer does it, at its best: in bfloat16, offline, and on every core.

A function imports only what a script for that job would. It gives the work to time, which saves nothing.
"""

import os
import pickle
import tempfile
from contextlib import suppress
from itertools import count, cycle

from board.words import LABELS, QUERIES, SWEEPS, lines_of

CORES = len(os.sched_getaffinity(0))
MINILM, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
SIGLIP, WHISPER = "google/siglip2-base-patch16-224", "openai/whisper-base"
WORDS = {"vector_size": 100, "epochs": 5, "workers": CORES}
PASSAGE = 800  # characters, about as many as MiniLM's 256 tokens hold


def hardware():
    import torch

    torch.set_grad_enabled(False)
    return ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.bfloat16)


def network(kind, name):
    import transformers

    return getattr(transformers, kind).from_pretrained(name, dtype=hardware()[1]).to(hardware()[0])


def processor(name, kind="AutoImageProcessor", **options):
    import transformers

    return getattr(transformers, kind).from_pretrained(name, **options)


def sentence_encoder(name=MINILM):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, model_kwargs={"dtype": hardware()[1]}).encode


def table_in(path):
    import lancedb

    return lancedb.connect(path).open_table("theirs")


def stored(path):
    import lance

    rows = lance.dataset(path / "theirs.lance").to_table()
    return rows["text"].to_pylist(), rows["vector"].combine_chunks().values.to_numpy().reshape(len(rows), -1)


def pictures_in(folder):
    from PIL import Image

    return [Image.open(path).convert("RGB") for path in sorted(folder.iterdir())]


def index(path):
    import lancedb

    encode = sentence_encoder()

    def work():
        texts = [" ".join(own.read_text().split()) for own in path.iterdir()]
        passages = [text[at : at + PASSAGE] for text in texts for at in range(0, len(text), PASSAGE)]
        rows = [{"text": text, "vector": own} for text, own in zip(passages, encode(passages), strict=True)]
        lancedb.connect(tempfile.mkdtemp()).create_table("items", rows).create_fts_index("text")

    return work


def searcher(path):
    table, encode = table_in(path), sentence_encoder()
    search = table.search
    return lambda query: (
        search(query_type="hybrid").vector(encode(query)).text(query).select(["text"]).to_list()
    )


def search(path):
    find, queries = searcher(path), cycle(QUERIES)
    return lambda: find(next(queries))


def cluster(path):
    import faiss
    import numpy as np
    from sklearn.feature_extraction.text import TfidfVectorizer

    def work():
        texts, vectors = stored(path)
        (means := faiss.Kmeans(vectors.shape[1], 10, spherical=True)).train(vectors)
        groups = means.index.search(vectors, 1)[1][:, 0]
        joined = [" ".join(texts[at] for at in np.flatnonzero(groups == own)) for own in range(10)]
        return TfidfVectorizer(stop_words="english").fit_transform(joined).toarray().argsort()[:, -4:]

    return work


def duplicates(path):
    import faiss

    def work():
        _, vectors = stored(path)
        (flat := faiss.IndexFlatIP(vectors.shape[1])).add(vectors)
        return flat.range_search(vectors, 0.9)

    return work


def embed_text(path):
    encode = sentence_encoder()
    return lambda: encode(lines_of(path))


def picture_encoder():
    model, prepare = network("SiglipVisionModel", SIGLIP), processor(SIGLIP)
    return lambda pictures: [
        model(**prepare(pictures[at : at + 16], return_tensors="pt").to(*hardware())).pooler_output.cpu()
        for at in range(0, len(pictures), 16)
    ]


def embed_pictures(path):
    encode = picture_encoder()
    return lambda: encode(pictures_in(path))


def transcribe(path, model):
    import soundfile
    import soxr
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    batched = BatchedInferencePipeline(WhisperModel(str(model), compute_type="int8", cpu_threads=CORES))

    def work():  # its own decoding needs an older PyAV
        wave = soxr.resample(*soundfile.read(path, dtype="float32"), 16_000)
        return list(batched.transcribe(wave, beam_size=1, without_timestamps=False)[0])

    return work


def video(path):
    import av
    import numpy as np

    see, hear = picture_encoder(), network("WhisperModel", WHISPER).encoder
    spectra = processor(WHISPER, "AutoFeatureExtractor")

    def work():
        frames, waves, resampler = [], [], av.AudioResampler("flt", "mono", 16_000)
        with av.open(path) as media:
            media.streams.video[0].codec_context.thread_type = "AUTO"
            for packet in media.demux():
                with suppress(av.InvalidDataError):
                    for frame in packet.decode():
                        if packet.stream.type == "audio":
                            waves += [own.to_ndarray()[0] for own in resampler.resample(frame)]
                        elif frame.time >= len(frames):
                            frames.append(frame.to_image())
        if waves:
            heard = spectra(np.concatenate(waves), sampling_rate=16_000, return_tensors="pt")
            hear(heard.input_features.to(*hardware()))
        return see(frames)

    return work


def word2vec(path):
    from gensim.models import Word2Vec

    return lambda: Word2Vec(corpus_file=str(path), sg=1, **WORDS)


def fasttext(path):
    from gensim.models import FastText

    return lambda: FastText(corpus_file=str(path), sg=1, **WORDS)


def doc2vec(path):
    from gensim.models import Doc2Vec

    return lambda: Doc2Vec(corpus_file=str(path), dm=0, **WORDS)


def word_vectors(path):
    from gensim.models import KeyedVectors

    return KeyedVectors.load(str(path / "theirs"), mmap="r")


def similar(path):
    model, numbers = word_vectors(path), count()
    return lambda: model.most_similar(f"word{next(numbers)}")


def tfidf(path):
    from sklearn.feature_extraction.text import TfidfVectorizer

    return lambda: TfidfVectorizer().fit_transform(lines_of(path))


def lda(path):
    import stopwordsiso
    import tomotopy

    def work():
        model, stops = tomotopy.LDAModel(k=20, min_df=5), stopwordsiso.stopwords("en")
        for text in lines_of(path):
            model.add_doc([word for word in text.split() if word not in stops])
        model.train(SWEEPS, workers=CORES)

    return work


def hog(path):
    import numpy as np
    from PIL import Image
    from skimage.feature import hog

    picture = np.asarray(Image.open(path))
    return lambda: hog(picture, channel_axis=-1)


def gabor(path):
    import cv2
    import numpy as np

    picture = np.float32(cv2.imread(path, cv2.IMREAD_GRAYSCALE))
    kernels = [
        cv2.getGaborKernel(
            (2 * int(np.ceil(1.7 * wave)) + 1,) * 2, 0.56 * wave, angle, wave, 1, phase, cv2.CV_32F
        )
        for wave in (10, 4)
        for angle in np.arange(4) * np.pi / 4
        for phase in (0, np.pi / 2)
    ]
    return lambda: [cv2.filter2D(picture, -1, own) for own in kernels]


def mfcc(path):
    import librosa

    frames = {"sr": 16_000, "n_fft": 400, "hop_length": 160, "n_mels": 40}
    waves = lambda: (librosa.load(own, sr=16_000)[0] for own in path.iterdir())  # noqa: E731
    return lambda: [librosa.feature.mfcc(y=wave, **frames).mean(1) for wave in waves()]


def compressor(path):
    import numpy as np
    from sklearn.decomposition import PCA

    return lambda: PCA(128, svd_solver="covariance_eigh").fit(np.load(path))


def train_classifier(path):
    import csv

    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    encode, head = sentence_encoder(E5), LogisticRegression(C=10, max_iter=1000)

    def work():
        texts, labels = zip(*list(csv.reader(lines_of(path)))[1:], strict=True)
        cross_val_score(head, vectors := encode(list(texts)), labels)
        return head.fit(vectors, labels)

    return work


def classifier(model):
    encode, head = sentence_encoder(E5), pickle.loads((model / "theirs").read_bytes())
    return lambda texts: head.predict_proba(encode(texts))


def predict(path, model):
    chances = classifier(model)
    return lambda: chances(lines_of(path))


def explain(path, model):
    chances, words = classifier(model), path.read_text().split()
    return lambda: chances([" ".join(words[:at] + words[at + 1 :]) for at in range(len(words) + 1)])


def zero_shot(path):
    encode = sentence_encoder()
    labels = encode([f"This is about {own}." for own in LABELS])
    return lambda: (encode(lines_of(path)) @ labels.T).argmax(1)


def parse(path, model):
    import spacy

    nlp, texts = spacy.load(model / "theirs/model-best"), lines_of(path)
    return lambda: list(nlp.pipe(texts, batch_size=128, n_process=CORES if len(texts) > 1000 else 1))


def entities(path):
    from transformers import pipeline

    tag = pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="first", dtype=hardware()[1])
    return lambda: tag(sorted(lines_of(path), key=len), batch_size=16)


def trees(path, model):
    from nltk import ViterbiParser

    grammar, tokens = pickle.loads((model / "theirs").read_bytes())
    parser = ViterbiParser(grammar, max_time=None)
    return lambda: [list(parser.parse(tokens[own])) for own in lines_of(path)]


def translate(path, model):
    import sys

    sys.modules["transformers"] = sys.modules["torch"] = None  # or it imports them, for its converters
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer, texts = Tokenizer.from_file(str(model / "tokenizer.json")), lines_of(path)
    threads = {"inter_threads": CORES, "intra_threads": 1} if len(texts) > 32 else {"intra_threads": CORES}
    engine = ctranslate2.Translator(str(model), "auto", compute_type="int8", **threads)

    def work():
        asked = [tokenizer.encode(f"translate English to German: {own}").tokens for own in texts]
        return engine.translate_batch(asked, beam_size=4, max_batch_size=32)

    return work


def caption(path):
    from polyvec.core.catalogue import VISION_LANGUAGE

    model = network("AutoModelForImageTextToText", VISION_LANGUAGE)
    prepare = processor(VISION_LANGUAGE, "AutoProcessor", do_image_splitting=False, padding_side="left")
    content = [{"type": "image"}, {"type": "text", "text": "Give a short caption for this image."}]
    asked = prepare.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)

    def work():
        pictures = [[own] for own in pictures_in(path)]
        inputs = prepare(text=[asked] * len(pictures), images=pictures, return_tensors="pt").to(*hardware())
        return model.generate(**inputs, max_new_tokens=64)

    return work


def detect(path):
    from polyvec.core.catalogue import DETECTOR

    model, prepare = network("AutoModelForObjectDetection", DETECTOR), processor(DETECTOR)
    return lambda: [
        prepare.post_process_object_detection(model(**prepare(own, return_tensors="pt").to(*hardware())))
        for own in pictures_in(path)
    ]
