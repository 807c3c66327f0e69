"""The steps around training a network, and what its model saves besides the weights."""

import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.progress import Progress, silent
from polyvec.core.saved import Saved
from polyvec.core.schedule import Schedule


class Learner(Schedule, Saved):
    checkpoints = True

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
        new._begin()
        new._learn(X, y, {"checkpoint": folder, "progress": progress}, **options)
        return self._conclude(new, X, folder, save_to, options.get("validation"))

    def _begin(self) -> None:
        self.curves_ = []

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **options: Any) -> None:
        raise NotImplementedError

    def _loop(self, model: Any, habits: Any, data: Iterable[np.ndarray], running: dict[str, Any]) -> Any:
        from polyvec.nets.trainable.loop import Loop

        checksum = 0
        for array in data if running["checkpoint"] else ():
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        free = ("threads", "device", "minutes", "patience")
        settings = {name: value for name, value in self._settings().items() if name not in free}
        return Loop(model, self, habits, identity=[checksum, settings], **running)

    @cached_property
    def runtime(self) -> Any:
        from polyvec.nets.runtime import Runtime

        return Runtime(self)

    def save(self, folder: str | Path) -> None:
        """Also draws the training curves there, as curves.png."""
        super().save(folder)
        if self.curves_:
            from polyvec.core.charts import draw_curves

            draw_curves(self.curves_, Path(folder).expanduser() / "curves.png")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "runtime"}
