"""Items to rows: split, transcribe and encode."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from polyvec.core.arrays import unit
from polyvec.read.item import Item, Modality
from polyvec.read.rows import as_text
from polyvec.store.table import Row

PLACE = ("id", "row", "page", "start_seconds", "end_seconds")
SILENCE = 1e-3  # of full scale; silent stretches would all match each other
SPEECH_CHARACTERS = 60  # a shorter phrase joins the next one, if that follows within PAUSE_SECONDS
PAUSE_SECONDS = 2.0


def encode_items(items: Sequence[Item], current: Callable[[Modality], tuple[str, Any]]) -> list[list[Row]]:
    """Each item's rows. `current` gives a modality's column and encoder; pictures come prepared."""
    rows: list[list[Row]] = [[] for _ in items]
    texts, pictures, sounds = (
        [(rows[place], item) for place, item in enumerate(items) if item.modality == modality]
        for modality in ("text", "picture", "sound")
    )
    if sounds:
        column, encoder = current("sound")
        for (own, item), heard in zip(
            sounds, encoder.listen([item.content for _, item in sounds]), strict=True
        ):
            own += sound_rows(item, heard.vectors, column)
            texts += [(own, speech) for speech in speech_items(item, heard.phrases)]
    if pictures:
        column, encoder = current("picture")
        vectors = unit(encoder.encode_pictures([item.content for _, item in pictures]))
        for (own, item), vector in zip(pictures, vectors, strict=True):
            own.append(row_for(item, "picture", column, vector))
    if texts:
        column, encoder = current("text")
        passages, vectors = encoder.encode_passages([item.content for _, item in texts])
        for passage, vector in zip(passages, unit(vectors), strict=True):
            own, item = texts[passage.owner]
            own += passage_rows(item, passage.start, passage.end, column, vector)
    return rows


def row_for(item: Item, match: str, column: str, vector: np.ndarray) -> Row:
    return {name: getattr(item, name) for name in PLACE} | {"match": match, "space": column, "vector": vector}


def passage_rows(item: Item, start: int, end: int, column: str, vector: np.ndarray) -> Iterator[Row]:
    spaced = item.content[start:end]
    if not (text := spaced.strip()):
        return
    row = row_for(item, "speech" if item.start_char is None else "text", column, vector)
    row |= {"text": text, "keywords": text}
    if item.start_char is not None:
        row["start_char"] = item.start_char + start + len(spaced) - len(spaced.lstrip())
        row["end_char"] = row["start_char"] + len(text)
    if item.fields:
        row["fields"] = json.dumps(item.fields, ensure_ascii=False)
    if start == 0 and item.row is not None:
        values = map(as_text, [item.id if item.id != str(item.row) else None, *(item.fields or {}).values()])
        row["keywords"] = "\n".join([text, *(value for value in values if value not in item.content)])
    yield row


def sound_rows(item: Item, vectors: np.ndarray, column: str) -> Iterator[Row]:
    times = np.linspace(item.start_seconds or 0, item.end_seconds or 0, len(vectors) + 1).round(2).tolist()
    stretches = np.array_split(item.content, len(vectors))
    for (start, end), wave, vector in zip(pairwise(times), stretches, unit(vectors), strict=True):
        if np.abs(wave).max() > SILENCE:
            yield row_for(replace(item, start_seconds=start, end_seconds=end), "sound", column, vector)


def speech_items(sound: Item, phrases: Sequence[tuple[float, float, str]]) -> list[Item]:
    items: list[Item] = []
    for start, end, text in phrases:
        start, end = (round(seconds + (sound.start_seconds or 0), 2) for seconds in (start, end))
        last = items[-1] if items else None
        if last and len(last.content) < SPEECH_CHARACTERS and start - (last.end_seconds or 0) < PAUSE_SECONDS:
            last.content, last.end_seconds = f"{last.content} {text}", end
        else:
            items.append(Item("text", text, start_seconds=start, end_seconds=end))
    return items
