"""Checking the rows that a classifier is given, and describing them."""

from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.progress import count, notice
from polyvec.read.collection import report_skipped
from polyvec.read.examples import Clip, Examples
from polyvec.tasks.classify.decisions import with_unsupported

OPENING = 200  # characters of a kept row
FEWEST_ROWS = 4


def labelled(examples: Examples, y: Any, groups: Any) -> Examples:
    if y is not None:
        y = (
            np.asarray(y.toarray() if hasattr(y, "nnz") else y).tolist()
            if getattr(y, "ndim", 1) == 2
            else list(y)
        )
        widths = {len(row) if isinstance(row, list) and {*row} <= {0, 1} else 0 for row in y}
        if len(widths) == 1 and (width := widths.pop()) > 1:  # scikit-learn's columns of 0 and 1
            examples.indicators, y = width, [np.flatnonzero(row).tolist() for row in y]
    examples.labels = examples.labels if y is None else list(y)
    examples.groups = examples.groups if groups is None else list(groups)
    if examples.labels is None:
        raise UsageError("Give a label for each input, or a Path to a labelled table or folder.")
    for name, values in (("labels", examples.labels), ("groups", examples.groups)):
        if values is not None and len(values) != len(examples):
            raise UsageError(f"There are {len(values):,} {name} for {count(len(examples), 'input')}.")
    if isinstance(examples.rows, list) and len(set(map(len, examples.rows))) > 1:
        raise UsageError("Every row must have as many inputs; put None for one that is missing.")
    return examples


def usable(
    examples: Examples, errors: dict[int, UnreadableFile], is_empty: np.ndarray, fewest: int = FEWEST_ROWS
) -> list[int]:
    errors = with_unsupported(errors, examples.rows)
    report_skipped({str(error.path): error.cause for error in errors.values()})
    if empty := [row for row in np.flatnonzero(is_empty) if row not in errors]:
        notice(f"Passed over {count(len(empty), 'row')} with nothing that the model reads.")
    kept = [row for row in np.flatnonzero(~is_empty).tolist() if row not in errors]
    if len(kept) < fewest:
        raise PolyvecError(
            f"This needs {count(fewest, 'labelled row')} or more that can be read; there are {len(kept)}."
        )
    return kept


def about(examples: Examples, row: int, quote: bool = True) -> dict[str, Any]:
    """Files go by their folder and name, which is all that a model should carry of their path."""
    values = examples.rows[row] if isinstance(examples.rows, list) else ()
    names = (
        own if isinstance(own, str) else "/".join(Path(str(own)).parts[-2:])
        for own in values
        if isinstance(own, str | Path | Clip)
    )
    return {
        "id": examples.ids and examples.ids[row],
        "input": " ".join(" ".join(names)[:OPENING].split()) * quote,
    }
