"""Choosing an encoder for each kind of input."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.catalogue import DEFAULTS, MULTILINGUAL, TRAINED
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.encoders.load import load_encoder, trained_class
from polyvec.read.collection import text_or_error
from polyvec.read.examples import modalities_of
from polyvec.tasks.classify.views import View

USUAL = DEFAULTS | {"text": "e5-small", "motion": "flow"}
QUESTION = re.compile(r"[?？؟]\s*$|^\s*(is|are|does|do|can|what|which|who|where|how)\b", re.IGNORECASE)


def choose_views(rows: Any, given: Any, hardware: dict[str, Any]) -> list[View]:
    """A view for each kind of input in each column. A named encoder takes all that it can.

    Questions about pictures also get a view of how well the two match.
    """
    if not isinstance(rows, list):
        return [View(0, "numbers", None)]
    names = list(given) if isinstance(given, list | tuple) else [given]
    encoders, views = [as_encoder(name, hardware) for name in names], []
    usual: dict[str, Any] = {}
    for slot in range(len(rows[0])):
        values = [row[slot] for row in rows]
        kinds = set(map(modalities_of, values))
        for modality in ("text", "picture", "motion", "sound"):
            wanting = [kind for kind in kinds if modality in kind]
            encoder = next((own for own in encoders if suits(own, modality)), None)
            # Of a video, named encoders take their own parts and leave the rest.
            is_served = all(any(suits(own, other) for own in encoders for other in kind) for kind in wanting)
            if (encoder or not is_served) and any(map(View(slot, modality, None).gives, values)):
                name = usual_encoder(modality, values)
                encoder = encoder or usual.get(name) or usual.setdefault(name, load_encoder(name, **hardware))
                views.append(View(slot, modality, fitted(encoder, values)))
    if not views:
        raise PolyvecError("There is no text, picture, sound or video in these rows.")
    for name, own in zip(names, encoders, strict=True):
        if not any(suits(own, view.modality) for view in views):
            raise UsageError(f"The encoder {name} takes none of these inputs.")
    seen = [view for view in views if view.modality == "picture" and "text" in view.encoder.takes]
    questions = sum(any(isinstance(own, str) and QUESTION.search(own) for own in row) for row in rows)
    return views + [View(own.slot, "match", own.encoder) for own in seen[:1] if 2 * questions > len(rows)]


def as_encoder(model: Any, hardware: dict[str, Any]) -> Any:
    if hasattr(model, "encode_each"):
        return model
    if isinstance(model, str) and model in TRAINED and not os.path.exists(model):
        return trained_class(model)()
    if not isinstance(model, str | Path):
        raise UsageError(f"An encoder is a name, a folder or a polyvec encoder, not {model!r:.60}.")
    return load_encoder(model, **hardware)


def suits(encoder: Any, modality: str) -> bool:
    return modality == "motion" if encoder.moving else modality in encoder.takes


def usual_encoder(modality: str, values: Sequence[Any]) -> str:
    if modality != "text":
        return USUAL[modality]
    from polyvec.text.language import language_shares

    english, foreign = np.sum([language_shares(text) for text in sample_of_texts(values)] or [(1, 0)], 0)
    return MULTILINGUAL if foreign > 0.1 * (english + foreign) else USUAL["text"]


def sample_of_texts(values: Sequence[Any]) -> list[str]:
    texts = (
        text_or_error(value) for value in values[:: len(values) // 200 + 1] if "text" in modalities_of(value)
    )
    return [text for text in texts if isinstance(text, str)]


def fitted(encoder: Any, values: Sequence[Any]) -> Any:
    """A model that has still to learn, as TfIdf() has, learns from these texts. It sees no label."""
    if getattr(encoder, "__sklearn_is_fitted__", lambda: True)():
        return encoder
    texts = (text_or_error(value) for value in values if "text" in modalities_of(value))
    return type(encoder)(**encoder.get_params()).fit([text for text in texts if isinstance(text, str)])
