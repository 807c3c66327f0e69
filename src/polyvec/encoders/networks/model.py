"""What the encoders with trained networks share: encoding through their bodies, and saving them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UsageError
from polyvec.core.model_folder import under
from polyvec.encoders.trained import Trained
from polyvec.nets.trainable.learner import Learner


class NetworkModel(Learner, Trained):
    bodies_: list[Any]  # at most one for a modality

    def _begin(self) -> None:
        self.bodies_, self.curves_ = [], []

    def __sklearn_is_fitted__(self) -> bool:
        return "bodies_" in self.__dict__

    # As an encoder

    def _body(self, *modalities: str) -> Any:
        return next((body for body in self.bodies_ if body.modality in modalities), None)

    @property
    def takes(self) -> frozenset[Any]:  # type: ignore[override]
        return frozenset(body.modality.replace("motion", "picture") for body in self.bodies_) - {"numbers"}

    @property
    def moving(self) -> bool:  # type: ignore[override]
        return self._body("motion") is not None

    @property
    def dim(self) -> int:
        if not self.takes:
            raise UsageError("Only a classifier with a network of its own is an encoder. Use predict.")
        return self.bodies_[0].dim

    @property
    def picture_side(self) -> int | None:
        return self.dim and getattr(self._body("picture", "motion"), "size", None)

    def _finish(self, vectors: Matrix, body: Any) -> Matrix:
        return vectors

    def encode_texts(self, texts: Sequence[str]) -> Matrix:
        body = self._body("text")
        return self._finish(body.represent(list(body.pieces(texts)), self.runtime), body)

    def encode_sounds(self, waves: Sequence[Any]) -> Matrix:
        body = self._body("sound")
        return body.represent(list(body.pieces(waves)), self.runtime)

    def prepare_picture(self, picture: Any) -> Any:
        return self._body("picture", "motion").shrink(picture)

    def encode_pictures(self, prepared: Sequence[Any]) -> Matrix:
        body = self._body("picture", "motion")
        return self._finish(body.run(prepared, self.runtime), body)

    # Saving

    def _parts(self) -> dict[str, tuple[dict[str, Any], dict[str, np.ndarray]]]:
        if not self.bodies_:
            return {}
        from polyvec.encoders.networks.build import saved_body

        return {f"body{place}": saved_body(body) for place, body in enumerate(self.bodies_)}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = super().restore(description, arrays)
        model.bodies_ = []
        for name, part in description.get("parts", {}).items():
            if "body" in part:
                from polyvec.encoders.networks.build import restore_body

                model.bodies_.append(restore_body(part, under(name, arrays)))
        return model
