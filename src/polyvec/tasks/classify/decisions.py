"""What classifiers with and without training share: from logits to labels."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.progress import Progress, silent
from polyvec.read.examples import Examples, examples_from, modalities_of
from polyvec.read.files import unsupported
from polyvec.read.formats import kind_of
from polyvec.tasks.classify.linear import chances

ROWS_AT_ONCE = 4096
NOTHING = "it has nothing that the model reads"


@dataclass
class Logits:
    values: Matrix  # for a row that gave nothing, those of knowing nothing
    errors: dict[int, UnreadableFile]
    empty: np.ndarray


class Decider:
    labels_: Any
    columns_: Any

    def _logits(self, rows: Any, progress: Progress = silent) -> Logits:
        raise NotImplementedError

    def _examples(self, X: Any, columns: dict[str, Any]) -> Examples:
        return examples_from(X, columns, labelled=False, split="all", usual=self.columns_)

    @property
    def classes_(self) -> np.ndarray:
        return np.array(
            self.labels_.classes, object if len(set(map(type, self.labels_.classes))) > 1 else None
        )

    def decision_function(self, X: Any, **columns: Any) -> Matrix:
        """Logits, (rows, classes); as in scikit-learn, (rows,) for two classes."""
        logits = self.logits(X, **columns)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 and not self.labels_.several else logits

    def logits(self, X: Any, *, progress: Progress = silent, **columns: Any) -> Matrix:
        examples = self._examples(X, columns)
        return checked_values(self._logits(examples.rows, progress), examples)

    def predict_proba(self, X: Any, **columns: Any) -> Matrix:
        """(rows, classes), in the order of `classes_`. An empty row gets how common each class is."""
        return chances(self.logits(X, **columns), self.labels_.several)

    def predict(self, X: Any, *, progress: Progress = silent, **columns: Any) -> Any:
        """Each row's label, or its list of several; or columns of 0 and 1, if it learned from such."""
        logits = self.logits(X, progress=progress, **columns)
        if self.labels_.as_columns:
            return (logits > 0).astype(int)
        return (
            [self.classes_[own > 0].tolist() for own in logits]
            if self.labels_.several
            else self.classes_[logits.argmax(1)]
        )

    def decisions(
        self, examples: Examples, k: int = 1, progress: Progress = silent
    ) -> Iterator[dict[str, Any]]:
        """For each row `label` and `score`, or `labels` and `scores`, or else an `error`."""
        classes, several = self.labels_.classes, self.labels_.several
        for first in range(0, len(examples), ROWS_AT_ONCE):
            rows = examples.rows[first : first + ROWS_AT_ONCE]
            found = self._logits(rows, lambda done, *_, first=first: progress(first + done, len(examples)))
            errors = with_unsupported(found.errors, rows)
            for row, own in enumerate(chances(found.values, several)):
                if row in errors or found.empty[row]:
                    yield {
                        "labels" if several else "label": None,
                        "error": errors[row].cause if row in errors else NOTHING,
                    }
                    continue
                top = np.argsort(-own, kind="stable")[: (own > 0.5).sum() if several else k].tolist()
                names, scores = (
                    [classes[place] for place in top],
                    [round(float(own[place]), 6) for place in top],
                )
                listed = {"labels": names, "scores": scores} if several or k > 1 else {}
                yield listed if several else {"label": names[0], "score": scores[0]} | listed


def checked_values(found: Logits, examples: Examples) -> Matrix:
    """Only a row that was given empty may go without an answer of its own."""
    for row in np.flatnonzero(found.empty).tolist():
        is_given = isinstance(examples.rows, list) and any(map(modalities_of, examples.rows[row]))
        if is_given and row not in found.errors:
            has_string = any(isinstance(own, str) for own in examples.rows[row])
            raise UsageError(
                f"Row {row + 1}, {examples.name(row)[:60]!r}, has nothing that this classifier reads."
                + " A string is always text; give a file as a pathlib.Path." * has_string
            )
    if errors := with_unsupported(found.errors, examples.rows):
        raise errors[min(errors)]
    return found.values


def with_unsupported(known: dict[int, UnreadableFile], rows: Any) -> dict[int, UnreadableFile]:
    errors = dict(known)
    for row, own in enumerate(rows if isinstance(rows, list) else ()):
        for value in own:
            if isinstance(value, os.PathLike) and not kind_of(Path(value)):
                errors.setdefault(row, UnreadableFile(Path(value), unsupported(Path(value))))
    return errors
