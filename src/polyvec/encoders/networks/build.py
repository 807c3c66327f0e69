"""From a name to a body, and from a body to what a model's folder holds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from polyvec.core.errors import UsageError
from polyvec.encoders.load import load_encoder
from polyvec.encoders.networks.body import Body, Piece
from polyvec.encoders.networks.pictures import ClipBody, PictureBody
from polyvec.encoders.networks.settings import TEXT_NETWORKS, VIDEO_NETWORKS
from polyvec.encoders.networks.sounds import SoundBody
from polyvec.encoders.networks.texts import TransformersBody, WordsBody
from polyvec.nets.trainable.fusion import AttentionFusion
from polyvec.nets.trainable.loop import Habits, seeded, tensors_under


class FusionBody(Body):
    """Over the vectors of fixed encoders."""

    modality, numbers_at_once = "numbers", 2**20
    habits = Habits(3e-3, 64, 20, 300)

    def __init__(self, recipe: dict[str, Any]) -> None:
        super().__init__(recipe)
        self.network = AttentionFusion(recipe["widths"])
        self.dim = self.network.dim

    def pieces(self, values: Any) -> Iterator[list[Piece]]:
        return ([Piece(row, 1.0)] for row in values)

    def forward(self, features: Tensor) -> Tensor:
        return self.network(features)


BODIES: dict[str, Any] = {
    "words": WordsBody,
    "transformers": TransformersBody,
    "picture": PictureBody,
    "clip": ClipBody,
    "sound": SoundBody,
    "fusion": FusionBody,
}


def from_scratch(name: str, modality: str, settings: Any, values: Sequence[Any]) -> Body:
    if modality == "sound" or ((modality == "text") != (name in TEXT_NETWORKS) and name != "cnn"):
        raise UsageError(
            f"There is no network {name!r} for {modality}. Text has {', '.join(TEXT_NETWORKS)}; "
            f"pictures have cnn and timm's names; video has {', '.join(VIDEO_NETWORKS)}."
        )
    kind: Any = WordsBody if modality == "text" else ClipBody if name in VIDEO_NETWORKS else PictureBody
    with seeded(settings.seed):
        return kind.new(name, settings, values)


def from_pretrained(model: Any, modality: str, settings: Any) -> Body:
    encoder = model if hasattr(model, "takes") else load_encoder(model)
    with seeded(settings.seed):
        if hasattr(encoder, "files") and modality == "text" and encoder.takes == {"text"}:
            return TransformersBody.new(encoder)
        if hasattr(encoder, "files") and modality == "picture" and modality in encoder.takes:
            return PictureBody.from_encoder(encoder, settings)
        if hasattr(encoder, "transcribe") and modality == "sound":
            return SoundBody.new(encoder)
    raise UsageError(
        f"{model} cannot be trained further on {modality}; pretrained text and picture models can, "
        "and Whisper. Word vectors can start a text network, through word_vectors."
    )


def saved_body(body: Body) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    kind = next(name for name, own in BODIES.items() if type(body) is own)
    return {"body": kind, "recipe": body.recipe}, {
        name: own.cpu().numpy() for name, own in body.state_dict().items()
    }


def restore_body(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Body:
    with seeded(0):
        body = BODIES[description["body"]](description["recipe"])
    body.load_state_dict(tensors_under("", arrays))
    return body.eval()
