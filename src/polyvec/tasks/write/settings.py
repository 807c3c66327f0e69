"""The settings of the models that write text."""

from dataclasses import dataclass
from typing import Literal

from polyvec.core.errors import UsageError
from polyvec.core.schedule import Schedule
from polyvec.core.settings import Settings, changed_default, setting


@dataclass(eq=False)
class WriterSettings(Schedule):
    width: int = setting(256, "Numbers in each token's vector.", least=2)
    layers: int | None = setting(None, "Layers; by default 3 in a Transformer and 2 otherwise.", least=1)
    dropout: float = setting(0.1, "The share of numbers that training leaves out at random.", least=0)
    subword_vocabulary: int | None = setting(
        None, "How many pieces of words to learn; by default, by the size of the data.", least=260
    )
    patience: int = changed_default(Schedule, "patience", 5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 2 or self.dropout >= 1:
            raise UsageError("width must be even, and dropout below 1.")


@dataclass(eq=False)
class TranslatorSettings(WriterSettings):
    network: Literal["transformer", "lstm"] = setting("transformer", "The encoder and the decoder.")


@dataclass(eq=False)
class LanguageModelSettings(WriterSettings):
    network: Literal["lstm", "rnn", "transformer"] = setting("lstm", "What predicts the next token.")


@dataclass(eq=False)
class Sampling(Settings):
    temperature: float = setting(1.0, "Lower is tamer, and 0 always takes the likeliest token.", least=0)
    top_k: int | None = setting(40, "Draw each token from so many of the likeliest.", least=1)
    max_tokens: int = setting(256, "Stop a text that has not ended after so many tokens.", least=1)
    seed: int | None = setting(
        None, "The same seed gives the same texts or pictures; by default they are new each time.", least=0
    )
