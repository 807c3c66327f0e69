"""A vocabulary with a vector for each word: looking words up, finding neighbours, and encoding text."""

import difflib
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from polyvec.core.arrays import Matrix, Vector, best, unit
from polyvec.core.errors import UnknownWord, UsageError
from polyvec.core.parallel import batches
from polyvec.encoders.trained import TextModel
from polyvec.text.numbering import END
from polyvec.text.tokens import Token

Metric: TypeAlias = Literal["cosine", "dot"]

SCORES_AT_ONCE = 2**24
SUGGESTED_FROM = 100_000  # commonest words


def check_search(k: int, metric: Metric) -> None:
    if k < 1 or metric not in ("cosine", "dot"):
        raise UsageError(f"k must be at least 1 and metric cosine or dot, not {k} and {metric!r}.")


class Nearest:
    """Searches a table, and measures its rows only once."""

    def __init__(self, vectors: Matrix) -> None:
        self._vectors = vectors

    @cached_property
    def _scales(self) -> Vector:
        return 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors)), 1e-12)

    def to(
        self, query: Vector, k: int, metric: Metric, besides: Sequence[int] = ()
    ) -> list[tuple[int, float]]:
        check_search(k, metric)
        scores = self._vectors @ (unit(query) if metric == "cosine" else query)
        if metric == "cosine":
            scores *= self._scales
        places = best_of_many(scores, k + len(besides)).tolist()
        return [(place, float(scores[place])) for place in places if place not in besides][:k]


