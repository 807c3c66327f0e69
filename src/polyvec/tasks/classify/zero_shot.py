"""Classifying with no examples, by how near an input lies to the labels' own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polyvec.core.arrays import unit
from polyvec.core.catalogue import DEFAULTS
from polyvec.core.compute import Compute
from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.progress import Progress, silent
from polyvec.core.settings import setting
from polyvec.read.examples import modalities_of
from polyvec.tasks.classify.choice import USUAL, as_encoder, usual_encoder
from polyvec.tasks.classify.decisions import Decider, Logits
from polyvec.tasks.classify.labels import Labels, key_of
from polyvec.tasks.classify.views import View

TEMPLATES = {"text": "This is about {}.", "picture": "This is a photo of {}."}
TEXT_SCALE = 8.0  # logits between a sentence model's unrelated and related texts


@dataclass(eq=False)
class ZeroShot(Decider, Compute):
    """Scores are shares among the labels given, and are not calibrated.

    >>> ZeroShot(["cat", "dog"]).predict([Path("pet.jpg")])
    """

    labels: Sequence[str]  # type: ignore[misc]  # mypy cannot see that the other fields are keyword-only
    model: Any = setting(
        None, "A model that takes text, and for pictures both; by default, one for each kind."
    )
    template: str | None = setting(None, "A sentence with {} for the label.")

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [] if isinstance(self.labels, str) else [key_of(label) for label in self.labels]
        if len(names) < 2 or "" in names or len(set(names)) < len(names):
            raise UsageError(f"Give two or more different labels, not {self.labels!r:.80}.")
        if self.template is not None and "{}" not in self.template:
            raise UsageError("The template needs {} where the label goes.")
        self.labels_, self.columns_ = Labels(list(self.labels), False, None), {}

    @cached_property
    def _known(self) -> dict[str, Any]:
        return {}

    def _side(self, modality: str, values: list[Any]) -> tuple[Any, np.ndarray]:
        """The encoder, and the labels' vectors scaled so that a product is a logit."""
        if modality not in self._known:
            usual = usual_encoder(modality, values)
            encoder = as_encoder(
                self.model or (DEFAULTS["text"] if usual == USUAL["text"] else usual), self.hardware
            )
            if not {"text", modality} <= encoder.takes or encoder.sparse:
                raise UsageError(f"{self.model} does not put {modality} and words in one dense space.")
            prompts = [
                (self.template or TEMPLATES[modality]).replace("{}", str(label)) for label in self.labels
            ]
            if modality == "picture":
                scale = encoder.logit[0]
            else:
                from polyvec.store.calibration import measure_anchors

                unrelated, related = measure_anchors(encoder, "text") or (0, 1)
                scale = TEXT_SCALE / (related - unrelated)
            self._known[modality] = encoder, scale * unit(encoder.encode_queries(prompts))
        return self._known[modality]

    def _logits(self, rows: Any, progress: Progress = silent) -> Logits:
        if not isinstance(rows, list):
            raise UsageError("Give texts, pictures or videos, not a matrix of numbers.")
        logits, empty = np.zeros((len(rows), len(self.labels)), np.float32), np.ones(len(rows), bool)
        errors: dict[int, UnreadableFile] = {}
        for slot in range(max(map(len, rows), default=0)):
            for modality in TEMPLATES:
                if values := [
                    row[slot] for row in rows if slot < len(row) and modality in modalities_of(row[slot])
                ]:
                    encoder, labels = self._side(modality, values)
                    vectors, present = View(slot, modality, encoder).encode(rows, errors, progress)
                    logits[present] += unit(vectors[present]) @ labels.T if present.any() else 0
                    empty &= ~present
        return Logits(logits, errors, empty)
