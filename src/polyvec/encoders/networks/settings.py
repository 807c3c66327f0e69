"""The settings of networks, which the command line reads without loading PyTorch."""

from dataclasses import dataclass
from typing import Any, Literal

from polyvec.core.schedule import Schedule
from polyvec.core.settings import setting

TEXT_NETWORKS = ("mean", "max", "cnn", "rnn", "lstm", "transformer")
VIDEO_NETWORKS = ("conv3d", "cnn-rnn", "two-stream")


@dataclass(eq=False)
class PictureShape(Schedule):
    layers: int | None = setting(None, "Layers of a network; by default, by its kind.", least=1)
    size: int | None = setting(None, "The side that a network's pictures are squeezed to.", least=8)
    activation: Literal["relu", "leaky-relu", "tanh", "sigmoid"] = setting("relu", "Of the cnn for pictures.")
    norm: Literal["batch", "layer", "none"] = setting("batch", "Of the cnn for pictures.")
    pooling: Literal["max", "mean"] = setting("max", "Of the cnn for pictures.")
    augment: Literal["shift", "flip", "none"] = setting(
        "shift",
        "Move training pictures a little; flip also mirrors them, which suits photos but not writing.",
    )


@dataclass(eq=False)
class Shape(PictureShape):
    width: int = setting(128, "Numbers for each word in a text network.", least=4)
    positions: Literal["sinusoidal", "learned"] = setting("sinusoidal", "Of the transformer.")
    word_vectors: Any = setting(None, "Word vectors for a text network to start from; they set its width.")


@dataclass(eq=False)
class RotationSettings(PictureShape):
    network: str = setting("cnn", "cnn, or a timm architecture such as resnet18.")


@dataclass(eq=False)
class ContrastiveSettings(Shape):
    text_model: str = setting("minilm", "The pretrained model that texts start from.")
    image_model: str = setting("resnet18", "The pretrained model that pictures start from.")
    text_network: str | None = setting(None, "Or a text network to train from scratch, such as transformer.")
    image_network: str | None = setting(None, "Or cnn or a timm architecture, to train from scratch.")
