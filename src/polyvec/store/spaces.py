"""The encoders behind a store's vector spaces, each loaded when it is first needed."""

import os
import threading
from collections.abc import Callable, Collection
from copy import deepcopy
from pathlib import Path
from typing import Any

from polyvec.core.catalogue import DEFAULTS, MULTILINGUAL, look_up
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.encoders.downloading import locate
from polyvec.encoders.load import load_encoder
from polyvec.read.item import Modality
from polyvec.store.calibration import measure_anchors
from polyvec.store.manifest import Manifest, Space, column_for
from polyvec.store.table import Table


class Encoders:
    """Loaded models, by fingerprint."""

    def __init__(self, compute: Compute) -> None:
        self.compute = compute
        self._loaded: dict[str, Any] = {}

    def named(self, model: str, revision: str | None = None) -> Any:
        fingerprint = locate(model, revision).fingerprint
        if fingerprint not in self._loaded:
            self._loaded[fingerprint] = load_encoder(model, revision=revision, **self.compute.get_params())
        return self._loaded[fingerprint]

    def of(self, space: Space) -> Any:
        if space.fingerprint not in self._loaded:
            self.named(space.model, space.revision)
        if space.fingerprint not in self._loaded:
            raise PolyvecError(
                f"The model {space.model} has changed since it made this store's vectors. "
                "Run `polyvec index` to encode the files again."
            )
        return self._loaded[space.fingerprint]


class Spaces:
    """A writer's view: which space new vectors of each modality go in."""

    def __init__(
        self, manifest: Manifest, encoders: Encoders, save: Callable[[], None] = lambda: None
    ) -> None:
        self.manifest, self.encoders, self._save = manifest, encoders, save
        self._ready: dict[Modality, tuple[str, Any]] = {}
        self._lock = threading.Lock()  # reading threads ask for the picture encoder

    def choose(self, modality: Modality, model: str | Path | None) -> None:
        """Take the model the user names. With none, notice if a model's folder now holds another model.

        The caller saves the manifest, once every choice has proved good.
        """
        column = self.manifest.current.get(modality)
        space = self.manifest.space(column) if column else None
        if model is None:
            if space and space.revision is None and os.path.isdir(space.model):
                self._enter(modality, space.model)
            return
        entry = look_up(model) if isinstance(model, str) else None
        name = entry.source if entry else str(model)
        if entry and not space:  # its download can wait until a file needs it
            check_takes(name, entry.takes, modality)
        elif not space or space.model != name or space.revision is None:
            name = self._enter(modality, name).model
        self.manifest.chosen[modality] = name

    @property
    def may_turn_multilingual(self) -> bool:
        return "text" not in self.manifest.chosen

    def turn_multilingual(self) -> None:
        self.choose("text", MULTILINGUAL)
        self._save()

    def current(self, modality: Modality) -> tuple[str, Any]:
        """The column for new vectors, and their encoder."""
        with self._lock:
            if modality not in self._ready:
                if column := self.manifest.current.get(modality):
                    space = self.manifest.space(column)
                else:
                    space = self._enter(modality, self.manifest.chosen.get(modality, DEFAULTS[modality]))
                    self._save()
                encoder = self.encoders.of(space)
                if modality == "picture":
                    encoder.picture_side  # noqa: B018  (loaded under the lock)
                self._ready[modality] = space.column, encoder
            return self._ready[modality]

    def add_columns(self, table: Table) -> None:
        with self._lock:
            for column in self.manifest.current.values():
                table.add_space(column, self.manifest.space(column).dim)

    def for_worker(self) -> Manifest:
        with self._lock:
            return deepcopy(self.manifest)

    def adopt(self, theirs: Manifest) -> None:
        """Take the spaces that a worker was the first to need."""
        with self._lock:
            for modality, column in theirs.current.items():
                if modality not in self.manifest.current:
                    self.manifest.spaces.append(theirs.space(column))
                    self.manifest.current[modality] = column
                    self._save()
                elif self.manifest.current[modality] != column:
                    raise PolyvecError(
                        f"The workers have different copies of {theirs.space(column).model}. Give them one."
                    )

    def _enter(self, modality: Modality, model: str) -> Space:
        files, manifest = locate(model), self.manifest
        column = column_for(modality, files.fingerprint)
        if any(space.column == column for space in manifest.spaces):
            space = manifest.space(column)
            space.model, space.revision = files.name, files.revision
        else:
            encoder = self.encoders.named(model)
            check_takes(model, encoder.takes, modality)
            if encoder.sparse:
                raise UsageError(
                    f"{model} gives sparse counts, which a store cannot hold. It matches words by itself."
                )
            anchors = measure_anchors(encoder, modality)
            space = Space(modality, files.name, files.revision, files.fingerprint, encoder.dim, anchors)
            manifest.spaces.append(space)
        manifest.current[modality] = column
        self._ready.pop(modality, None)
        return space


def check_takes(model: str, takes: Collection[str], modality: Modality) -> None:
    if modality not in takes:
        raise UsageError(
            f"{model} cannot encode {modality}; it takes {' and '.join(sorted(takes)) or 'vectors'}."
        )