def best_of_many(scores: Vector, k: int) -> np.ndarray:
    """The k-th best of a sample rules out most of the others, which is faster than partitioning them."""
    sample = scores[:: max(1, len(scores) // (256 * k))]
    left = np.flatnonzero(~(scores < sample[best(sample, k)[-1]]))
    return left[best(scores[left], k)]


def lower_case_places(words: Sequence[Token]) -> dict[str, int]:
    """Each lower-case spelling's place: that of its first, and so commonest, form."""
    return {str(word).lower(): place for place, word in reversed(list(enumerate(words)))}


def means(table: Matrix, rows: np.ndarray, starts: np.ndarray) -> Matrix:
    """The mean of the table's `rows[starts[n] : starts[n + 1]]` for each n. A row of -1 is left out."""
    from scipy.sparse import csr_array

    known = rows >= 0
    starts = np.concatenate([[0], known.cumsum()])[starts]
    chosen = csr_array((np.ones(starts[-1], np.float32), rows[known], starts), (len(starts) - 1, len(table)))
    return (chosen @ table) / np.maximum(np.diff(starts), 1).astype(np.float32)[:, None]


class WordVectors(TextModel):
    vocabulary_: list[Token]  # commonest first
    counts_: np.ndarray
    vectors_: Matrix  # (words, dim)

    @cached_property
    def _index(self) -> dict[Token, int]:
        return {word: place for place, word in enumerate(self.vocabulary_)}

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(self.word_vectors())

    def place_of(self, word: Token) -> int | None:
        """A word's row, found as the corpus would have spelled it, so that "New York" finds new_york."""
        if (place := self._place_of_token(word)) is not None or not self.pipeline_.changes_words:
            return place
        tokens = self.tokenize(str(word))
        return self._place_of_token(tokens[0]) if len(tokens) == 1 else None

    def _place_of_token(self, word: Token) -> int | None:
        """7 and "7" stand for each other."""
        if (place := self._index.get(word)) is not None or not isinstance(word, str):
            return self._index.get(str(word)) if place is None else place
        if word.isascii() and word.isdecimal() and len(word) < 100 and word == str(int(word)):
            return self._index.get(int(word))
        return self._index.get(self.normalize(word))

    def __contains__(self, word: Token) -> bool:
        return self.place_of(word) is not None

    def __iter__(self) -> Any:
        return iter(self.vocabulary_)

    def __len__(self) -> int:
        return len(self.vocabulary_)

    def __bool__(self) -> bool:
        return True  # or else `if model` would ask an untrained one for its length

    def __getitem__(self, word: Token | Sequence[Token]) -> np.ndarray:
        """A word's vector, or for a list of words a row each."""
        if isinstance(word, list | tuple | np.ndarray):
            return np.array([self._vector_of(own) for own in word], np.float32).reshape(len(word), self.dim)
        return self._vector_of(word)  # type: ignore[arg-type]

    def _vector_of(self, word: Token) -> Vector:
        if not isinstance(word, str | int | np.integer):
            raise UsageError(f"This takes a word, not {word!r:.60}.")
        if (place := self.place_of(word)) is None:
            return self._unknown(word)
        return self.word_vectors()[place].copy()

    def word_vectors(self) -> Matrix:
        return self.vectors_

    def _unknown(self, word: Token) -> Vector:
        places = lower_case_places(self.vocabulary_[:SUGGESTED_FROM])
        matches = difflib.get_close_matches(str(word).lower(), places)
        close = [repr(self.vocabulary_[places[match]]) for match in matches]
        raise UnknownWord(
            f"{word!r} is not in the vocabulary." + f" Did you mean {' or '.join(close)}?" * bool(close)
        )

    def similar(
        self,
        *words: Token | Vector,
        minus: Iterable[Token | Vector] = (),
        k: int = 10,
        metric: Metric = "cosine",
    ) -> list[tuple[Token, float]]:
        """The words nearest to the sum of some words or vectors, less others. Those given are left out.

        >>> model.similar("king", "woman", minus=["man"], k=1)
        [('queen', 0.71)]
        """
        minus = [minus] if isinstance(minus, str | int) else list(minus)
        if not words and not minus:
            raise UsageError("Give at least one word or vector.")
        terms = np.array([self._as_vector(term) for term in (*words, *minus)])
        terms = unit(terms) if metric == "cosine" else terms
        query = terms[: len(words)].sum(0) - terms[len(words) :].sum(0)
        given = [self.place_of(term) for term in (*words, *minus) if not isinstance(term, np.ndarray)]
        found = self._nearest.to(query, k, metric, [place for place in given if place is not None])
        return [(self.vocabulary_[place], score) for place, score in found]

    def _as_vector(self, term: Token | Vector) -> Vector:
        if not isinstance(term, np.ndarray):
            return self._vector_of(term)
        if term.shape != (self.dim,):
            raise UsageError(f"A vector of this model has the shape ({self.dim},), not {term.shape}.")
        return term.astype(np.float32)

    def similarity(self, a: Token | Vector, b: Token | Vector) -> float:
        """The cosine of two words or vectors."""
        return float(unit(self._as_vector(a)) @ unit(self._as_vector(b)))

    def analogy(self, a: Token, b: Token, c: Token, k: int = 1) -> list[tuple[Token, float]]:
        """What is to `c` as `b` is to `a`."""
        return self.similar(b, c, minus=[a], k=k)

    def odd_one_out(self, *words: Token) -> Token:
        if len(words) < 3:
            raise UsageError("An odd one out needs at least three words.")
        vectors = unit(self[words])
        return words[int((vectors @ vectors.mean(0)).argmin())]

    def neighbours(self, k: int = 10, metric: Metric = "cosine") -> tuple[np.ndarray, Matrix]:
        """Every word's nearest others: their places in the vocabulary and their scores, both (words, k)."""
        vectors = self.word_vectors()
        check_search(k, metric)
        vectors = unit(vectors) if metric == "cosine" else vectors
        places, scores = [], []
        for rows in np.array_split(
            np.arange(len(vectors)), min(len(vectors), len(vectors) ** 2 // SCORES_AT_ONCE + 1)
        ):
            block = vectors[rows] @ vectors.T
            block[np.arange(len(rows)), rows] = -np.inf
            places.append(best(block, k)[:, : len(vectors) - 1])
            scores.append(np.take_along_axis(block, places[-1], 1))
        return np.concatenate(places), np.concatenate(scores)

    def encode_texts(self, texts: Sequence[Any]) -> Matrix:
        """Zeros for a text with no known word."""
        self.check_trained()
        parts = []
        for batch in batches(texts, lambda text: len(text) + 10, 2**22):
            with self.pipeline_.read(batch) as corpus:
                ids = np.concatenate(list(corpus.blocks()))
                starts = np.append(0, np.flatnonzero(ids == END) - np.arange(len(batch)))
                parts.append(self._encode_ids(corpus.tokens, ids[ids != END], starts))
        return np.concatenate(parts)

    def _places(self, tokens: Sequence[Token]) -> np.ndarray:
        return np.array(
            [-1 if (place := self._place_of_token(token)) is None else place for token in tokens], np.int32
        )

    def _encode_ids(self, tokens: list[Token], ids: np.ndarray, starts: np.ndarray) -> Matrix:
        """Text n is `tokens[id] for id in ids[starts[n] : starts[n + 1]]`."""
        return means(self.vectors_, self._places(tokens)[ids], starts)
