"""Why a classifier gave a row its label."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import best, unit
from polyvec.core.errors import UsageError, or_raise
from polyvec.encoders.timeline import seconds_of
from polyvec.read.collection import text_or_error
from polyvec.read.examples import Clip, Examples, modalities_of
from polyvec.read.scenes import picture_of
from polyvec.tasks.classify.decisions import checked_values
from polyvec.tasks.classify.labels import key_of
from polyvec.tasks.classify.linear import chances
from polyvec.tasks.explain.explanation import Explanation
from polyvec.tasks.explain.occlusion import SIDE, region_weights, small, word_weights

SHOWN = 5  # labels, and nearest rows


def explain_decision(model: Any, examples: Examples, label: Any) -> Explanation:
    """`examples` has one row. Each of its inputs is encoded once as it is, and then with parts left out."""
    several, classes = model.labels_.several, model.labels_.classes
    if not isinstance(examples.rows, list):
        raise UsageError("Only texts, pictures, sounds and videos can be explained, not a row of numbers.")
    [row], seen = examples.rows, model.represent(examples.rows)
    probabilities = chances(checked_values(model.weigh(seen), examples), several)[0]
    if seen.empty[0]:
        raise UsageError("There is nothing to explain: the input is empty.")
    keys = list(map(key_of, classes))
    if label is not None and key_of(label) not in keys:
        raise UsageError(f"The model has no label {label!r}, only {', '.join(map(str, classes[:20]))}.")
    target = int(probabilities.argmax()) if label is None else keys.index(key_of(label))
    found = Explanation(classes[target], float(probabilities[target]))
    found.chances = {str(classes[place]): float(probabilities[place]) for place in best(probabilities, SHOWN)}

    def odds_of(logits: np.ndarray) -> np.ndarray:
        return logits[:, target] - (0 if several else np.logaddexp.reduce(np.delete(logits, target, 1), 1))

    reads = {own.modality for own in (*model.views_, *model.bodies_)}
    for slot, value in enumerate(row):

        def odds(variants: Sequence[Any], slot: int = slot) -> np.ndarray:
            rows, copies = [(*row[:slot], own, *row[slot + 1 :]) for own in variants], [0] * len(variants)
            unchanged = {
                view: (vectors[copies], present[copies])
                for view, (vectors, present) in seen.encoded.items()
                if view.place_in(row) != slot
            }
            return odds_of(model.weigh(model.represent(rows, known=unchanged)).values)

        if not reads & {*modalities_of(value)}:
            continue
        if modalities_of(value) == ("text",):
            explain_text(model, or_raise(text_or_error(value)), odds, found)
        elif modalities_of(value) == ("picture",):
            explain_picture(model, value, odds, target, found)
        elif isinstance(value, os.PathLike | Clip):
            clips = seconds_of(value.path if isinstance(value, Clip) else Path(value))
            clips = [
                own
                for own in clips
                if not isinstance(value, Clip) or (own.end > value.start and own.start < value.end)
            ]
            found.seconds = [
                (own.start, float(1 / (1 + np.exp(-odd))))
                for own, odd in zip(clips, odds(clips), strict=True)
            ]
    if len(model.views_) > 1:
        found.modalities = modality_shares(model, model.blocks(seen.encoded), odds_of)
    if len(model.kept_rows_):
        cosines = (
            unit(without_flags(model, model.kept_vectors_)) @ unit(without_flags(model, seen.vectors))[0]
        )
        found.neighbours = [
            model.kept_rows_[at] | {"cosine": float(cosines[at])} for at in best(cosines, SHOWN)
        ]
    return found


def explain_text(model: Any, text: Any, odds: Any, found: Explanation) -> None:
    found.words += word_weights(text, odds)
    if body := model._body("text"):
        from polyvec.tasks.explain.networks import attention

        found.attention = attention(body, text)


def explain_picture(model: Any, value: Any, odds: Any, target: int, found: Explanation) -> None:
    found.picture = small(picture_of(value, SIDE))
    found.maps["Occlusion"] = region_weights(found.picture, odds)
    if body := model._body("picture"):
        from polyvec.tasks.explain.networks import look_inside

        others = 0 if model.labels_.several else np.delete(model.weights_, target, 1).mean(1)
        maps, found.sheets = look_inside(body, found.picture, model.weights_[:, target] - others)
        found.maps |= maps


def modality_shares(model: Any, blocks: list[Any], odds_of: Any) -> dict[str, float]:
    """By how far each input alone moves the odds from those of knowing nothing."""
    alone = [
        [block * np.float32(place == own) for place, block in enumerate(blocks)] for own in range(len(blocks))
    ]
    odds = np.concatenate([odds_of(model.fuse(own) @ model.weights_ + model.bias_) for own in alone])
    moves = np.abs(odds - odds_of(model.base_rates_[None] * (not model.balanced))) * [
        block.sum() != 0 for block in blocks
    ]
    kinds = [view.modality for view in model.views_]
    names = [
        f"{view.modality} {view.slot + 1}" if kinds.count(view.modality) > 1 else view.modality
        for view in model.views_
    ]
    return dict(zip(names, (moves / (moves.sum() or 1)).tolist(), strict=True))


def without_flags(model: Any, vectors: np.ndarray) -> np.ndarray:
    """The flags that say an input is there would make all rows look alike."""
    flags = np.cumsum([view.width for view in model.views_], dtype=int) - 1
    return vectors if model.bodies_ else np.delete(vectors, flags, 1)
