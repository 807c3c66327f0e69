"""Word vectors made of character n-grams (Bojanowski et al., 2017)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix, Vector
from polyvec.encoders.words.settings import FastTextSettings
from polyvec.encoders.words.vectors import means
from polyvec.encoders.words.word2vec import Word2Vec
from polyvec.text.tokens import Token


class FastText(FastTextSettings, Word2Vec):
    """A word's vector is the mean of its own row and its n-grams' rows, so an unseen word gets one too.

    Unlike fastText, this keeps only the buckets that the vocabulary uses; the others would stay random.
    """

    kind = "fasttext"
    _ARRAYS = (*Word2Vec._ARRAYS, "input_vectors_", "buckets_")

    input_vectors_: Matrix  # the words' own rows, then a row for each of `buckets_`
    buckets_: np.ndarray  # sorted

    def _hashes(self, words: Sequence[Token]) -> tuple[np.ndarray, np.ndarray]:
        from polyvec.encoders.words.tables import ngram_buckets

        return ngram_buckets(words, self.min_n, self.max_n, self.buckets)

    def _with_own_rows(self, starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        words = len(self.vocabulary_)
        return starts + np.arange(words + 1), np.insert(words + rows, starts[:-1], np.arange(words))

    def _shape(self, corpus: Any, earlier: Self | None) -> tuple[Any, int, int]:
        starts, hashes = self._hashes(self.vocabulary_)
        self.buckets_, rows = np.unique(
            np.concatenate([hashes, earlier.buckets_]) if earlier else hashes, return_inverse=True
        )
        self._pieces_of_words = self._with_own_rows(starts, rows[: len(hashes)])
        return self._pieces_of_words, len(self.vocabulary_) + len(self.buckets_), 0

    @property
    def _own_rows(self) -> Matrix:
        return self.input_vectors_[: len(self.vocabulary_)]

    def _inherit(self, parameters: Any, earlier: Self) -> None:
        super()._inherit(parameters, earlier)
        places = len(self.vocabulary_) + np.searchsorted(self.buckets_, earlier.buckets_)
        parameters.inputs[places] = earlier.input_vectors_[len(earlier.vocabulary_) :]

    def _finish(self, parameters: Any) -> None:
        self.input_vectors_, self.output_vectors_ = parameters.inputs.copy(), parameters.outputs.copy()
        starts, rows = self.__dict__.pop("_pieces_of_words")
        self.vectors_ = means(self.input_vectors_, rows, starts)

    def compose(self) -> None:
        """Set `vectors_` from the input rows of a model that has every bucket, as fastText's files do."""
        starts, rows = self._with_own_rows(*self._hashes(self.vocabulary_))
        self.vectors_ = means(self.input_vectors_, rows, starts)

    def _from_ngrams(self, words: Sequence[Token]) -> Matrix:
        starts, hashes = self._hashes([self.normalize(str(word)) for word in words])
        places = np.searchsorted(self.buckets_, hashes)
        known = np.searchsorted(self.buckets_, hashes, "right") > places
        return means(self.input_vectors_, np.where(known, len(self.vocabulary_) + places, -1), starts)

    def _unknown(self, word: Token) -> Vector:
        [vector] = self._from_ngrams([word])
        return vector if vector.any() else super()._unknown(word)

    def _encode_ids(self, tokens: list[Token], ids: np.ndarray, starts: np.ndarray) -> Matrix:
        places = self._places(tokens)
        table = self.vectors_[places]
        if len(unseen := np.flatnonzero(places < 0)):
            table[unseen] = self._from_ngrams([tokens[number] for number in unseen])
        return means(table, np.where(table.any(1)[ids], ids, -1), starts)
