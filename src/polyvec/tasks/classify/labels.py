"""Labels as people write them, to classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.core.progress import notice
from polyvec.read.rows import is_missing

MOST_CLASSES = 10_000
LEAST_JOINED = 0.02  # of the rows; fewer are slips in a table with one label a row
SEVERAL = list | tuple | set | frozenset | np.ndarray
SPELLING = re.compile(r"(?<=[^\W\d_])[ ._'/-]+(?=[^\W\d_])|(?<=\w{3})s$")  # unlike the signs of C++ and -1
UNDECIDED = re.compile(r"\?+|n/a|tbd")


def key_of(label: Any) -> str:
    """ "Billing" and "billing. " are one class, and so are 1, 1.0 and "1"."""
    label = int(label) if isinstance(label, float | np.floating) and float(label).is_integer() else label
    key = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return key.removesuffix(".") or key


def parts_of(label: Any, separator: str | None) -> list[Any] | None:
    """None for a row without a label. An empty list is a row to which none of the labels applies."""
    if isinstance(label, SEVERAL):
        return [own for own in label if not is_missing(own) and key_of(own)]
    if is_missing(label) or not key_of(label):
        return None
    return (
        [own for own in label.split(separator) if own.strip()]
        if separator and isinstance(label, str)
        else [label]
    )


@dataclass
class Labels:
    classes: list[Any]
    several: bool
    separator: str | None
    as_columns: bool = False  # whether labels come and go as columns of 0 and 1

    @classmethod
    def of(cls, examples: Any, separator: str | None) -> Self:
        if examples.indicators:
            return cls(list(range(examples.indicators)), True, None, as_columns=True)
        return cls.learn(examples.labels, separator)

    @classmethod
    def learn(cls, labels: Sequence[Any], separator: str | None) -> Self:
        separator = (
            likely_separator(labels) if separator is None else None if separator == "none" else separator
        )
        rows = [own for label in labels if (own := parts_of(label, separator)) is not None]
        spellings: defaultdict[str, Counter[Any]] = defaultdict(Counter)
        for label in (label for own in rows for label in own):
            spellings[key_of(label)][" ".join(label.split()) if isinstance(label, str) else label] += 1
        classes = [own.most_common(1)[0][0] for own in spellings.values()]
        classes = [own.item() if isinstance(own, np.generic) else own for own in classes]
        classes.sort(key=lambda own: (isinstance(own, str), own))  # as scikit-learn's scorers expect
        several = any(len(own) != 1 for own in rows)
        if len(classes) < 2 - several:
            raise PolyvecError(
                f"A classifier needs two classes or more; the labels have {classes or 'none'}."
            )
        if len(classes) > MOST_CLASSES or (
            len(rows) >= 20 and len(classes) > 0.9 * len(rows) and not several
        ):
            raise PolyvecError(
                f"{len(rows):,} rows have {len(classes):,} different labels, so these are not classes. "
                "Check the label column."
            )
        return cls(classes, several, separator)

    def tell_of_slips(self) -> None:
        alike = defaultdict(list)
        for name in self.classes:
            alike[SPELLING.sub("", key_of(name))].append(repr(name))
        if groups := [" and ".join(own) for own in alike.values() if len(own) > 1]:
            notice(f"These labels look alike, and are separate classes: {'; '.join(groups[:10])}.")
        if marks := [repr(name) for name in self.classes if UNDECIDED.fullmatch(key_of(name))]:
            notice(
                f"Learning {' and '.join(marks)} as a class. For a row with no label, leave the cell empty."
            )

    def names(self, marks: np.ndarray) -> str:
        return "; ".join(str(self.classes[place]) for place in np.flatnonzero(marks))

    def targets(self, labels: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, Counter[str]]:
        """(rows, classes) of 0 and 1; which rows have a label; and the labels that are no class."""
        places = {key_of(name): place for place, name in enumerate(self.classes)}
        targets, labelled = np.zeros((len(labels), len(places)), np.float32), np.zeros(len(labels), bool)
        unknown: Counter[str] = Counter()
        for row, label in enumerate(labels):
            labelled[row] = (own := parts_of(label, self.separator)) is not None
            for name in own or ():
                if (place := places.get(key_of(name))) is None:
                    unknown[str(name)] += 1
                else:
                    targets[row, place] = 1
        return targets, labelled, unknown


def likely_separator(labels: Sequence[Any]) -> str | None:
    """One that splits the cells into labels which also stand alone or in other company."""
    rows = Counter(key_of(label) for label in labels if isinstance(label, str) and label.strip())
    for separator in ";|,":
        joined = [cell for cell in rows if separator in cell]
        parts = Counter(part.strip() for cell in rows for part in {*cell.split(separator)} if part.strip())
        split = [part.strip() for cell in joined for part in cell.split(separator) if part.strip()]
        is_common = split and sum(map(rows.__getitem__, joined)) >= LEAST_JOINED * rows.total()
        # A comma may be part of a phrase or a number.
        is_sure = separator != "," or any(part in rows and not part.isdigit() for part in split)
        if (
            is_common
            and is_sure
            and len(parts) <= len(rows)
            and 2 * sum(parts[own] > 1 for own in split) >= len(split)
        ):
            notice(
                f'Reading "{separator}" as standing between labels; --label-separator none keeps them whole.'
            )
            return separator
    return None
