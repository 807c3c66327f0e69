"""A task with one network: keeping its weights and running it in batches."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from polyvec.core.model_folder import under
from polyvec.core.progress import Progress, silent
from polyvec.nets.borrowed import accelerate
from polyvec.nets.padding import like_lengths
from polyvec.nets.runtime import Runtime
from polyvec.nets.trainable.learner import Learner
from polyvec.nets.trainable.loop import seeded, tensors_under

MOST_CELLS = 8192  # in one padded rectangle, so that one long example does not multiply a step's memory


class NetworkTask(Learner):
    weights_: dict[str, np.ndarray]
    scores_: dict[str, Any]  # on the examples that were held out, and how many were read

    def _begin(self) -> None:
        self.curves_, self._began = [], time.monotonic()

    def _note_source(self, *data: Any) -> None:
        super()._note_source(*data)
        self.training_seconds_ = time.monotonic() - self._began

    def _build(self) -> Any:
        """The network, with its first weights."""
        raise NotImplementedError

    def _keep(self, network: Any) -> None:
        self.weights_ = {name: own.cpu().numpy() for name, own in network.state_dict().items()}

    @cached_property
    def _network(self) -> Any:
        with seeded(0):
            network = self._build()
        network.load_state_dict(tensors_under("", self.weights_))
        return accelerate(network, self.runtime)

    def summary(self) -> dict[str, Any]:
        return self.scores_ | self._timing()

    def __sklearn_is_fitted__(self) -> bool:
        return "weights_" in vars(self)

    def _parts(self) -> dict[str, tuple[dict[str, Any], dict[str, np.ndarray]]]:
        return {"network": ({}, self.weights_)}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
        model = super().restore(description, arrays)
        model.weights_ = under("network", arrays)
        return model


def in_batches(
    runtime: Runtime,
    run: Callable[[list[Any]], Sequence[Any]],
    inputs: Sequence[Any],
    cells: int,
    progress: Progress = silent,
    length: Callable[[Any], int] = len,
) -> list[Any]:
    """A result for each input, in order. `run` gets inputs of like length, about `cells` of it on a CPU."""
    lengths, results, done = list(map(length, inputs)), [None] * len(inputs), 0
    share = max(cells // 8, sum(lengths) // runtime.threads + max(lengths, default=0))  # work for each core
    groups = [
        own.tolist() for own in like_lengths(lengths, min(cells, share) if runtime.on_cpu else 16 * cells)
    ]

    def work(group: list[int]) -> None:
        nonlocal done
        for place, result in zip(group, run([inputs[place] for place in group]), strict=True):
            results[place] = result
        done += len(group)
        progress(done, len(inputs))

    runtime.map(work, groups)
    return results
