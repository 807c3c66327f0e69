"""TF-IDF beside scikit-learn: warm library calls, then whole programs with their peak memory."""

from common import WORK, as_lines, dictionaries, kernel_docs, line, news, race, run_program
from sklearn.feature_extraction.text import TfidfVectorizer

from polyvec import TfIdf

PEER = """
import sys, pickle
from sklearn.feature_extraction.text import TfidfVectorizer
model = TfidfVectorizer(ngram_range=(1, int(sys.argv[2]))).fit(open(sys.argv[1]))
pickle.dump(model, open(sys.argv[3], "wb"))
"""
IN_MEMORY = """
import sys
from {} as Model
Model(ngram_range=(1, int(sys.argv[2])), {}).fit_transform(open(sys.argv[1]))
"""


def library(name, texts, most):
    lengths = {"ngram_range": (1, most)}
    peer, ours = TfidfVectorizer(**lengths), TfIdf(tokenizer="scikit-learn", **lengths)
    fit, results = race(
        {
            "peer": lambda: peer.fit_transform(texts),
            "ours": lambda: ours.fit_transform(texts),
            "words": lambda: TfIdf(**lengths).fit_transform(texts).shape,
        },
        repeats=3 if len(texts) > 3000 else 9,
    )
    assert abs(results["peer"] - results["ours"]).max() < 1e-6
    again, _ = race({"peer": lambda: peer.transform(texts), "ours": lambda: ours.transform(texts)})
    speed = sum(map(len, texts)) / 1e6 / fit["peer"]
    ratios = fit["peer"] / fit["ours"], again["peer"] / again["ours"], fit["peer"] / fit["words"]
    line(name, most, f"{speed:.1f} MB/s", *(f"{ratio:.1f}x" for ratio in ratios))


def programs(name, texts, most):
    path = as_lines("counts", texts)
    options = "--tokenizer", "scikit-learn", "--ngram-range", 1, most
    seconds, _ = race(
        {
            "peer": lambda: run_program("-c", PEER, path, most, WORK / "peer.pickle"),
            "ours": lambda: run_program(
                "-m", "polyvec", "train", "tfidf", path, "-o", WORK / "tfidf", *options
            ),
        }
    )
    imports = ("sklearn.feature_extraction.text import TfidfVectorizer", "")
    peaks = [
        run_program("-c", IN_MEMORY.format(*own), path, most)
        for own in (imports, ("polyvec import TfIdf", "tokenizer='scikit-learn'"))
    ]
    times = (f"{value:.2f} s" for value in seconds.values())
    line(name, most, *times, f"{seconds['peer'] / seconds['ours']:.1f}x", *(f"{peak} MB" for peak in peaks))


def main():
    articles = news()[0]
    corpora = {
        "200 articles": articles[:200],
        "News": articles,
        "Kernel": kernel_docs(),
        "Dictionaries": dictionaries(),
    }
    TfIdf(ngram_range=(1, 2)).fit(corpora["Kernel"])  # loads the kernels
    cases = [(name, texts, 1) for name, texts in corpora.items()]
    cases += [(name, corpora[name], 2) for name in ("News", "Dictionaries")]
    line(
        "Corpus", "Words in a term", "scikit-learn", "fit_transform", "transform", "With the words tokenizer"
    )
    for case in cases:
        library(*case)
    line("Corpus", "Words in a term", "scikit-learn", "polyvec train", "", "scikit-learn's peak", "Ours")
    for case in cases:
        programs(*case)


main()
