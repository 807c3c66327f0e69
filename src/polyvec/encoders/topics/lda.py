"""Latent Dirichlet allocation (Blei, Ng and Jordan, 2003)."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix, best
from polyvec.core.compute import usable_cores
from polyvec.core.errors import EmptyVocabulary, UsageError, check_k
from polyvec.core.progress import count, notice, silent
from polyvec.encoders.counts.model import TermModel
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.counts.settings import Limits
from polyvec.encoders.topics.inference import infer
from polyvec.encoders.topics.scores import TOP_WORDS, coherences, perplexity
from polyvec.encoders.topics.settings import LDASettings
from polyvec.encoders.topics.training import Training, most_coherent
from polyvec.read.collection import Documents, one_each
from polyvec.read.columns import TopicColumns
from polyvec.read.dates import read_dates
from polyvec.text.tokens import Token

OPENING = 300  # characters


class LDA(LDASettings, TermModel):
    """Topics, the largest first. A text's vector is its share of each; with no known word, the prior's.

    >>> model = LDA(topics=5).fit(Path("news.csv"))
    >>> model.topic_words(k=3)[0]
    [('government', 0.009), ('labour', 0.008), ('election', 0.007)]
    """

    kind = "lda"
    _ARRAYS = (
        *TermModel._ARRAYS,
        *("word_chances_", "alpha_", "shares_", "coherences_", "document_topics_", "document_lengths_"),
    )
    _FACTS = (
        *TermModel._FACTS,
        *("beta_", "log_likelihood_", "perplexity_", "comparison_", "best_documents_"),
        *("document_ids_", "document_dates_", "document_groups_"),
    )

    word_chances_: Matrix  # (words, topics); each column sums to one
    shares_: np.ndarray  # of the corpus's tokens
    coherences_: np.ndarray
    comparison_: list[dict[str, Any]]  # the counts of topics that "auto" tried
    best_documents_: list[list[dict[str, Any]]]  # for each topic
    document_topics_: Matrix  # (documents, topics), in the corpus's order
    document_lengths_: np.ndarray  # in known words
    document_ids_: list[str]  # a table's ids, a folder's paths, or else numbers from 1
    document_dates_: list[str] | None  # ISO days or years; empty where a document has none
    document_groups_: list[str] | None

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        ids: Iterable[Any] | None = None,
        dates: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        progress: Callable[[int, int, str], None] = silent,
        **columns: Any,
    ) -> Self:
        """Learn from texts, token lists, files, or one `Path` to a file of lines, a folder or a table.

        `ids`, `dates` and `groups` have a value for each document. A table gives them by `id_column`,
        `date_column` and `group_by`; its other options are `text_column`, `sheet` and `split`.
        """
        new, table = type(self)(**self.get_params()), TopicColumns().set_params(**columns)
        documents = Documents(X, table, filter(None, (table.date_column, table.group_by)))
        openings: list[str] = []
        counts = Rows.stack(
            new._learn_terms(
                X, documents, noting_openings(documents, openings) if self.excerpts else documents
            )
        )
        new._describe_documents(
            documents.ids if ids is None else ids,
            documents.fields.get(table.date_column or "", dates),
            documents.fields.get(table.group_by or "", groups),
            table.date_order,
        )
        began = time.perf_counter()
        new._learn_topics(Training(counts, len(new.words_), self, progress))
        new.training_seconds_ = time.perf_counter() - began
        new.document_topics_, new.document_lengths_ = new._infer(counts), counts.sums().astype(np.int64)
        new.best_documents_ = [new._best_documents(shares, openings) for shares in new.document_topics_.T]
        if wordless := int((counts.sizes == 0).sum()):
            notice(f"Found no known word in {count(wordless, 'document')}; each gets the prior's topics.")
        return self._become(new)

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Matrix:
        return self.fit(X, **options).document_topics_.copy()

    def _limits(self, documents: int) -> Limits:
        limits = copy(self)
        limits.min_df = min(5, 1 + documents // 200) if self.min_df is None else self.min_df
        return limits

    def _describe_documents(self, ids: Any, dates: Any, groups: Any, order: str | None) -> None:
        lined_up = partial(one_each, documents=self.documents_)
        self.document_ids_ = lined_up(range(1, self.documents_ + 1) if ids is None else ids, "ids")
        self.document_dates_ = None if dates is None else read_dates(lined_up(dates, "dates"), order)
        self.document_groups_ = groups if groups is None else one_spelling(lined_up(groups, "groups"))

    def _learn_topics(self, training: Training) -> None:
        self.comparison_ = training.compare() if self.topics == "auto" else []
        found = training.run(
            most_coherent(self.comparison_) if self.comparison_ else int(self.topics), self.iterations
        )
        self.word_chances_, self.shares_, self.coherences_ = found.chances, found.shares, found.coherences
        self.alpha_, self.beta_ = found.alpha, found.beta
        self.log_likelihood_, self.perplexity_ = found.log_likelihood, found.perplexity

    def _best_documents(self, shares: np.ndarray, openings: list[str]) -> list[dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}  # by their text, so that copies appear once
        for row in best(shares * (self.document_lengths_ > 0), 10 * self.excerpts + 5).tolist():
            text = " ".join(openings[row].split()) if openings else ""
            if self.document_lengths_[row]:
                about = {"id": self.document_ids_[row], "share": round(float(shares[row]), 4), "text": text}
                found.setdefault(text or about["id"], about)
        return list(found.values())[: self.excerpts or 5]

    @property
    def dim(self) -> int:
        return len(self.alpha_)

    @property
    def components_(self) -> Matrix:
        """(topics, words), as in scikit-learn; each row sums to one."""
        return self.word_chances_.T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"topic_{number}" for number in range(1, self.dim + 1)], object)

    def _infer(self, counts: Rows) -> Matrix:
        return infer(counts, self.word_chances_, self.alpha_, self.threads or usable_cores())

    def encode(self, inputs: Iterable[Any]) -> Matrix:
        return self.encode_texts(self._documents(inputs, {}))

    def encode_texts(self, texts: Iterable[Any]) -> Matrix:
        return self._infer(Rows.stack(list(self._count(texts))))

    def encode_queries(self, queries: Iterable[str]) -> Matrix:
        """Zeros for a text with no known word, or a search would find all such texts alike."""
        counts = Rows.stack(list(self._count(queries)))
        return self._infer(counts) * (counts.sizes > 0)[:, None]

    def rank(self, inputs: Iterable[Any], k: int) -> Iterator[list[tuple[Token, float]]]:
        """Each input's strongest topics, numbered from 1; none for an input with no known word."""
        check_k(k)
        for shares in self.encode_queries(self._documents(inputs, {})):
            yield [(topic + 1, float(shares[topic])) for topic in best(shares, k).tolist() if shares[topic]]

    def topic_words(self, k: int = 10, relevance: float = 1.0) -> list[list[tuple[Token, float]]]:
        """Each topic's likeliest words and their chances.

        A `relevance` below 1, such as 0.6, favours words that are rare elsewhere (Sievert and Shirley, 2014).
        """
        if k < 1 or not 0 <= relevance <= 1:
            raise UsageError(f"k must be at least 1 and relevance from 0 to 1, not {k} and {relevance}.")
        rarity = (self.word_chances_ @ self.shares_.astype(np.float32)) ** (relevance - 1)
        return [
            [(self.words_[word], float(chances[word])) for word in best(chances * rarity, k).tolist()]
            for chances in self.components_
        ]

    def evaluate(self, X: Any, **columns: Any) -> dict[str, Any]:
        """Perplexity and mean NPMI coherence on other documents, given as to `fit`."""
        terms, documents = self._terms, self._documents(X, columns, "test")
        with self.pipeline_.read(documents) as corpus:
            counts = Rows.stack(list(terms.count(corpus)))
        if not (known := int(counts.values.sum(dtype=float))):
            raise EmptyVocabulary(f"The model knows no word in these {count(counts.height, 'document')}.")
        return {
            "documents": counts.height,
            "tokens": known,
            "unknown_tokens": corpus.size - corpus.sequences - known,
            "perplexity": perplexity(counts, self.word_chances_, self.alpha_, self.threads or usable_cores()),
            "coherence": float(
                coherences(counts, len(self.words_), best(self.components_, TOP_WORDS)).mean()
            ),
        }

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-probability of a held-out token, for scikit-learn's searches."""
        return -math.log(self.evaluate(X)["perplexity"] or len(self.words_))

    def summary(self) -> dict[str, Any]:
        scores = {"coherence": float(self.coherences_.mean()), "perplexity": self.perplexity_}
        scores |= {"log_likelihood": self.log_likelihood_}
        return (
            super().summary()
            | {"topics": self.dim, **scores, "comparison": self.comparison_}
            | self._timing()
        )

    def report(self, path: str | Path) -> None:
        """Write one HTML page that needs no other file."""
        from polyvec.encoders.topics.report import write_report

        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"A report is an .html file, not {Path(path).name}. For tables, use export.")
        write_report(self, self._output(path))

    def export(self, path: str | Path) -> int:
        """Write each word's chance in each topic as .csv, .parquet or .npy, and count the rows."""
        return self._export(self._output(path), {"word": self.words_}, self.word_chances_)

    def export_documents(self, path: str | Path) -> int:
        """Like `export`, for each training document's share of each topic."""
        strongest = (self.document_topics_.argmax(1) + 1).tolist()
        columns = {
            "id": self.document_ids_,
            "date": self.document_dates_,
            "group": self.document_groups_,
            "topic": [
                topic if known else None
                for topic, known in zip(strongest, self.document_lengths_, strict=True)
            ],
        }
        given = {name: values for name, values in columns.items() if values is not None}
        return self._export(self._output(path), given, self.document_topics_)

    def _export(self, path: Path, columns: dict[str, Any], numbers: Matrix) -> int:
        from polyvec.core.sheets import write_table

        write_table(path, columns, self.get_feature_names_out().tolist(), numbers)
        return len(numbers)


def noting_openings(documents: Iterable[Any], openings: list[str]) -> Iterator[Any]:
    for document in documents:
        if isinstance(document, Iterator):
            document = list(document)
        is_tokens = isinstance(document, list | tuple | np.ndarray)
        text = " ".join(map(str, document[:OPENING])) if is_tokens else str(document)
        openings.append(text if len(text) <= OPENING else text[:OPENING].rsplit(" ", 1)[0] + "…")
        yield document


def one_spelling(names: Sequence[str]) -> list[str]:
    """ "Sport" and "sport" are one group, spelled as it first was."""
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in names]
