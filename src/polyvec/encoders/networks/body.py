"""A network together with the way its inputs are read and batched."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches
from polyvec.nets.runtime import Runtime
from polyvec.nets.trainable.loop import Habits, autocast, threads_of

MOST_PIECES = 16  # of one input in training, so that a book or a film does not outweigh the rest


class Piece(NamedTuple):
    """A passage, frame or clip. An input's vector is the weighted mean of its pieces'."""

    data: np.ndarray
    weight: float


class Body(nn.Module):
    """`recipe` is JSON from which the same class builds the same network again."""

    modality: ClassVar[str]
    numbers_at_once: ClassVar[int]  # of pieces' data, when not training
    habits: Habits
    dim: int
    pretrained = False

    def __init__(self, recipe: dict[str, Any]) -> None:
        super().__init__()
        self.recipe = recipe

    def pieces(self, values: Sequence[Any]) -> Iterator[list[Piece] | UnreadableFile]:
        raise NotImplementedError

    def collate(self, data: Sequence[np.ndarray]) -> Tensor:
        """A batch on the body's device; in training, with its random changes."""
        return self.placed(np.stack(data))

    def placed(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)

    def run(self, data: Sequence[np.ndarray], runtime: Runtime) -> Matrix:
        """A small network runs in float32, where a vector depends least on its batch."""
        self.eval().to(runtime.device)
        order = np.argsort([len(own) for own in data], kind="stable")
        vectors = np.empty((len(data), self.dim), np.float32)
        precision = (
            autocast(runtime) if self.pretrained else torch.autocast(runtime.device.type, enabled=False)
        )
        with torch.no_grad(), threads_of(runtime), precision:
            for batch in batches(order.tolist(), lambda place: data[place].size, self.numbers_at_once):
                vectors[batch] = self(self.collate([data[place] for place in batch])).float().cpu().numpy()
        return vectors

    def represent(self, inputs: Sequence[list[Piece]], runtime: Runtime) -> Matrix:
        if not inputs:
            return np.empty((0, self.dim), np.float32)
        flat = [piece for own in inputs for piece in own]
        weights = np.array([[piece.weight] for piece in flat], np.float32)
        firsts = np.cumsum([0, *map(len, inputs[:-1])])
        vectors = self.run([piece.data for piece in flat], runtime)
        sums: Any = np.add.reduceat(vectors * weights, firsts)
        return sums / np.add.reduceat(weights, firsts)

    def __reduce__(self) -> Any:
        from polyvec.encoders.networks.build import restore_body, saved_body

        return restore_body, saved_body(self)


def spread(pieces: list[Piece]) -> list[Piece]:
    return pieces[:: -(-len(pieces) // MOST_PIECES)]
