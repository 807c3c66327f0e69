"""The settings of taggers and parsers."""

from dataclasses import dataclass
from typing import Literal

from polyvec.core.errors import UsageError
from polyvec.core.schedule import Schedule
from polyvec.core.settings import changed_default, setting


@dataclass(eq=False)
class AnnotatorSettings(Schedule):
    network: Literal["lstm", "window"] | None = setting(
        None,
        "A network from scratch: bidirectional LSTMs, the default for CoNLL-U, or a window of five words.",
    )
    encoder: str | None = setting(
        None,
        "A pretrained text model to train further instead. The default for entities: distilroberta for "
        "English, else multilingual-minilm.",
    )
    width: int = setting(192, "Numbers in each direction of a network from scratch.", least=1)
    layers: int | None = setting(None, "Its layers; by default 2 LSTMs or 1 window.", least=1)
    dropout: float = setting(0.35, "The share of its numbers that training leaves out at random.", least=0)
    patience: int = changed_default(Schedule, "patience", 6)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network and self.encoder:
            raise UsageError("Choose a network from scratch or a pretrained encoder, not both.")
        if self.dropout >= 1:
            raise UsageError(f"dropout is {self.dropout}; it must be below 1.")
