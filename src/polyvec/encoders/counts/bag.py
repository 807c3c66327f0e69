"""Counts of words and n-grams, and their TF-IDF weights (Spärck Jones, 1972), as sparse rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.errors import UnreadableFile, check_k
from polyvec.core.parallel import batches
from polyvec.encoders.counts.model import TermModel
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.counts.settings import BagOfWordsSettings, TfIdfSettings
from polyvec.read.collection import Documents
from polyvec.read.columns import DocumentColumns
from polyvec.text.tokens import Token

DENSE_AT_ONCE = 2**22  # numbers


class BagOfWords(BagOfWordsSettings, TermModel):
    """How often each term occurs in a text, as a SciPy `csr_array` of float32.

    >>> BagOfWords().fit_transform(["to be or not to be"]).toarray()
    array([[2., 1., 1., 2.]], dtype=float32)
    """

    kind = "bow"
    sparse = True

    def fit(self, X: Any, y: Any = None, *, progress: Any = None, **columns: Any) -> Self:
        """Learn from texts, token lists, files, or one `Path` to a file of lines, a folder or a table.

        For a table, the options are `text_column`, `sheet` and `split`.
        """
        self._fit(X, columns)
        return self

    def fit_transform(self, X: Any, y: Any = None, **columns: Any) -> Any:
        return self._matrix(self._fit(X, columns))

    def _fit(self, data: Any, columns: dict[str, Any]) -> Iterator[Rows]:
        new = type(self)(**self.get_params())
        documents = Documents(data, DocumentColumns().set_params(**columns))
        parts = new._learn_terms(data, documents, documents, lengths=self.ngram_range, binary=self.binary)[
            ::-1
        ]
        self._become(new)
        return (parts.pop() for _ in range(len(parts)))

    @property
    def dim(self) -> int:
        return len(self.grams_)

    def encode(self, inputs: Iterable[Any]) -> Any:
        """A row for each text, list of tokens or file; an empty row for one with no known term."""
        return self._matrix(self._count(self._documents(inputs, {})))

    def encode_texts(self, texts: Sequence[Any]) -> np.ndarray:
        return self.encode(texts).toarray()

    def encode_each(self, inputs: Sequence[Any]) -> Iterator[np.ndarray | UnreadableFile]:
        for batch in batches(inputs, lambda _: self.dim, DENSE_AT_ONCE):
            yield from super().encode_each(batch)

    def _matrix(self, parts: Iterable[Rows]) -> Any:
        return Rows.stack(list(map(self._weigh, parts))).to_scipy(self.dim)

    def _weigh(self, counts: Rows) -> Rows:
        """Changes the values in place."""
        if self.binary:
            counts.values.fill(1)
        return counts

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self._terms.names(), object)

    def top_terms(self, text: str | Path | Sequence[Token], k: int = 10) -> list[tuple[Token, float]]:
        """The terms that weigh most in one text, list of tokens or file."""
        return next(self.rank([text], k))

    def rank(self, inputs: Iterable[Any], k: int) -> Iterator[list[tuple[Token, float]]]:
        """`top_terms` for each input."""
        check_k(k)
        for part in map(self._weigh, self._count(self._documents(inputs, {}))):
            for start, end in zip(part.starts[:-1], part.starts[1:], strict=True):
                top = start + np.argsort(-part.values[start:end], kind="stable")[:k]
                yield list(zip(self._terms.names(part.columns[top]), part.values[top].tolist(), strict=True))

    def export(self, path: str | Path) -> int:
        """Write the terms, in the order of the columns, as .csv or .parquet, and count them."""
        from polyvec.core.sheets import write_table

        labels = {"term": self._terms.names(), "documents": self.document_counts_.tolist()}
        weights = [self.idf_] if hasattr(self, "idf_") else []
        numbers = np.array(weights, np.float32).reshape(-1, self.dim).T
        write_table(self._output(path), labels, ["idf"] * len(weights), numbers)
        return self.dim


class TfIdf(TfIdfSettings, BagOfWords):
    """Counts weighted by 1 + log(documents / documents that hold the term), in rows of length one."""

    kind = "tfidf"

    @cached_property
    def idf_(self) -> np.ndarray:
        extra = int(self.smooth_idf)
        return (1 + np.log((self.documents_ + extra) / (self.document_counts_ + extra))).astype(np.float32)

    def _weigh(self, counts: Rows) -> Rows:
        values = super()._weigh(counts).values
        if self.sublinear_tf:
            np.add(np.log(values), 1, out=values)
        if self.use_idf:
            values *= self.idf_.take(counts.columns)
        if self.norm in ("l1", "l2"):
            lengths = counts.sums() if self.norm == "l1" else np.sqrt(counts.sums(np.square(values)))
            values /= np.repeat(lengths.astype(np.float32), counts.sizes)
        return counts
