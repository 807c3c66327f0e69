"""The settings of the methods that make pictures."""

from dataclasses import dataclass

from polyvec.core.compute import Compute
from polyvec.core.errors import UsageError
from polyvec.core.schedule import Schedule
from polyvec.core.settings import setting


@dataclass(eq=False)
class GanSettings(Schedule):
    size: int | None = setting(None, "The pictures' side, up to 256; by default theirs, up to 64.", least=8)
    width: int = setting(32, "Channels in the layers nearest to the picture.", least=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_size(self.size, 256)


@dataclass(eq=False)
class StyleSettings(Compute):
    size: int = setting(512, "The longer side of the result, up to 2048.", least=32)
    strength: float = setting(1.0, "How much the style counts against the content.", least=1e-6)
    steps: int = setting(80, "At the full size; the smaller sizes before it get more.", least=1)
    model: str = setting(
        "timm/vgg16.tv_in1k", "Whose features to match: VGG, or another of timm's, such as resnet18."
    )
    seed: int = setting(0, "For the noise that a texture starts from.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_size(self.size, 2048)


def check_size(size: int | None, most: int) -> None:
    if size and size > most:
        raise UsageError(f"size is {size}; it must be at most {most}.")
