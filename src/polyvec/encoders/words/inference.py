"""Finding the paragraph vectors of new texts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from polyvec.core.arrays import Matrix, aligned_zeros
from polyvec.encoders.words.network import Network
from polyvec.encoders.words.training import epoch_seed, falling
from polyvec.encoders.words.windows import SPAN_TYPE
from polyvec.text.corpus import SPAN
from polyvec.text.numbering import END


def infer(
    network: Network,
    words: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    epochs: int,
    rate: float,
    seed: int,
) -> Matrix:
    """Text n is `words[ids[starts[n] : starts[n + 1]]]`, with -1 for a word that the frozen network lacks."""
    texts = len(starts) - 1
    network.read_as(words)
    network.documents = aligned_zeros((texts, network.rules.width))
    ids, starts = np.insert(ids, starts[1:], END), starts + np.arange(texts + 1)
    ids.flags.writeable = False  # as a corpus's are, so that one compiled kernel serves both

    # All of a text's epochs come together, while its words' rows are in the cache.
    parts = -(-np.diff(starts) // SPAN)
    spans = np.zeros(epochs * parts.sum(), SPAN_TYPE)
    spans["document"] = text = np.repeat(np.arange(texts), epochs * parts)
    step = np.arange(len(spans)) - epochs * (parts.cumsum() - parts)[text]
    spans["origin"] = starts[text]
    spans["start"] = starts[text] + step % parts[text] * SPAN
    spans["end"] = np.minimum(spans["start"] + SPAN, starts[text + 1])
    spans["seed"] = np.array([epoch_seed(seed, epoch) for epoch in range(epochs)])[step // parts[text]]
    spans["rate"] = falling(rate, step / (epochs * parts[text]))

    threads = min(network.threads, texts)
    owner = starts[text] * threads // starts[-1]  # equal shares of the words, in whole texts
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda n: network.learn(ids, spans[owner == n], network.workspaces[n]), range(threads)))
    return network.parameters().documents.copy()
