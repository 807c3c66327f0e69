"""Rows to features: each kind of input in each column goes through a fixed encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.progress import Progress, silent
from polyvec.encoders.load import load_named, named, trained_class
from polyvec.encoders.timeline import Timelines
from polyvec.read.collection import text_or_error
from polyvec.read.examples import Clip, modalities_of

FAINT = 0.1  # of the mean variance, added to each feature's so that a nearly constant one stays small
TEXTS_AT_ONCE = 4096


@dataclass(eq=False)
class View:
    """Its features are centred and scaled to a length of about one. The last is 1 if the input is there."""

    slot: int
    modality: str  # text, picture, motion, sound, numbers, or the match of a text with a picture
    encoder: Any
    mean: Any = None
    scale: Any = None

    @property
    def width(self) -> int:
        return (1 if self.modality == "match" else len(self.mean)) + 1

    @property
    def name(self) -> str:
        files = getattr(self.encoder, "files", None)
        return files.name if files else getattr(self.encoder, "kind", "given numbers")

    def place_in(self, row: tuple[Any, ...]) -> int:
        """A row may leave out inputs where their kinds say which is which."""
        return min(self.slot, len(row) - 1)

    def encode(
        self, rows: Any, errors: dict[int, UnreadableFile], progress: Progress = silent
    ) -> tuple[Any, np.ndarray]:
        """Raw vectors, with zeros where the input is missing, and where it is not. Adds to `errors`."""
        if (self.modality == "numbers") == isinstance(rows, list):
            raise UsageError(f"This classifier takes {self.modality}.")
        if self.modality == "numbers":
            return rows.astype(np.float32), np.ones(rows.shape[0], bool)
        values = {row: value for row, own in enumerate(rows) if self.gives(value := own[self.place_in(own)])}
        present = np.zeros(len(rows), bool)
        if self.encoder.sparse:
            texts = {row: text_or_error(value) for row, value in values.items()}
            errors |= {row: own for row, own in texts.items() if not isinstance(own, str)}
            present[[row for row in texts if row not in errors]] = True
            readable = [texts[row] if own else "" for row, own in enumerate(present)]
            counts = self.encoder.encode(readable)
            progress(len(rows), len(rows), self.modality)
            return counts, present
        vectors = np.zeros((len(rows), 0), np.float32)
        for done, (row, vector) in enumerate(
            zip(values, self._vectors(list(values.values())), strict=True), 1
        ):
            progress(done, len(values), self.modality)
            if isinstance(vector, UnreadableFile):
                errors[row] = vector
            elif vector is not None:
                vectors = vectors if vectors.shape[1] else np.zeros((len(rows), len(vector)), np.float32)
                vectors[row], present[row] = vector, True
        width = vectors.shape[1] or (0 if self.mean is None else len(self.mean))
        return (vectors if vectors.shape[1] else np.zeros((len(rows), width), np.float32)), present

    def matched(self, rows: Any, pictures: np.ndarray, has_picture: np.ndarray) -> tuple[Any, np.ndarray]:
        """Like `encode` for a match, given the pictures' vectors: those of the texts, beside them."""
        texts = [next((own for own in row if isinstance(own, str) and own.strip()), None) for row in rows]
        distinct = list(dict.fromkeys(filter(None, texts)))
        vectors = dict(zip(distinct, self.encoder.encode_queries(distinct), strict=True)) if distinct else {}
        words = np.array(
            [vectors.get(text or "", 0 * own) for text, own in zip(texts, pictures, strict=True)]
        )
        return np.hstack([words, pictures]), has_picture & np.array(list(map(bool, texts)))

    def gives(self, value: Any) -> bool:
        if self.modality not in (found := modalities_of(value)):
            return False
        return self.modality != "sound" or len(found) == 1 or has_sound(value)

    def _vectors(self, values: list[Any]) -> Iterator[Any]:
        if all(isinstance(value, str) for value in values):
            for first in range(0, len(values), TEXTS_AT_ONCE):
                yield from self.encoder.encode(values[first : first + TEXTS_AT_ONCE])
            return
        # Many rows may name one file, as the questions about a picture do.
        keys = [value if isinstance(value, Path) else place for place, value in enumerate(values)]
        firsts = {key: value for key, value in zip(keys, values, strict=True) if not isinstance(value, Clip)}
        whole, timelines = (
            self.encoder.encode_each(list(firsts.values())),
            Timelines(self.encoder, self.modality),
        )
        known: dict[Any, Any] = {}
        for key, value in zip(keys, values, strict=True):
            if key not in known:
                known[key] = timelines.mean(value) if isinstance(value, Clip) else next(whole)
            yield known[key]

    def learn_scale(self, vectors: Any, present: np.ndarray) -> None:
        if hasattr(vectors, "nnz"):  # centring would fill it, and its rare terms should stay light
            length = np.sqrt(vectors.power(2).sum() / max(1, present.sum())) or 1
            self.mean = np.zeros(vectors.shape[1], np.float32)
            self.scale = np.full_like(self.mean, 1 / length)
            return
        if not np.isfinite(vectors).all():
            raise PolyvecError("The features hold numbers that are not finite.")
        self.mean, variances = vectors[present].mean(0), vectors[present].var(0)
        if self.modality == "match":
            self.scale = 1 / (agreement(vectors[present] - self.mean).std(0) + np.float32(1e-6))
            return
        floor = 1e-12 if self.modality == "numbers" else FAINT * variances.mean() + 1e-12
        self.scale = (1 / np.sqrt((variances + floor) * len(variances)) * (variances > 0)).astype(np.float32)

    def scaled(self, vectors: Any, present: np.ndarray) -> Any:
        if vectors.shape[1] != len(self.mean):
            raise UsageError(
                f"This classifier takes {len(self.mean)} numbers in a row, not {vectors.shape[1]}."
            )
        flags = present[:, None].astype(np.float32)
        if self.modality == "match":
            return np.hstack([agreement(vectors - self.mean) * self.scale * flags, flags])
        own = (
            vectors.multiply(self.scale).tocsr()
            if hasattr(vectors, "nnz")
            else (vectors - self.mean) * self.scale * flags
        )
        return side_by_side([own, flags])


