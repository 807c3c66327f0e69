"""An encoder whose work is done by the workers of a Dask cluster."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from polyvec.core.catalogue import is_built_in, look_up
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError
from polyvec.core.parallel import batches
from polyvec.core.workers import Workers
from polyvec.encoders.base import share_of_job, work
from polyvec.encoders.load import load_encoder
from polyvec.read.item import Item


class Recipe(NamedTuple):
    model: str
    settings: tuple[tuple[str, Any], ...]
    fingerprint: str | None
    run: str  # a worker loads the model anew for each, since its folder may have changed


class Scattered:
    """Stands in for `encoder`, which each worker loads for itself."""

    def __init__(self, encoder: Any, model: str, settings: dict[str, Any], workers: Workers) -> None:
        self._encoder, self._workers = encoder, workers
        own = tuple((name, anchored(value)) for name, value in settings.items())
        self._recipe = Recipe(anchored(model), own, fingerprint_of(encoder), secrets.token_hex())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._encoder, name)

    def encode(self, inputs: Sequence[Any]) -> Any:
        """For sparse counts, which are written in one piece."""
        from scipy.sparse import vstack

        return vstack(list(self.map(as_matrix, inputs)), "csr")

    def encode_each(self, inputs: Sequence[Any]) -> Iterator[Any]:
        return chain.from_iterable(self.map(as_vectors, inputs))

    def map(self, task: Callable[[Any, list[Any]], Any], inputs: Sequence[Any]) -> Iterator[Any]:
        """What `task(encoder, some_inputs)` gives on the workers, in order."""
        jobs = batches((own if isinstance(own, str) else own.absolute() for own in inputs), share_of, 1)
        return self._workers.map(partial(call, self._recipe, task, job) for job in jobs)


def anchored(name: Any) -> Any:
    """A worker has a working folder of its own."""
    if not isinstance(name, str) or look_up(name) or is_built_in(name):
        return name
    return os.path.abspath(name) if os.path.exists(name) else name


def fingerprint_of(encoder: Any) -> str | None:
    return files.fingerprint if (files := vars(encoder).get("files")) else None


def share_of(value: str | Path) -> float:
    return work(Item("text", value)) if isinstance(value, str) else max(1 / 64, share_of_job(value, None))


def as_matrix(encoder: Any, inputs: list[Any]) -> Any:
    return encoder.encode(inputs)


def as_vectors(encoder: Any, inputs: list[Any]) -> list[Any]:
    return list(encoder.encode_each(inputs))


def call(recipe: Recipe, task: Any, inputs: list[Any], compute: Compute) -> Any:
    return task(encoder_for(recipe, **compute.hardware), inputs)


@lru_cache(1)
def encoder_for(recipe: Recipe, **hardware: Any) -> Any:
    encoder = load_encoder(recipe.model, **hardware, **dict(recipe.settings))
    if fingerprint_of(encoder) != recipe.fingerprint:
        raise PolyvecError(
            f"A worker has another copy of {recipe.model} than this machine. Give all the same."
        )
    return encoder
