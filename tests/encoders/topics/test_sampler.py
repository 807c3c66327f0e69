import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import gammaln

from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.topics import sampler as module
from polyvec.encoders.topics.inference import infer
from polyvec.encoders.topics.priors import Tails, improved_alpha, improved_beta
from polyvec.encoders.topics.sampler import Sampler
from polyvec.encoders.topics.scores import coherences, perplexity


def rows(dense):
    matrix = csr_array(np.asarray(dense, np.float32))
    return Rows(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)


def log_joint(sampler, topics):
    """Griffiths and Steyvers's equations 2 and 3, written out."""
    total = 0
    for owners, prior, axis in (
        (sampler.layout.documents, sampler.alpha[None], 1),
        (sampler.layout.words, np.full((len(sampler.word_counts), 1), sampler.beta), 0),
    ):
        table = np.zeros((owners.max() + 1, sampler.topics))
        np.add.at(table, (owners, list(topics)), 1)
        total += (gammaln(table + prior) - gammaln(prior)).sum()
        total -= (gammaln((table + prior).sum(axis)) - gammaln(prior.sum())).sum()
    return total


@pytest.mark.parametrize(
    ("topics", "counts"), [(3, [[2, 1], [0, 1]]), (37, [[1, 1]]), (17, [[1, 0], [1, 0]])]
)
def test_the_chain_visits_states_as_often_as_the_exact_posterior_says(topics, counts):
    counts = np.array(counts)[:, np.any(counts, axis=0)]
    sampler = Sampler(rows(counts), counts.shape[1], topics, 1)
    sampler.start(0, 0.5, 0.3)
    sampler.alpha = 0.05 + np.random.default_rng(0).random(topics) ** 8
    visits, draws = Counter(), 30_000
    for _ in range(draws):
        sampler.sweep(None)
        visits[tuple(sampler.assignments.tolist())] += 1
    states = list(itertools.product(range(topics), repeat=counts.sum()))
    exact = np.exp([log_joint(sampler, state) for state in states])
    errors = np.array([visits[state] / draws for state in states]) - exact / exact.sum()
    assert np.abs(errors.cumsum()).max() < 0.02
    assert np.abs(errors).max() < 0.01
    assert sampler.log_likelihood() * counts.sum() == pytest.approx(log_joint(sampler, sampler.assignments))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_threads_lose_no_count_and_repeat_exactly(threads, monkeypatch):
    monkeypatch.setattr(module, "WORK_PER_THREAD", 1)
    counts = np.random.default_rng(0).poisson(0.4, (300, 90))
    counts[[0, 50, -1]], counts[7, 3] = 0, 4000
    runs = []
    for _ in range(2):
        sampler = Sampler(rows(counts), 90, 40, threads)
        sampler.start(1, 0.1, 0.01)
        with ThreadPoolExecutor(threads) as pool:
            for _ in range(20):
                sampler.sweep(pool)
        runs.append(sampler.assignments)
    assert sampler.threads == threads
    assert np.array_equal(*runs)
    assert np.array_equal(sampler.counts_by_word().sum(1), counts.sum(0))
    assert np.array_equal(sampler.document_counts.sum(1), counts.sum(1))
    assert sampler.totals.tolist() == np.bincount(runs[0], minlength=48).tolist()


def test_the_priors_that_made_some_counts_are_found_again():
    rng, true = np.random.default_rng(0), np.array([0.05, 0.3, 1.5])
    documents = rng.multinomial(80, rng.dirichlet(true, 4000)).astype(np.int32)
    words = np.ascontiguousarray(rng.multinomial(5000, rng.dirichlet([0.2] * 500, 20)).T, np.int32)
    alpha, beta = np.ones(3), 0.01
    for _ in range(40):
        alpha = improved_alpha(alpha, Tails.of(documents, 3), Tails.of(documents.sum(1)[:, None], 1))
        beta = improved_beta(beta, Tails.of(words, 20), words.sum(0), 500)
    assert [*alpha, beta] == pytest.approx([*true, 0.2], rel=0.08)


def test_inference_and_perplexity_on_cases_worked_by_hand():
    chances, alpha = np.array([[0.6, 1e-9], [0.2, 0.6], [0.2, 0.4]], np.float32), np.array([1.0, 3.0])
    shares = infer(rows([[0, 0, 0], [6, 0, 0], [0, 1, 0]]), chances, alpha, 2)
    assert shares == pytest.approx(np.array([[0.25, 0.75], [0.7, 0.3], [1.1 / 5, 3.9 / 5]]), abs=1e-4)
    even = np.full((3, 2), 1 / 3, np.float32)
    assert perplexity(rows([[5, 2, 9]]), even, alpha, 1) == pytest.approx(3)
    assert perplexity(rows([[0, 0, 0]]), even, alpha, 1) is None


def test_coherence_is_gensims_npmi_and_never_nan():
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    counts = np.random.default_rng(0).poisson(0.5, (200, 8))
    texts = [[str(word) for word in np.repeat(np.arange(8), row)] for row in counts]
    top = np.arange(8).reshape(2, 4)
    theirs = CoherenceModel(
        topics=top.astype(str).tolist(), texts=texts, dictionary=Dictionary(texts), coherence="c_npmi",
        window_size=100, processes=1,
    )  # fmt: skip
    assert coherences(rows(counts), 8, top) == pytest.approx(theirs.get_coherence_per_topic(), abs=1e-6)
    edges = rows([[1, 1, 1, 0, 0, 1], [1, 1, 0, 1, 0, 0]])
    assert coherences(edges, 6, np.array([[0, 1], [2, 3], [0, 4], [2, 5]])).tolist() == [0, -1, -1, 1]
