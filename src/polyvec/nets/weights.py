"""Layers made from the tensors of a safetensors file, or of a saved model."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from polyvec.core.errors import PolyvecError
from polyvec.nets.linear import Linear
from polyvec.nets.runtime import Runtime


class Arrays(dict[str, np.ndarray]):
    def get_tensor(self, name: str) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # that a mapped array is read-only; it is only read
            return torch.from_numpy(self[name])


class Weights:
    def __init__(self, source: Path | Mapping[str, np.ndarray], runtime: Runtime, prefix: str = "") -> None:
        """`prefix` is dropped from the names that have it, as "bert." is by a model without a head."""
        self.runtime, self._source = runtime, source
        self._file = self._open()
        self._names = {name.removeprefix(prefix): name for name in self._file.keys()}  # noqa: SIM118

    def _open(self) -> Any:
        return safe_open(self._source, "pt") if isinstance(self._source, Path) else Arrays(self._source)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Tensor:
        """The tensor as it is stored, on the CPU."""
        return self._file.get_tensor(self._stored_name(name))

    def _stored_name(self, name: str) -> str:
        if name not in self:
            owner = self._source if isinstance(self._source, Path) else "The model"
            raise PolyvecError(f"{owner} has no weights for {name}.")
        return self._names[name]

    def placed(self, name: str, *, exact: bool = True) -> Tensor:
        """A copy on the device: in float32, or if not `exact`, at the runtime's precision."""
        return self[name].to(self.runtime.device, torch.float32 if exact else self.runtime.dtype, copy=True)

    def table(self, name: str) -> Tensor:
        """An embedding table. On the CPU it stays on disk, and only the rows in use are ever read."""
        # A mapping of its own lets the one that holds every other tensor's pages be closed.
        return self._open().get_tensor(self._stored_name(name)).to(self.runtime.device)

    def linear(self, *names: str, activation: str = "") -> Linear:
        """One layer whose output is the named layers' outputs, side by side."""
        weights = [self[f"{name}.weight"].to(self.runtime.dtype).flatten(1) for name in names]
        biases = [
            self[f"{name}.bias"] if f"{name}.bias" in self else torch.zeros(len(weight))
            for name, weight in zip(names, weights, strict=True)
        ]
        joined = weights[0] if len(weights) == 1 else torch.cat(weights)
        return Linear(joined, torch.cat(biases), self.runtime, activation)

    def norm(self, name: str, eps: float, *, exact: bool = True) -> nn.LayerNorm:
        scale, shift = ("gamma", "beta") if f"{name}.gamma" in self else ("weight", "bias")
        layer = nn.LayerNorm(len(self[f"{name}.{scale}"]), eps, device="meta")
        layer.weight = nn.Parameter(self.placed(f"{name}.{scale}", exact=exact), requires_grad=False)
        layer.bias = nn.Parameter(self.placed(f"{name}.{shift}", exact=exact), requires_grad=False)
        return layer
