"""The settings of detectors and segmenters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from polyvec.core.errors import UsageError
from polyvec.core.schedule import Schedule
from polyvec.core.settings import Settings, changed_default, setting


@dataclass(eq=False)
class DetectorSettings(Schedule):
    backbone: str = setting("resnet18", "A pretrained convolutional network of timm's, to start from.")
    size: int = setting(512, "Longer pictures and tiles are shrunk to this many pixels.", least=32)
    tile: int | None = setting(
        None,
        "Also look at squares of this side; by default, if the objects would shrink too far. 0 never does.",
        least=0,
    )
    augment: Literal["flip", "none"] = setting(
        "flip", "Mirror half the pictures; none suits writing, or left and right."
    )
    patience: int = changed_default(Schedule, "patience", 6)


@dataclass(eq=False)
class SegmenterSettings(Schedule):
    backbone: str = setting(
        "timm/resnet50.a1_in1k", "A pretrained convolutional network of timm's, or none for a plain U-Net."
    )
    size: int = changed_default(DetectorSettings, "size", 384)
    classes: Sequence[str] = setting(
        (), "Names for the masks' values, lowest first; or the COCO categories to learn. Commas part them."
    )
    augment: Literal["flip", "none"] = changed_default(DetectorSettings, "augment", "flip")
    patience: int = changed_default(Schedule, "patience", 8)


@dataclass(eq=False)
class Finding(Settings):
    threshold: float | None = setting(
        None, "The least score of an object; by default 0.5, or 0.7 for a pretrained model.", least=0
    )
    tile: int | None = setting(
        None, "Also look at overlapping squares of this side, for small objects in large pictures.", least=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and self.threshold > 1:
            raise UsageError(f"threshold is {self.threshold}; it runs from 0 to 1.")
