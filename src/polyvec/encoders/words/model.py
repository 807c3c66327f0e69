"""What Word2Vec, FastText and Doc2Vec share: fitting, saving and loading."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.compute import usable_cores
from polyvec.core.errors import EmptyVocabulary, UsageError
from polyvec.core.progress import notice, silent
from polyvec.encoders.words.settings import Learning
from polyvec.encoders.words.vectors import WordVectors
from polyvec.read.collection import one_each
from polyvec.read.columns import CorpusColumns
from polyvec.text.tokens import Token


class WordModel(Learning, WordVectors):
    architecture: Any  # each model has its own choices
    output_vectors_: Matrix  # (words, dim); with the hierarchical loss, one for each node of the tree
    losses_: list[float]  # for each epoch, the mean of one prediction
    sequences_: int  # in the last corpus
    tokens_: int

    checkpoints = True
    _ARRAYS: ClassVar[tuple[str, ...]] = ("counts_", "vectors_", "output_vectors_")
    _FACTS: ClassVar[tuple[str, ...]] = ("losses_", "sequences_", "tokens_", "vocabulary_")

    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        """Train on a `Path` to a file, folder or table, or on any iterable of texts or token lists.

        The options are:
        `checkpoint`, a folder where progress is saved every five minutes and on Ctrl-C, and from which the
        same call carries on; `save_to`, a folder to save the model in before the checkpoint is removed;
        `progress`, called with the work done, the work there is and a note; and for a table `text_column`,
        `id_column`, `sheet`, `split`, `group_column` and `order_column`. Doc2Vec also takes `ids`, one
        for each document.
        """
        return self._train(X, None, **options)

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        data = list(X) if isinstance(X, Iterator) else X  # which can be read only once
        return self.fit(data).encode(self._documents(data, {}, "train"))

    def _train(
        self,
        data: Any,
        earlier: Self | None,
        checkpoint: str | Path | None = None,
        save_to: str | Path | None = None,
        progress: Callable[[int, int, str], None] = silent,
        ids: Iterable[Any] | None = None,
        **columns: Any,
    ) -> Self:
        from polyvec.encoders.words.training import Training
        from polyvec.text.corpus import Corpus
        from polyvec.text.sources import read_corpus

        if ids is not None and self.kind != "doc2vec":
            raise UsageError(f"ids name the documents of a Doc2Vec; {type(self).__name__} keeps none.")
        new = type(self)(**self.get_params())
        folder = self._checkpoint_folder(checkpoint, save_to)
        network_type = new._network_type()
        pipeline = new.pipeline_ = earlier.pipeline_ if earlier else new.pipeline_
        if not earlier:
            pipeline.check()
        with closing(Corpus(pipeline)) as corpus:
            sentences = pipeline.split_sentences if getattr(self, "sentences", False) else None
            table = CorpusColumns().set_params(**columns)
            read_corpus(corpus, data, table, whole_files=self.kind == "doc2vec", sentences=sentences)
            if ids is not None:
                corpus.names = one_each(ids, "ids", corpus.sequences)
            pipeline.apply(corpus) if earlier else pipeline.learn(corpus)
            tokens = [earlier._spelling(token) for token in corpus.tokens] if earlier else corpus.tokens
            new._choose_vocabulary(tokens, corpus.counts, earlier)
            new.sequences_, new.tokens_ = corpus.sequences, corpus.size - corpus.sequences
            network = new._start(network_type, corpus, earlier)
            network.read_as(np.array([new._index.get(token, -1) for token in tokens], np.int32))
            began = time.perf_counter()
            losses = Training(network, corpus, new.get_params(), new._rate, folder, progress).run()
        new.training_seconds_ = time.perf_counter() - began
        new.losses_ = (earlier.losses_ if earlier else []) + losses
        new._finish(network.parameters())
        return self._conclude(new, data, folder, save_to)

    def _spelling(self, token: Token) -> Token:
        return token if (place := self._place_of_token(token)) is None else self.vocabulary_[place]

    @property
    def _rate(self) -> float:
        return self.learning_rate or (0.025 if self.architecture in ("skipgram", "dbow") else 0.05)

    @property
    def _threads(self) -> int:
        return self.threads or usable_cores()

    def _network_type(self) -> Any:
        from polyvec.encoders.words.network import Network

        if self.device == "cpu":
            return Network
        if self.kind != "word2vec" or self.loss != "negative" or not 0 < self.window <= 24:
            notice("Training on the CPU: the GPU runs word2vec with negative sampling and windows to 24.")
            return Network
        from polyvec.encoders.words.gpu import gpu_network

        return gpu_network(self.device)

    def _choose_vocabulary(self, tokens: list[Token], counts: np.ndarray, earlier: Self | None) -> None:
        if not tokens:
            raise EmptyVocabulary("The corpus has no words.")
        totals = dict(zip(earlier.vocabulary_, earlier.counts_.tolist(), strict=True)) if earlier else {}
        for token, number in zip(tokens, counts.tolist(), strict=True):
            if number >= self.min_count or token in totals:
                totals[token] = totals.get(token, 0) + number
        if len(totals) < 2:
            second = int(np.sort(counts)[-2:][0])
            raise EmptyVocabulary(
                f"Fewer than two words appear at least min_count={self.min_count} times. "
                + f"Lower min_count to {second} or less, or add more text." * (len(tokens) > 1)
            )
        self.vocabulary_ = sorted(totals, key=totals.__getitem__, reverse=True)
        self.counts_ = np.array([totals[word] for word in self.vocabulary_], np.int64)

    def _start(self, network_type: Any, corpus: Any, earlier: Self | None) -> Any:
        """The network before training: small random inputs, zero outputs, and what was learned earlier."""
        from polyvec.text.corpus import SPAN

        pieces, inputs, documents = self._shape(corpus, earlier)
        # A thread with no work of its own would still count as a rival for the busiest rows.
        threads = min(self._threads, 1 + corpus.size // (4 * SPAN))
        network = network_type(
            self, self.counts_, pieces, inputs, documents, longest=corpus.longest, threads=threads
        )
        network.randomize(self.seed)
        if earlier:
            self._inherit(network.parameters(), earlier)
        return network

    def _shape(self, corpus: Any, earlier: Self | None) -> tuple[Any, int, int]:
        """Each word's input rows if it has several, and the numbers of input rows and of documents."""
        return None, len(self.vocabulary_), 0

    def _inherit(self, parameters: Any, earlier: Self) -> None:
        raise NotImplementedError

    def _finish(self, parameters: Any) -> None:
        self.vectors_ = parameters.inputs[: len(self.vocabulary_)].copy()
        self.output_vectors_ = parameters.outputs.copy()

    def summary(self) -> dict[str, Any]:
        facts = {"sequences": self.sequences_, "tokens": self.tokens_, "words": len(self.vocabulary_)}
        return facts | {"losses": self.losses_} | self._timing()

    def export(self, path: str | Path) -> int:
        """Write the words' vectors as .vec, .txt, .bin (word2vec's), .npy or .parquet, and count them."""
        from polyvec.encoders.words.writing import write_vectors

        return write_vectors(self._output(path), self.vocabulary_, self.word_vectors(), "word")

    def evaluate(self, path: str | Path) -> dict[str, Any]:
        """Score the vectors on a file of analogies (a b c d) or of rated pairs (a b score)."""
        from polyvec.encoders.words.evaluation import evaluate

        return evaluate(self, Path(path).expanduser())

    def plot(self, words: list[Token], path: str | Path) -> None:
        """Draw words on the plane that best keeps them apart, as .png, .svg or .pdf."""
        from polyvec.encoders.words.plot import plot_words

        plot_words(list(map(str, words)), self[list(words)], self._output(path))
