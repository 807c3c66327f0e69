"""Deciding whether a store needs a multilingual text model."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from polyvec.core.errors import UnreadableFile
from polyvec.core.places import located
from polyvec.read.columns import DatedColumns
from polyvec.read.files import read_file
from polyvec.read.formats import format_of, kind_of
from polyvec.store.record import Record
from polyvec.text.language import language_shares

FOREIGN_SHARE = 0.1  # the multilingual model is weaker on English, so a stray letter should not bring it in
SURELY_FOREIGN = 0.35  # in a sample; below this, the choice waits until every file has been read
SAMPLED_FILES = 40
SAMPLED_ITEMS = 2000
SAMPLED_BYTES = 20_000_000


def count_languages(record: Record, texts: Iterable[str]) -> None:
    text = "\n".join(texts)
    english, foreign = language_shares(text) if text else (0, 0)
    record.english += round(english * len(text))
    record.foreign += round(foreign * len(text))


def foreign_share(records: Iterable[Record]) -> float:
    """By characters or by files, whichever is more: neither a huge log nor many notes can hide the rest."""
    counted = [(record.foreign, record.foreign + record.english) for record in records]
    counted = [(foreign, known) for foreign, known in counted if known]
    if not counted:
        return 0.0
    by_characters = sum(foreign for foreign, _ in counted) / sum(known for _, known in counted)
    return max(by_characters, sum(foreign / known for foreign, known in counted) / len(counted))


def foresee(coming: Sequence[Record]) -> list[Record]:
    """Guess the language counts of files from a sample, to spare encoding them with the wrong model first."""
    texts = [
        record
        for record in coming
        if kind_of(record.path) == "text"
        and 0 < (record.size or 0) < (math.inf if format_of(record.path) == "mbox" else SAMPLED_BYTES)
    ]
    step = -(-len(texts) // SAMPLED_FILES) or 1
    guesses = []
    for record in texts[::step]:
        guess = replace(record)
        with suppress(UnreadableFile):
            items = read_file(located(record.path), columns=DatedColumns(**record.columns or {}))
            count_languages(guess, (item.content for item in islice(items, SAMPLED_ITEMS)))
        guesses += [guess] * step
    return guesses
