"""Paragraph vectors (Le and Mikolov, 2014)."""

import threading
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix, Vector
from polyvec.core.errors import PolyvecError
from polyvec.encoders.words.model import WordModel
from polyvec.encoders.words.settings import Doc2VecSettings
from polyvec.encoders.words.vectors import Metric, Nearest
from polyvec.text.tokens import Token

_inference_lock = threading.Lock()  # a model's workspaces serve one call at a time


class Doc2Vec(Doc2VecSettings, WordModel):
    """A vector for each line, row or file of the corpus, and by `encode` for any new text.

    A new text's vector starts from zero and learns against frozen weights, with the same draws
    every time. So it depends on nothing but the text and the model.
    """

    kind = "doc2vec"
    _ARRAYS = (*WordModel._ARRAYS, "document_vectors_")
    _FACTS = (*WordModel._FACTS, "document_ids_")

    document_vectors_: Matrix  # in the corpus's order
    document_ids_: list[str]  # a table's ids, a folder's paths, or else numbers from 1

    def _shape(self, corpus: Any, earlier: Self | None) -> tuple[Any, int, int]:
        self.document_ids_ = corpus.names or [str(number) for number in range(1, corpus.sequences + 1)]
        return None, len(self.vocabulary_), corpus.sequences

    def _finish(self, parameters: Any) -> None:
        super()._finish(parameters)
        self.document_vectors_ = parameters.documents.copy()
        if self.architecture == "dbow":
            self.vectors_[:] = 0

    def word_vectors(self) -> Matrix:
        if self.architecture == "dbow":
            raise PolyvecError(
                "A dbow model learns vectors for documents, but none for words. Train with dm for both."
            )
        return self.vectors_

    @cached_property
    def _frozen(self) -> Any:
        from polyvec.encoders.words.network import Network

        network = Network(
            self, self.counts_, None, len(self.counts_), 0, longest=0, threads=self._threads, frozen=True
        )
        network.set_parameters(inputs=self.vectors_, outputs=self.output_vectors_)
        return network

    def _encode_ids(self, tokens: list[Token], ids: np.ndarray, starts: np.ndarray) -> Matrix:
        from polyvec.encoders.words.inference import infer

        with _inference_lock:
            return infer(self._frozen, self._places(tokens), ids, starts, self.epochs, self._rate, self.seed)

    @cached_property
    def _nearest_documents(self) -> Nearest:
        return Nearest(self.document_vectors_)

    def similar_documents(
        self, text: str | list[Token] | Vector, k: int = 10, metric: Metric = "cosine"
    ) -> list[tuple[str, float]]:
        """The ids of the training documents nearest to a text, a list of tokens or a vector."""
        query = self._as_vector(text) if isinstance(text, np.ndarray) else self.encode([text])[0]
        if not query.any():
            raise PolyvecError("The model knows none of this text's words, or only its very commonest.")
        return [
            (self.document_ids_[place], score)
            for place, score in self._nearest_documents.to(query, k, metric)
        ]

    def export_documents(self, path: str | Path) -> int:
        """Like `export`, for the training documents' vectors."""
        from polyvec.encoders.words.writing import write_vectors

        return write_vectors(self._output(path), self.document_ids_, self.document_vectors_, "id")
