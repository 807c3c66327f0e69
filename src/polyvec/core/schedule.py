"""How a network is trained: the settings, which need no PyTorch."""

from dataclasses import dataclass

from polyvec.core.compute import Compute
from polyvec.core.settings import setting


@dataclass(eq=False)
class Schedule(Compute):
    epochs: int | None = setting(
        None, "Passes over the data; by default, by its size and the network.", least=1
    )
    batch_size: int | None = setting(None, "Examples in a step; by default, by the network.", least=2)
    learning_rate: float | None = setting(
        None, "The highest step size; by default, by the network.", least=1e-9
    )
    minutes: float | None = setting(
        None, "A time budget for training, which the schedule shrinks to fit.", least=0.001
    )
    patience: int = setting(3, "Stop after this many validations without gain, once past halfway.", least=1)
    seed: int = setting(0, "For the split, the first weights and the order of examples.", least=0)
