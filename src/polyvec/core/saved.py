"""What every model that learns shares: knowing whether it has, saving, and loading."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from polyvec.core.errors import NotTrained, PolyvecError
from polyvec.core.model_folder import check_writable, is_model, open_model, remove_model, save_model
from polyvec.core.output_checks import check_not_input
from polyvec.core.settings import Settings


class Saved(Settings):
    """Names of what is learned end in an underscore, and names of what is cached begin with one."""

    training_seconds_: float
    columns_: Mapping[str, Any] = MappingProxyType({})  # that training read, to read the same of other tables
    source_: str | None = None  # the hashes of the training data's paths, with spaces between

    kind: ClassVar[str]
    checkpoints: ClassVar[bool] = False  # whether `fit` takes `checkpoint` and `save_to`
    _FACTS: ClassVar[tuple[str, ...]] = ()  # saved as JSON
    _ARRAYS: ClassVar[tuple[str, ...]] = ()

    def __getattr__(self, name: str) -> Any:
        if name[-1] == "_" != name[0] or hasattr(type(self), name):  # it is learned, or a property failed
            self.check_trained()
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def check_trained(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotTrained(f"This {type(self).__name__} is not trained yet. Call fit first.")

    def _become(self, fitted: Self) -> Self:
        """`fit` learns in a new model and takes its state at the end, so that a failure changes nothing."""
        self.forget()
        vars(self).update(fitted.__getstate__())
        return self

    @staticmethod
    def _checkpoint_folder(checkpoint: str | Path | None, save_to: str | Path | None) -> Path | None:
        """Both places are checked now, so that no training is lost for want of somewhere to write."""
        for place in filter(None, (checkpoint, save_to)):
            check_writable(Path(place).expanduser())
        if not checkpoint:
            return None
        folder = Path(checkpoint).expanduser()
        is_output = save_to and folder.resolve() == Path(save_to).expanduser().resolve()
        if is_output or (is_model(folder) and open_model(folder)[0].get("kind") != "checkpoint"):
            raise PolyvecError(
                f"{folder} is for a model, and a checkpoint there would replace it. Choose another name."
            )
        return folder

    def _conclude(
        self,
        fitted: Self,
        data: Any,
        checkpoint: Path | None,
        save_to: str | Path | None,
        validation: Any = None,
    ) -> Self:
        """The checkpoint is removed last, so that a failed save loses nothing."""
        fitted._note_source(data, validation)
        self._become(fitted)
        if save_to:
            self.save(save_to)
        if checkpoint:
            remove_model(checkpoint)
        return self

    def summary(self) -> dict[str, Any]:
        """What `polyvec train` reports."""
        raise NotImplementedError

    def _timing(self) -> dict[str, float]:
        """Not saved, so that a model's bytes depend only on its data and seed."""
        return (
            {"training_seconds": round(self.training_seconds_, 3)}
            if "training_seconds_" in vars(self)
            else {}
        )

    def _note_source(self, *data: Any) -> None:
        self.source_ = " ".join(hash_of(own) for own in data if isinstance(own, os.PathLike)) or None

    def learned_from(self, data: Any) -> bool:
        return isinstance(data, os.PathLike) and hash_of(data) in (self.source_ or "").split()

    def _output(self, path: str | Path) -> Path:
        check_not_input(output := Path(path).expanduser())
        for place in (output, *output.resolve().parents) if output.is_file() else ():
            if self.learned_from(place):
                raise PolyvecError(f"The model was trained on {place}. Choose another name for the output.")
        return output

    def _settings(self) -> dict[str, Any]:
        """For JSON. A model that was given as a setting is named by its kind."""

        def plain(value: Any) -> Any:
            if hasattr(value, "encode_each") or isinstance(value, Saved):
                return getattr(value, "kind", None) or str(getattr(value, "model", ""))
            return list(map(plain, value)) if isinstance(value, list | tuple) else value

        return {name: plain(value) for name, value in self.get_params().items()}

    def _description(self) -> dict[str, Any]:
        facts = {name.rstrip("_"): getattr(self, name) for name in self._FACTS}
        origin = {"columns": dict(self.columns_), "trained_on": self.source_}
        return {"kind": self.kind, "settings": self._settings(), **facts, **origin}

    def _parts(self) -> dict[str, tuple[dict[str, Any], dict[str, np.ndarray]]]:
        """The descriptions and arrays of the models inside this one."""
        return {}

    def packed(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays, parts = {name.rstrip("_"): getattr(self, name) for name in self._ARRAYS}, self._parts()
        arrays |= {f"{part}/{name}": own for part, (_, named) in parts.items() for name, own in named.items()}
        return self._description() | {"parts": {part: about for part, (about, _) in parts.items()}}, arrays

    def save(self, folder: str | Path) -> None:
        """Write a folder that `polyvec.load` opens. It may replace an earlier model, and nothing else."""
        save_model(Path(folder).expanduser(), *self.packed())

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        # The saved ones were another machine's.
        hardware = {
            own.name: own.default for own in fields(cls) if own.name in ("threads", "device", "precision")
        }
        model = cls(**description["settings"] | hardware)
        for name in (*cls._FACTS, *cls._ARRAYS):
            setattr(model, name, (description | arrays)[name.rstrip("_")])
        model.columns_, model.source_ = description.get("columns", {}), description.get("trained_on")
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def __sklearn_is_fitted__(self) -> bool:
        return self._ARRAYS[0] in self.__dict__


def hash_of(path: Any) -> str:
    return hashlib.sha256(os.fsencode(Path(path).expanduser().resolve())).hexdigest()[:16]
