"""Fewer numbers and fewer bits for any vectors: PCA, whitening and a byte a value, as YouTube-8M has."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix, Vector, best
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import count, silent
from polyvec.encoders.compressor_settings import CompressorSettings
from polyvec.encoders.trained import Trained
from polyvec.read.vectors import VectorSource, as_matrix, blocks_of

CODES = ", compressed by "
WIDEST = 16_384  # numbers in a vector; the covariance then takes 2 GB
SAMPLE = 2**23  # numbers kept for finding each component's range
LEAST_REACH, SPARE = 4.0, 1.1  # deviations on each side; and room beyond the sample's extremes
FAINTEST = 1e-4  # of the mean variance; whitening would turn a fainter component's rounding into signal


class Compressor(CompressorSettings, Trained):  # type: ignore[misc]  # dim is a setting here
    """`compress` gives uint8 codes, and `decompress` vectors in the first space again.

    `transform` gives what the codes stand for: float32 principal components, whitened if asked.
    """

    kind = "compressor"
    _FACTS = ("vectors_", "made_by_")
    _ARRAYS = ("mean_", "components_", "variances_", "scales_", "lowest_", "steps_")

    components_: Matrix  # (dim, input dim), orthonormal
    variances_: np.ndarray  # of every component, kept or not
    scales_: np.ndarray
    lowest_: np.ndarray  # code c of a component stands for lowest + c * step
    steps_: np.ndarray
    vectors_: int
    made_by_: str | None  # the model that made the vectors, if their file said

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        vector_column: str | None = None,
        progress: Callable[..., None] = silent,
    ) -> Self:
        """Learn in one pass from an array, an iterable of rows or arrays, or a `Path` to .npy or .parquet."""
        source, moments = VectorSource(X, vector_column), None
        if CODES in (source.model or ""):
            raise PolyvecError(f"{source.path} holds a compressor's codes. Train on the vectors themselves.")
        for block in source.blocks():
            moments = moments or Moments(block, self.dim)
            moments.add(block)
            progress(moments.count, source.rows or moments.count)
        if moments is None or moments.count < 2:
            raise PolyvecError("A compressor needs at least two vectors to learn from.")
        new, width = type(self)(**self.get_params()), len(moments.origin)
        dim = self.dim or width
        if (self.whiten or dim < width) and moments.count <= dim:
            raise PolyvecError(
                f"{count(moments.count, 'vector')} cannot show {dim} components. Give more, or a lower dim."
            )
        new.vectors_, new.made_by_ = moments.count, source.model
        new._learn(moments, dim)
        return self._become(new)

    def _learn(self, moments: "Moments", dim: int) -> None:
        mean, covariance = moments.result()
        variances, directions = np.linalg.eigh(covariance)
        self.variances_, components = variances[::-1].clip(0), directions.T[::-1][:dim]
        if not (usual := self.variances_.mean()):
            raise PolyvecError("The vectors are all the same, so there is nothing to learn from them.")
        signs = np.sign(components[np.arange(dim), np.abs(components).argmax(1)])  # which eigh leaves open
        self.mean_, self.components_ = (
            mean.astype(np.float32),
            (components * signs[:, None]).astype(np.float32),
        )
        deviations = np.sqrt(np.maximum(self.variances_[:dim], FAINTEST * usual))
        self.scales_ = (1 / deviations if self.whiten else np.ones(dim)).astype(np.float32)
        # Few vectors understate how far new ones will reach along the faint components.
        unseen = usual * min(1, len(mean) / moments.count)
        reach = LEAST_REACH * np.sqrt(deviations**2 + unseen) * self.scales_
        sample = self._project(moments.sample())
        lowest, highest = np.minimum(-reach, SPARE * sample.min(0)), np.maximum(reach, SPARE * sample.max(0))
        self.lowest_, self.steps_ = lowest.astype(np.float32), ((highest - lowest) / 255).astype(np.float32)

    @cached_property
    def _projection(self) -> Matrix:
        return self.components_.T * self.scales_

    def _project(self, vectors: Matrix) -> Matrix:
        return (vectors - self.mean_) @ self._projection

    @cached_property
    def mark(self) -> str:
        """Follows the model's name in a Parquet file's notes, so that only this compressor inverts them."""
        content = b"".join(getattr(self, name).tobytes() for name in ("mean_", "components_", "steps_"))
        return f"{CODES}{zlib.crc32(content):08x}"

    def check_takes(self, width: int, model: str | None = None) -> None:
        if model and self.made_by_ and model != self.made_by_:
            raise PolyvecError(f"This compressor learned from vectors of {self.made_by_}, not of {model}.")
        if width != len(self.mean_):
            raise UsageError(f"This compressor takes vectors of {len(self.mean_)} numbers, not {width}.")

    def compress(self, vectors: Any) -> np.ndarray:
        """uint8 (n, dim). A value beyond what training saw stops at 0 or 255."""
        codes = [np.empty((0, len(self.steps_)), np.uint8)]
        for block in blocks_of(as_matrix(vectors, len(self.mean_))):
            self.check_takes(block.shape[1])
            codes.append(
                np.rint((self._project(block) - self.lowest_) / self.steps_).clip(0, 255).astype(np.uint8)
            )
        return np.concatenate(codes)

    def values(self, codes: Any) -> Matrix:
        """The components that codes stand for."""
        codes = np.asarray(codes)
        is_whole = codes.dtype.kind in "ui" and codes.min(initial=0) >= 0 and codes.max(initial=0) <= 255
        if not is_whole or codes.shape[1:] != self.steps_.shape:
            raise UsageError(f"Codes are rows of {len(self.steps_)} bytes, not {codes.dtype} {codes.shape}.")
        return self.lowest_ + codes.astype(np.float32) * self.steps_

    def decompress(self, codes: Any) -> Matrix:
        return self.inverse_transform(self.values(codes))

    def encode(self, inputs: Iterable[Any]) -> Matrix:
        return self.values(self.compress(inputs))

    def encode_each(self, inputs: Sequence[Any]) -> Iterator[Vector]:
        return iter(self.encode(inputs))

    def inverse_transform(self, X: Any) -> Matrix:
        if np.asarray(X).dtype == np.uint8:
            raise UsageError("These are codes; give them to decompress. This undoes transform.")
        if np.shape(X)[-1:] != self.scales_.shape:
            raise UsageError(f"Components are rows of {len(self.scales_)} numbers, not {np.shape(X)}.")
        return (np.asarray(X, np.float32) / self.scales_) @ self.components_ + self.mean_

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        vectors = np.concatenate(list(VectorSource(X).blocks())) if isinstance(X, Path) else as_matrix(X)
        return self.fit(vectors).transform(vectors)

    def summary(self) -> dict[str, Any]:
        dim, width = self.components_.shape
        kept = float(self.variances_[:dim].sum() / self.variances_.sum())
        return {"vectors": self.vectors_, "input_dim": width, "bytes": dim, "variance_kept": kept}


class Moments:
    """Sums for the mean and covariance, and a sample: some rows at random, and the farthest of each block."""

    def __init__(self, first: Matrix, dim: int | None) -> None:
        width = first.shape[1]
        if width > WIDEST or (dim or 0) > width:
            raise UsageError(f"The vectors have {width:,} numbers; that must lie from dim up to {WIDEST:,}.")
        self.origin = first.mean(0, np.float64).astype(np.float32)  # sums around it lose no digits
        self.count, self._random = 0, np.random.default_rng(0)
        self._sum, self._products = np.zeros(width), np.zeros((width, width))
        self._rows, self._keys, self._least_key = list[Matrix](), list[np.ndarray](), -1.0
        self._size = SAMPLE // width

    def add(self, block: Matrix) -> None:
        centred = block - self.origin
        self.count += len(block)
        self._sum += np.ones(len(block), np.float32) @ centred
        self._products += centred.T @ centred
        # Weighted by distance, so that a rare far cluster is not left out and clipped.
        distances = np.einsum("ij,ij->i", centred, centred).astype(float)
        keys = distances**2 / self._random.exponential(size=len(block))
        self._rows.append(block[keys > self._least_key])
        self._keys.append(keys[keys > self._least_key])
        if sum(map(len, self._keys)) > 2 * self._size:
            self.sample()

    def sample(self) -> Matrix:
        """The rows with the highest keys. The others are dropped."""
        keys = np.concatenate(self._keys)
        kept = np.sort(best(keys, self._size))
        self._rows, self._keys = [np.concatenate(self._rows)[kept]], [keys[kept]]
        self._least_key = keys[kept].min() if len(kept) == self._size else -1.0
        return self._rows[0]

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        shift = self._sum / self.count
        return self.origin + shift, (self._products - self.count * np.outer(shift, shift)) / (self.count - 1)
