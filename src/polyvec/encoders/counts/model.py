"""What the models that start from counted terms share."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from polyvec.core.errors import UsageError
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.counts.settings import Limits
from polyvec.encoders.counts.terms import Terms
from polyvec.encoders.trained import TextModel
from polyvec.read.collection import Documents
from polyvec.text.corpus import Corpus
from polyvec.text.tokens import Token


class TermModel(Limits, TextModel):
    _FACTS: ClassVar[tuple[str, ...]] = ("words_", "documents_", "tokens_")
    _ARRAYS: ClassVar[tuple[str, ...]] = ("grams_", "document_counts_")

    words_: list[Token]
    grams_: np.ndarray  # as in `Terms`
    document_counts_: np.ndarray  # how many training documents hold each term
    documents_: int
    tokens_: int

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.words_, self.grams_, self.normalize)

    @cached_property
    def vocabulary_(self) -> dict[Token, int]:
        """Each term's column."""
        return {name: column for column, name in enumerate(self._terms.names())}

    def summary(self) -> dict[str, Any]:
        return {"documents": self.documents_, "tokens": self.tokens_, "terms": len(self.grams_)}

    def _limits(self, documents: int) -> Limits:
        return self

    def _learn_terms(
        self, data: Any, documents: Documents, texts: Iterable[Any], **options: Any
    ) -> list[Rows]:
        if getattr(data, "ndim", 1) == 2 and data.dtype.kind in "iuf":
            raise UsageError("Give the texts or lists of their tokens, not a matrix of counts.")
        self.pipeline_.check()
        with closing(Corpus(self.pipeline_)) as corpus:
            corpus.add_sequences(texts)
            self.pipeline_.learn(corpus)
            limits = self._limits(corpus.sequences)
            terms, parts, self.document_counts_ = Terms.learn(corpus, limits, **options)
        self.columns_ = documents.chosen
        self._note_source(data)
        self.words_, self.grams_ = terms.words, terms.grams
        self.documents_, self.tokens_ = corpus.sequences, corpus.size - corpus.sequences
        return parts

    def _count(self, texts: Iterable[Any]) -> Iterator[Rows]:
        terms = self._terms
        with self.pipeline_.read(texts) as corpus:
            yield from terms.count(corpus)
