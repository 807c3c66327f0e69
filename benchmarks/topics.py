"""LDA beside tomotopy, on the same tokens and cores."""

import pickle
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tomotopy
from common import WORK, as_lines, dictionaries, kernel_docs, line, news, race, run_program
from sklearn.metrics import normalized_mutual_info_score

from polyvec import LDA, BagOfWords
from polyvec.core.compute import usable_cores
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.topics.sampler import Sampler
from polyvec.encoders.topics.scores import coherences

warnings.filterwarnings("ignore", "The training result may differ")
CORES = usable_cores()
PEER = r"""
import pickle, re, sys, tomotopy
stops = pickle.load(open(sys.argv[3], "rb"))
model = tomotopy.LDAModel(k=int(sys.argv[2]), min_df=5, seed=0)
for line in open(sys.argv[1]):
    model.add_doc([word for word in re.findall(r"[a-z][\w'-]*", line.lower()) if word not in stops] or ["a"])
model.train(int(sys.argv[4]), workers=int(sys.argv[5]))
model.save(sys.argv[1] + ".peer")
"""


def prepared(texts):
    """The counts that LDA's defaults give, and the same as lists of words."""
    bag = BagOfWords(stop_words="auto", digits="drop", join_hyphens=True, min_df=5)
    matrix = bag.fit_transform(texts)
    matrix = matrix[np.diff(matrix.indptr) > 0]
    tokens = np.repeat(bag.get_feature_names_out()[matrix.indices], matrix.data.astype(int))
    lists = [part.tolist() for part in np.split(tokens, matrix.sum(1).astype(int).cumsum()[:-1])]
    return bag, Rows(matrix.indptr.astype(np.int64), matrix.indices, matrix.data), lists


def peer_model(lists, topics, sweeps, seed, scheme=tomotopy.ParallelScheme.DEFAULT):
    model = tomotopy.LDAModel(k=topics, seed=seed)
    for words in lists:
        model.add_doc(words)
    model.train(0, workers=CORES, parallel=scheme)
    start = time.perf_counter()
    model.train(sweeps, workers=CORES, parallel=scheme)
    return model, time.perf_counter() - start


def time_to_reach(target, counts, words, topics, seed, most):
    """With tomotopy's model: a learned alpha and a fixed beta. Reading the likelihood is not timed."""
    start = time.perf_counter()
    sampler = Sampler(counts, words, topics, CORES)
    sampler.start(seed, 0.1, 0.01)
    with ThreadPoolExecutor(CORES) as pool:
        for sweeps in range(10, most + 1, 10):
            for _ in range(10):
                sampler.sweep(pool)
            sampler.learn_priors("alpha")
            seconds = time.perf_counter() - start
            if sampler.log_likelihood() >= target:
                return seconds, sweeps
            start = time.perf_counter() - seconds
    return np.inf, most


def speed(name, texts, cases):
    bag, counts, lists = prepared(texts)
    time_to_reach(0, counts, bag.dim, 2, 0, 10)  # loads the kernels
    schemes = tomotopy.ParallelScheme.PARTITION, tomotopy.ParallelScheme.COPY_MERGE
    for topics, sweeps, seeds in cases:
        scheme = min(schemes, key=lambda scheme: peer_model(lists, topics, 3, 0, scheme)[1])
        runs = []
        for seed in range(seeds):
            peer, seconds = peer_model(lists, topics, sweeps, seed, scheme)
            ours, needed = time_to_reach(peer.ll_per_word, counts, bag.dim, topics, seed, 10 * sweeps)
            runs.append((seconds / ours, peer.ll_per_word, seconds, ours, needed))
        ratio, target, seconds, ours, needed = sorted(runs)[seeds // 2]
        times = f"{seconds:.2f} s, {sweeps} sweeps", f"{ours:.2f} s, {needed} sweeps"
        line(name, topics, target, *times, f"{ratio:.1f}x", " ".join(f"{run[0]:.1f}" for run in runs))


def quality():
    texts, sections = news()
    bag, counts, lists = prepared(texts)
    for topics in (5, 20):
        scores = []
        for seed in range(5):
            ours, (peer, _) = LDA(topics=topics, seed=seed).fit(texts), peer_model(lists, topics, 500, seed)
            top = [
                [bag.vocabulary_[word] for word, _ in peer.get_topic_words(topic)] for topic in range(topics)
            ]
            strongest = (
                ours.document_topics_.argmax(1),
                [np.argmax(doc.get_topic_dist()) for doc in peer.docs],
            )
            coherence = ours.coherences_.mean(), coherences(counts, bag.dim, np.array(top)).mean()
            scores.append([*(normalized_mutual_info_score(sections, own) for own in strongest), *coherence])
        for row, own in (("median", np.median), ("least", np.min), ("most", np.max)):
            line(topics, row, *(f"{value:.4f}" for value in own(scores, axis=0)))


def programs(name, texts, topics, sweeps):
    path, stops = as_lines("topics", texts), WORK / "stops.pickle"
    stops.write_bytes(pickle.dumps(set(BagOfWords(stop_words="english").pipeline_.lexicon_.stop_words)))
    options = "-o", WORK / "lda", "--topics", topics, "--iterations", sweeps
    seconds, peaks = race(
        {
            "peer": lambda: run_program("-c", PEER, path, topics, stops, sweeps, CORES),
            "ours": lambda: run_program("-m", "polyvec", "train", "lda", path, *options),
        },
        repeats=1,
    )
    cells = (f"{seconds[who]:.1f} s, {peaks[who]} MB" for who in seconds)
    line(name, topics, sweeps, *cells, f"{seconds['peer'] / seconds['ours']:.1f}x")


def main(parts):
    articles = news()[0]
    if "quality" in parts:
        line("Topics", "Of 5 seeds", "NMI", "tomotopy's", "Coherence", "tomotopy's")
        quality()
    if "speed" in parts:
        line("Corpus", "Topics", "Log-likelihood", "tomotopy", "polyvec", "", "Each seed")
        speed("200 articles", articles[:200], [(20, 200, 3), (200, 200, 3)])
        speed("News", articles, [(20, 200, 3), (200, 200, 3), (1000, 100, 1)])
        speed("Kernel", kernel_docs(), [(20, 100, 5), (200, 100, 1), (1000, 50, 1)])
        speed("Dictionaries", dictionaries(), [(20, 100, 1), (200, 50, 1)])
    if "programs" in parts:
        line("Corpus", "Topics", "Sweeps", "tomotopy", "polyvec train lda", "")
        programs("200 articles", articles[:200], 20, 500)
        programs("News", articles, 20, 500)
        programs("News", articles, 200, 500)
        programs("Dictionaries", dictionaries(), 20, 200)


main(sys.argv[1:] or ["quality", "speed", "programs"])
