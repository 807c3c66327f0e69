"""The settings of classifiers, which the command line reads without loading NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from polyvec.core.errors import UsageError
from polyvec.core.settings import setting
from polyvec.encoders.networks.settings import Shape


@dataclass(eq=False)
class ClassifierSettings(Shape):
    encoder: Sequence[str] = setting(
        (),
        "Any model, or tfidf, bow or lda; repeat it for several kinds. By default, one for each kind.",
    )
    finetune: bool = setting(False, "Train the encoder too.")
    network: str | None = setting(
        None,
        "Train this network from scratch. Text: mean, max, cnn, rnn, lstm, transformer. "
        "Pictures: cnn, or a timm name such as resnet18 or inception_v3. Video: conv3d, cnn-rnn, two-stream.",
    )
    fusion: Literal["late", "early", "attention"] = setting(
        "late", "Join several kinds of input by their decisions (late), their vectors (early) or attention."
    )
    balanced: bool = setting(False, "Decide as if all classes were equally common.")
    label_separator: str | None = setting(
        None,
        "What stands between a row's labels, or none; by default ; | or , if the parts recur.",
    )
    examples: int = setting(2000, "How many training rows the model keeps, to show the nearest.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network and (self.finetune or self.encoder):
            raise UsageError("A network is trained from scratch, so it takes no encoder and no finetune.")
