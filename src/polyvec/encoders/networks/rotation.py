"""Learning a picture encoder without labels, by telling how a picture was turned (Gidaris et al., 2018)."""

from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.encoders.networks.model import NetworkModel
from polyvec.encoders.networks.settings import RotationSettings
from polyvec.read.examples import examples_from, readable

HIDDEN = 256  # a layer between the vector and the answer, which lets the vector stay general
MOST_HELD_OUT = 2000


class Rotation(RotationSettings, NetworkModel):
    kind = "rotation"
    _FACTS = ("curves_", "examples_")

    examples_: int

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **columns: Any) -> None:
        import torch
        from torch import nn

        from polyvec.encoders.networks.body import spread
        from polyvec.encoders.networks.build import from_scratch
        from polyvec.nets.trainable.loop import seeded

        values = [row[-1] for row in examples_from(X, columns, labelled=False, files_only=True).rows]
        body = from_scratch(self.network, "picture", self, values)
        pictures = [
            piece.data for own in readable(list(body.pieces(values))).values() for piece in spread(own)
        ]
        if len(pictures) < 10:
            raise PolyvecError(f"Learning from rotation needs at least ten pictures, not {len(pictures)}.")
        order = np.random.default_rng(self.seed).permutation(len(pictures))
        held, seen = (
            [pictures[at] for at in part] for part in np.split(order, [min(len(order) // 10, MOST_HELD_OUT)])
        )
        with seeded(self.seed):
            head = nn.Sequential(nn.Linear(body.dim, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 4))

        def turned(own: list[np.ndarray], turns: Any) -> list[np.ndarray]:
            return [np.rot90(picture, turn) for picture, turn in zip(own, turns.tolist(), strict=True)]

        def loss_of(batch: np.ndarray) -> Any:
            turns = torch.randint(4, (len(batch),))
            guesses = head(body(body.collate(turned([seen[at] for at in batch], turns))))
            return nn.functional.cross_entropy(guesses, turns.to(guesses.device))

        def validate() -> tuple[float, float]:
            turns = torch.arange(len(held)) % 4
            with torch.no_grad():
                guesses = head(body.placed(body.run(turned(held, turns), self.runtime))).cpu()
            return float((guesses.argmax(1) == turns).float().mean()), float(
                nn.functional.cross_entropy(guesses, turns)
            )

        loop = self._loop(nn.ModuleList([body, head]), body.habits, pictures, running)
        self.curves_ = loop.run(np.zeros(len(seen)), loss_of, validate, stop_early=False)
        self.bodies_, self.examples_ = [body], len(pictures)

    def summary(self) -> dict[str, Any]:
        return {"examples": self.examples_, "dim": self.dim, "rotations_told": self.curves_[-1]["score"]}