Encoded = dict[View, tuple[Any, np.ndarray]]  # what each view's `encode` gave


def encode_rows(
    views: Sequence[View], rows: Any, progress: Progress, known: Encoded | None = None
) -> tuple[Encoded, dict[int, UnreadableFile], np.ndarray]:
    """Also gives the rows that cannot be read, and marks those in which no view found anything."""
    wanted = 1 + max(view.slot for view in views)
    is_told_by_place = len({view.modality for view in views}) < len(views)
    if is_told_by_place and isinstance(rows, list) and any(len(row) < wanted for row in rows):
        raise UsageError(f"This classifier takes {wanted} inputs in a row; put None for a missing one.")
    encoded, errors = dict(known or {}), dict[int, UnreadableFile]()
    for view in views:
        if view.modality == "match":
            seen = next(own for own in encoded if (own.slot, own.modality) == (view.slot, "picture"))
            encoded[view] = view.matched(rows, *encoded[seen])
        elif view not in encoded:
            encoded[view] = view.encode(rows, errors, progress)
    return encoded, errors, ~np.any([present for _, present in encoded.values()], 0)


def agreement(pairs: np.ndarray) -> np.ndarray:
    """No sum of a question's evidence and a picture's can tell whether the one names what is in the other."""
    return np.multiply(*np.hsplit(pairs, 2)).sum(1, keepdims=True)


def side_by_side(blocks: Sequence[Any]) -> Any:
    if not any(hasattr(block, "nnz") for block in blocks):
        return np.hstack(blocks)
    from scipy.sparse import csr_array, hstack

    return hstack(list(map(csr_array, blocks)), "csr", np.float32)


def has_sound(video: Any) -> bool:
    from polyvec.read.apart import once_apart
    from polyvec.read.media import length_and_sound

    try:
        return once_apart(video.path if isinstance(video, Clip) else Path(video), length_and_sound)[1]
    except UnreadableFile:
        return False  # reading its frames will say what is wrong


def saved_view(view: View) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A pretrained encoder is named; any other is saved inside the classifier."""
    about = {"slot": view.slot, "modality": view.modality}
    arrays = {"view_mean": view.mean, "view_scale": view.scale}
    if hasattr(view.encoder, "files"):
        return about | named(view.encoder), arrays
    description, own = view.encoder.packed() if view.encoder is not None else (None, {})
    return about | {"encoder": description}, arrays | own


class SavedView(View):
    """Its encoder is loaded on first use, with the hardware that the classifier has by then."""

    def __init__(self, about: dict[str, Any], arrays: dict[str, np.ndarray], owner: Any) -> None:
        self.slot, self.modality = about["slot"], about["modality"]
        self.mean, self.scale = arrays["view_mean"], arrays["view_scale"]
        self._about, self._arrays, self._owner = about, arrays, owner

    @cached_property
    def encoder(self) -> Any:
        about = self._about
        if "model" not in about:
            return about["encoder"] and trained_class(about["encoder"]["kind"]).restore(
                about["encoder"], self._arrays
            )
        return load_named(about, self._owner.hardware)
