"""The kernel against the mathematics, written out in NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest
from samples import topic_lines

import polyvec
from polyvec.encoders.words import tables
from polyvec.encoders.words.network import Network
from polyvec.encoders.words.settings import Word2VecSettings
from polyvec.encoders.words.windows import SPAN_TYPE
from polyvec.text.corpus import SPAN


@pytest.mark.parametrize("dim", [1, 16, 37])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["hierarchical", "softmax"])
def test_one_step_follows_the_gradient(loss, architecture, dim):
    counts, rate, random = 2 ** np.arange(10, 0, -1), 0.005, np.random.default_rng(0)
    settings = Word2VecSettings(dim=dim, loss=loss, architecture=architecture, window=0, sample=0)
    network = Network(settings, counts, None, 10, 0, longest=4, threads=1)
    inputs, outputs = random.normal(0, 0.5, (2, 10, dim))
    network.set_parameters(inputs=inputs, outputs=outputs)
    ids, neighbours = np.array([1, 2, 8, 3, -1], np.int32), [1, 2, 3]
    ids.flags.writeable = False
    total, predictions = network.learn(
        ids, np.array([(2, 3, 0, 0, 0, rate)], SPAN_TYPE), network.workspaces[0]
    )

    x = inputs[neighbours] if architecture == "skipgram" else inputs[neighbours].mean(0, keepdims=True)
    if loss == "softmax":
        rows = np.arange(10)
        chances = np.exp(x @ outputs.T) / np.exp(x @ outputs.T).sum(1, keepdims=True)
        errors, expected_loss = (rows == 8) - chances, -np.log(chances[:, 8]).sum()
    else:
        starts, paths = tables.huffman_paths(counts)
        rows, branches = divmod(paths[starts[8] : starts[9]], 2)
        chances = 1 / (1 + np.exp(-x @ outputs[rows].T))
        errors, expected_loss = 1 - branches - chances, -np.log(np.abs(branches - chances)).sum()
    inputs[neighbours] += rate * errors @ outputs[rows]
    outputs[rows] += rate * errors.T @ x
    assert (total, predictions) == pytest.approx((expected_loss, len(x)), rel=1e-3)
    assert network.parameters().inputs == pytest.approx(inputs, abs=rate / 50)
    assert network.parameters().outputs == pytest.approx(outputs, abs=rate / 50)


@pytest.mark.parametrize("loss", ["softmax", "nce", "negative"])
def test_each_loss_reaches_its_known_optimum(loss):
    random = np.random.default_rng(0)
    chances = {"a": [0.7, 0.2, 0.1], "b": [0.1, 0.3, 0.6]}
    pairs = [[word, str(random.choice(list("xyz"), p=chances[word]))] for word in "ab" * 10_000]
    model = polyvec.Word2Vec(
        dim=8, loss=loss, sample=0, negatives=9, threads=1, epochs=10, learning_rate=0.01
    ).fit(pairs)
    shares, noise = model.counts_ / model.counts_.sum(), tables.noise_shares(model.counts_, 0.75)
    answers = [model.place_of(word) for word in "xyz"]
    for word, expected in chances.items():
        odds = np.exp(model.output_vectors_ @ model[word])
        if loss == "negative":  # the odds of a pair against noise, which is never the word that was seen
            estimate = odds * 9 * noise / (1 + odds * 9 * noise)
        else:  # NCE normalises itself
            estimate = odds / odds.sum() if loss == "softmax" else odds * shares
        assert estimate[answers] == pytest.approx(expected, abs=0.03)


def test_the_alias_table_draws_the_right_shares():
    shares = tables.noise_shares(np.random.default_rng(0).zipf(1.5, 500), 0.75)
    table = tables.alias_table(shares)
    own = table[:, 0] / 2**32
    assert (own + np.bincount(table[:, 1], 1 - own, 500)) / 500 == pytest.approx(shares, abs=1e-8)


def test_huffman_codes_are_the_textbook_s():
    starts, paths = tables.huffman_paths(np.array([45, 16, 13, 12, 9, 5]))
    assert np.diff(starts).tolist() == [1, 3, 3, 3, 4, 4]
    assert len({tuple(path) for path in np.split(paths, starts[1:-1])}) == 6


def test_windows_cross_the_edges_of_spans_but_never_of_lines():
    lengths = [3, SPAN - 5, 1, 2 * SPAN + 7, 2, 40]
    lines = [[f"w{n % 50}" for n in range(length)] for length in lengths]
    ids = np.array(
        [number for line in lines for number in [*(n % 50 for n in range(len(line))), -1]], np.int32
    )
    ids.flags.writeable = False
    network = Network(
        Word2VecSettings(window=0, sample=0), np.ones(50, np.int64), None, 50, 0, longest=5, threads=1
    )
    spans = np.array(
        [(at, min(at + SPAN, len(ids)), 0, 0, 0, 0) for at in range(0, len(ids), SPAN)], SPAN_TYPE
    )
    pairs = sum(2 * max(0, length - distance) for length in lengths for distance in range(1, 5))
    assert network.learn(ids, spans, network.workspaces[0])[1] == pairs


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_sixteen_cores_that_all_start_from_the_same_busy_rows_learn_as_one_does(loss, monkeypatch):
    def in_lockstep(network, corpus, spans, workspace):
        """The worst that truly parallel threads can do, on a machine of any size."""
        busy, totals = network.parameters().outputs[: len(workspace.shared)], np.zeros(2)
        for first in range(0, len(spans), network.threads):
            start, moves = busy.copy(), 0
            for span in spans[first : first + network.threads, None]:
                totals += network.learn(corpus.ids(), span, workspace)
                moves, busy[:] = moves + busy - start, start
            busy += moves
        return totals

    lines, settings = topic_lines(25_000), {"dim": 20, "loss": loss, "sample": 0}
    alone = polyvec.Word2Vec(threads=1, **settings).fit(lines)
    monkeypatch.setattr(Network, "job_size", lambda network, spans: spans)
    monkeypatch.setattr(Network, "train", in_lockstep)
    together = polyvec.Word2Vec(threads=16, **settings).fit(lines)
    assert together.losses_[-1] == pytest.approx(alone.losses_[-1], rel=0.02)


@pytest.mark.large
def test_the_kernel_gives_the_same_vectors_without_avx_512(tmp_path):
    script = (
        "import numpy, polyvec, samples;"
        "numpy.save('narrow.npy', polyvec.Word2Vec(threads=1, sample=0).fit(samples.topic_lines()).vectors_)"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | generic | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    assert np.load("narrow.npy") == pytest.approx(
        polyvec.Word2Vec(threads=1, sample=0).fit(topic_lines()).vectors_, abs=1e-3
    )
