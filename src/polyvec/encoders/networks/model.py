"""What the models with trained networks share: being an encoder, saving, and the steps around training."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UsageError
from polyvec.core.model_folder import under
from polyvec.core.progress import Progress, silent
from polyvec.core.schedule import Schedule
from polyvec.encoders.trained import Trained, passages_of


class NetworkModel(Schedule, Trained):
    checkpoints = True

    bodies_: list[Any]  # at most one for a modality
    curves_: list[dict[str, float]]

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        checkpoint: str | Path | None = None,
        save_to: str | Path | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """`checkpoint` is a folder where a network's progress is saved every two minutes and on Ctrl-C, and
        from which the same call carries on. `save_to` gets the model before the checkpoint is removed.
        """
        folder = self._checkpoint_folder(checkpoint, save_to)
        new = type(self)(**self.get_params())
        new.bodies_, new.curves_ = [], []
        new._learn(X, y, {"checkpoint": folder, "progress": progress}, **options)
        return self._conclude(new, X, folder, save_to)

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **options: Any) -> None:
        raise NotImplementedError

    def _loop(self, model: Any, habits: Any, data: Iterable[np.ndarray], running: dict[str, Any]) -> Any:
        import zlib

        from polyvec.nets.trainable.loop import Loop

        checksum = 0
        for array in data if running["checkpoint"] else ():
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        free = ("threads", "device", "minutes", "patience")
        settings = {name: value for name, value in self._settings().items() if name not in free}
        return Loop(model, self, habits, identity=[checksum, settings], **running)

    def __sklearn_is_fitted__(self) -> bool:
        return "bodies_" in self.__dict__

    # As an encoder

    @cached_property
    def runtime(self) -> Any:
        from polyvec.nets.runtime import Runtime

        return Runtime(self)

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

    def encode_queries(self, queries: Iterable[str]) -> Matrix:
        return self.encode(queries)

    def encode_passages(self, texts: Sequence[str]) -> tuple[list[Any], Matrix]:
        passages, parts = passages_of(texts)
        return passages, self.encode_texts(parts)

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

    def save(self, folder: str | Path) -> None:
        """Also draws the training curves there, as curves.png."""
        super().save(folder)
        picture = Path(folder).expanduser() / "curves.png"
        picture.unlink(missing_ok=True)
        if self.curves_:
            from polyvec.core.charts import draw_curves

            draw_curves(self.curves_, picture)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "runtime"}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = super().restore(description, arrays)
        model.bodies_ = []
        for name, part in description.get("parts", {}).items():
            if "body" in part:
                from polyvec.encoders.networks.build import restore_body

                model.bodies_.append(restore_body(part, under(name, arrays)))
        return model
