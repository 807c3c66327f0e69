"""A model's weights, laid out for the kernel, with a workspace for each thread."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polyvec.core.arrays import aligned_zeros
from polyvec.core.errors import UsageError
from polyvec.core.simd import LANES
from polyvec.encoders.words import tables, windows
from polyvec.encoders.words.step import GROUP, MOST_INPUTS, Step
from polyvec.text.corpus import SPAN, Corpus

LOSSES = {
    "negative": windows.NEGATIVE,
    "nce": windows.NCE,
    "hierarchical": windows.HIERARCHICAL,
    "softmax": windows.SOFTMAX,
}
MOST_SOFTMAX_WORDS = 20_000
WIDEST_WINDOW = 10_000
COPIED_ROWS = 128  # cores that write to the same row take turns, so each gets its own copy of the busiest
CURVATURE = 0.1  # of one prediction's loss along an output row, roughly


@dataclass
class Parameters:
    """All that a model learns."""

    inputs: np.ndarray  # (words + n-grams, dim)
    outputs: np.ndarray  # (words, dim)
    documents: np.ndarray  # (documents, dim)


class Network:
    def __init__(
        self,
        settings: Any,
        counts: np.ndarray,
        pieces: tuple[np.ndarray, np.ndarray] | None,
        inputs: int,
        documents: int,
        *,
        longest: int,
        threads: int,
        frozen: bool = False,
    ) -> None:
        """`pieces` are each word's input rows, as (starts, rows). `longest` is the longest sequence."""
        self.dim, self.words, self.threads = settings.dim, len(counts), threads
        width, self._inputs = -(-self.dim // LANES) * LANES, inputs
        window = (
            0
            if settings.architecture == "dbow"
            else settings.window or (WIDEST_WINDOW if frozen else max(1, longest - 1))
        )
        if window > WIDEST_WINDOW:
            raise UsageError(
                f"A window of {window:,} words is above the limit of {WIDEST_WINDOW:,}. Set a smaller one."
            )
        if settings.loss == "softmax" and self.words > MOST_SOFTMAX_WORDS:
            raise UsageError(
                f"The full softmax takes at most {MOST_SOFTMAX_WORDS:,} words, and there are {self.words:,}. "
                "Raise min_count, or choose another loss."
            )
        self.rules = windows.Rules(
            width=width,
            window=int(window),
            shrink=settings.window > 0,
            each_neighbour=settings.architecture == "skipgram",
            subwords=pieces is not None,
            paragraphs=settings.architecture in ("dm", "dbow"),
            loss=LOSSES[settings.loss],
            negatives=int(settings.negatives) if settings.loss in ("negative", "nce") else 0,
            # Plain skip-gram waits mostly for its negatives' rows to come from memory.
            draws_twice=int(settings.architecture == "skipgram" and pieces is None),
            frozen=frozen,
            outputs=self._inputs * width,
        )
        kept = counts * tables.survival(counts, settings.sample)
        self.shares, self.noise = kept / kept.sum(), tables.noise_shares(counts, settings.ns_exponent)
        self.lexicon = self._lexicon(settings, counts, pieces)
        self._copied = 0 if frozen or threads == 1 else min(COPIED_ROWS, self.words)
        self._own_rows = 5 + 2 * (2 * window + 1) * self.rules.subwords + 2 * self._copied

        self.weights = aligned_zeros((self._inputs + self.words + threads * self._own_rows, width))
        self.documents = aligned_zeros((documents, width))
        self.workspaces = [self._workspace(thread) for thread in range(threads)]
        self.checksum = zlib.crc32(counts.data)

    def randomize(self, seed: int) -> None:
        random, views = np.random.default_rng(seed), self.parameters()
        for matrix in (views.inputs, views.documents):
            for block in np.array_split(matrix, len(matrix) // 4096 + 1):
                block[:] = (random.random(block.shape, np.float32) - 0.5) * (2 / self.dim)

    def set_parameters(self, **matrices: np.ndarray) -> None:
        for name, matrix in matrices.items():
            getattr(self.parameters(), name)[:] = matrix

    def read_as(self, words: np.ndarray) -> None:
        """Say which word, or -1, each of the coming ids stands for."""
        self.lexicon = self.lexicon._replace(words=words)

    def job_size(self, spans: int) -> int:
        """How many spans a thread takes at once: few enough to share evenly, and to answer Ctrl-C."""
        return 1 if self.rules.loss == windows.SOFTMAX else max(1, min(32, spans // (8 * self.threads)))

    def parameters(self) -> Parameters:
        """Views of the live weights."""
        rows = self.weights[: self._inputs + self.words, : self.dim]
        return Parameters(rows[: self._inputs], rows[self._inputs :], self.documents[:, : self.dim])

    def _lexicon(self, settings: Any, counts: np.ndarray, pieces: Any) -> windows.Lexicon:
        none = np.zeros(0, np.int64)
        piece_starts, piece_rows = pieces or (none, none)
        path_starts, paths = (
            tables.huffman_paths(np.maximum(counts, 1)) if settings.loss == "hierarchical" else (none, none)
        )
        # NCE models p(word | context) as the word's share of the corpus times exp(score), so that a score
        # of zero is already a sound guess (Mnih and Kavukcuoglu, 2013).
        biases = np.log(self.shares + 1e-30) - np.log(settings.negatives * self.noise + 1e-30)
        return windows.Lexicon(
            words=np.arange(self.words, dtype=np.int32),
            keep=tables.out_of_2_32(tables.survival(counts, settings.sample)),
            piece_starts=piece_starts,
            pieces=piece_rows * self.rules.width,
            path_starts=path_starts,
            paths=paths,
            noise=tables.alias_table(self.noise),
            biases=biases.astype(np.float32),
        )

    @property
    def most_outputs(self) -> int:
        if self.rules.loss == windows.HIERARCHICAL:
            return int(np.diff(self.lexicon.path_starts).max())
        return self.words if self.rules.loss == windows.SOFTMAX else self.rules.negatives + 1

    @property
    def chance_loss(self) -> float:
        """No less than the loss of a model that knows nothing."""
        if self.rules.loss == windows.HIERARCHICAL:
            return math.log(2) * float(self.shares @ np.diff(self.lexicon.path_starts))
        return math.log(self.words) if self.rules.loss == windows.SOFTMAX else math.log(2) * self.most_outputs

    def _workspace(self, thread: int) -> windows.Workspace:
        width, window = self.rules.width, self.rules.window
        first = self._inputs + self.words + thread * self._own_rows
        groups = self.most_outputs // GROUP + 1

        def lanes(rows: int) -> np.ndarray:
            return aligned_zeros(((rows + 1) * LANES,))  # the spare line keeps other threads' data away

        step = Step(
            inputs=np.zeros(MOST_INPUTS + LANES, np.int64),
            outputs=np.zeros((groups + 1) * LANES, np.int64),
            signs=lanes(groups),
            biases=lanes(groups),
            errors=lanes(groups * MOST_INPUTS),
            loss=lanes(1),
        )
        return windows.Workspace(
            spare=first * width,
            hidden=(first + 1) * width,
            document=(first + 3) * width,
            copies=(first + 5) * width,
            ring=(first + 5 + 2 * self._copied) * width,
            shared=self.rules.outputs + width * np.arange(self._copied),
            settling=self._settling,
            rivals=self.threads - 1,
            words=np.zeros(SPAN + 2 * window + 2, np.int64),
            rows=np.zeros(SPAN + 2 * window + 2, np.int64),
            neighbours=np.zeros(2 * window + 2 + LANES, np.int64),
            sizes=np.zeros(2 * window + 2 + LANES, np.float32),
            draws=np.zeros(windows.DRAWS * self.rules.negatives, np.int64),
            step=step,
        )

    @cached_property
    def _settling(self) -> np.ndarray:
        lexicon, rules = self.lexicon, self.rules
        if rules.loss == windows.HIERARCHICAL:
            uses = np.repeat(self.shares, np.diff(lexicon.path_starts))
            each = np.bincount(lexicon.paths >> 1, uses, self.words)
        else:  # under the softmax, rows are pushed away about as often as they are right
            each = self.shares + (rules.negatives * self.noise if rules.negatives else self.shares)
        return CURVATURE * SPAN * (rules.window + 1 if rules.each_neighbour else 1) * each[: self._copied]

    def train(self, corpus: Corpus, spans: np.ndarray, workspace: windows.Workspace) -> np.ndarray:
        """Learn from some spans, and give their summed loss and their number of predictions."""
        return self.learn(corpus.ids(), spans, workspace)

    def learn(self, ids: np.ndarray, spans: np.ndarray, workspace: windows.Workspace) -> np.ndarray:
        totals = np.zeros(2)
        weights, documents = self.weights.reshape(-1), self.documents.reshape(-1)
        windows.train_spans(weights, documents, ids, spans, self.rules, self.lexicon, workspace, totals)
        return totals
