"""Training, validation and test data, as a table's split column or the names of files tell them apart."""

import re
from collections.abc import Sequence
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.core.progress import notice
from polyvec.read.grid import Table
from polyvec.read.rows import as_text, find, require

VALIDATION = ("dev", "val")  # what such a split's name begins with
TRAINING = {"train", "training"}
SPLITS = TRAINING | {"dev", "val", "valid", "validation", "test", "testing"}
IN_NAMES = {"train": "train(ing)?", "dev": "dev|val|valid|validation|testa", "test": "test|testing|testb"}


def by_split(names: Sequence[str]) -> dict[str, list[int]]:
    """For train, dev and test, the places of the names that have a word for it."""
    return {
        split: [
            at for at, own in enumerate(names) if re.search(rf"(?<![a-z])({words})(?![a-z])", own.lower())
        ]
        for split, words in IN_NAMES.items()
    }


def is_validation(cell: Any) -> bool:
    return as_text(cell).casefold().startswith(VALIDATION)


def validation_rows(table: Table) -> list[Sequence[Any]]:
    place = find(table.columns, "split")
    return [] if place is None else [row for row in table.rows() if is_validation(row[place])]


def chosen_split(table: Table, named: str | None, usual: str, also: tuple[str, ...] = ()) -> Table:
    """The rows of the named split; without a name, those of the usual one if the table has it."""
    wanted = (named or usual).casefold()
    if wanted == "all" or (named is None and find(table.columns, "split") is None):
        return table
    place = require(table.columns, "split")
    splits = [as_text(row[place]).casefold() for row in table.rows()]
    # "test" also finds test2016, and "val" validation, unless a split has that very name.
    chosen = {wanted} & set(splits) or {name for name in splits if name.startswith(wanted)}
    is_held = usual == "train" and splits and all(name.startswith((*VALIDATION, "test")) for name in splits)
    if not chosen and (named or is_held):
        raise UsageError(
            f"it has no split {wanted!r}, only {', '.join(sorted(set(splits))[:10])}; give --split"
        )
    if not chosen:
        return table
    chosen |= {name for name in splits if name.startswith(also)}
    if named is None and (taken := sum(name in chosen for name in splits)) < len(splits):
        notice(
            f"Taking the {taken:,} {usual}{' and validation' * bool(also)} rows of {len(splits):,}; "
            f"--split all also takes {', '.join(map(repr, sorted({*splits} - chosen)[:10]))}."
        )
    return table.where([name in chosen for name in splits])
