"""Items to rows: split, transcribe and encode."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from polyvec.audio.heard import Heard
from polyvec.core.arrays import unit
from polyvec.read.item import Item, Modality
from polyvec.read.rows import as_text
from polyvec.store.filters import tags_of
from polyvec.store.table import Row
from polyvec.text.language import language_name

PLACE = ("id", "row", "page", "start_seconds", "end_seconds", "member", "kind", "date")
SILENCE = 1e-3  # of full scale; silent stretches would all match each other
SPEECH_CHARACTERS = 60  # a shorter phrase joins the next one, if that follows within PAUSE_SECONDS
PAUSE_SECONDS = 2.0


def encode_items(
    items: Sequence[Item], current: Callable[[Modality], tuple[str, Any]], language: str | None = None
) -> list[list[Row]]:
    """Each item's rows. `current` gives a modality's column and encoder; pictures come prepared.

    Speech is written in any `language` given. A row whose speech sounded otherwise has a `problem`.
    """
    rows: list[list[Row]] = [[] for _ in items]
    texts, pictures, sounds = (
        [(rows[place], item) for place, item in enumerate(items) if item.modality == modality]
        for modality in ("text", "picture", "sound")
    )
    if sounds:
        column, encoder = current("sound")
        waves = [item.content for _, item in sounds]
        everything = (
            encoder.listen(waves, language) if hasattr(encoder, "transcribe") else encoder.listen(waves)
        )
        for (own, item), heard in zip(sounds, everything, strict=True):
            own += sound_rows(item, heard.vectors, column)
            texts += [(own, speech) for speech in speech_items(item, heard)]
            if own and heard.sounds_like:
                sounded, written = map(language_name, (heard.sounds_like, heard.language or ""))
                own[0]["problem"] = (
                    f"speech that sounds {sounded} was written as {written}, perhaps translated"
                )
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
    row = {name: getattr(item, name) for name in PLACE} | {"match": match, "space": column, "vector": vector}
    if fields := (item.inherited or {}) | (item.fields or {}):
        row["fields"] = json.dumps(fields, ensure_ascii=False)
    if fields or item.id:
        row["tags"] = tags_of({"id": item.id} | fields if item.id else fields)
    return row | ({"quoted": True} if item.is_quoted else {})


def passage_rows(item: Item, start: int, end: int, column: str, vector: np.ndarray) -> Iterator[Row]:
    spaced = item.content[start:end]
    if not (text := spaced.strip()):
        return
    row = row_for(item, "speech" if item.start_char is None else "text", column, vector)
    row |= {"text": text, "keywords": text}
    if item.start_char is not None:
        row["start_char"] = item.start_char + start + len(spaced) - len(spaced.lstrip())
        row["end_char"] = row["start_char"] + len(text)
    if start == 0 == item.start_char and (item.fields or item.id):
        values = map(as_text, [item.id if item.id != str(item.row) else None, *(item.fields or {}).values()])
        row["keywords"] = "\n".join([text, *(value for value in values if value not in item.content)])
    yield row


def sound_rows(item: Item, vectors: np.ndarray, column: str) -> Iterator[Row]:
    times = np.linspace(item.start_seconds or 0, item.end_seconds or 0, len(vectors) + 1).round(2).tolist()
    stretches = np.array_split(item.content, len(vectors))
    for (start, end), wave, vector in zip(pairwise(times), stretches, unit(vectors), strict=True):
        if np.abs(wave).max() > SILENCE:
            yield row_for(replace(item, start_seconds=start, end_seconds=end), "sound", column, vector)


def speech_items(sound: Item, heard: Heard) -> list[Item]:
    items, told = list[Item](), {"language": heard.language} if heard.language else None
    for start, end, text in heard.phrases:
        start, end = (round(seconds + (sound.start_seconds or 0), 2) for seconds in (start, end))
        last = items[-1] if items else None
        if last and len(last.content) < SPEECH_CHARACTERS and start - (last.end_seconds or 0) < PAUSE_SECONDS:
            last.content, last.end_seconds = f"{last.content} {text}", end
        else:
            items.append(
                replace(
                    sound, modality="text", content=text, start_seconds=start, end_seconds=end, fields=told
                )
            )
    return items
