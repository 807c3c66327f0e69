"""The settings of a captioner."""

from dataclasses import dataclass
from typing import Literal

from polyvec.core.settings import changed_default, setting
from polyvec.tasks.write.settings import WriterSettings


@dataclass(eq=False)
class CaptionerSettings(WriterSettings):
    network: Literal["transformer", "lstm"] = setting("transformer", "The decoder.")
    encoder: str | None = setting(None, "The fixed picture model: siglip2 by default, or one of timm's.")
    layers: int | None = setting(2, "The decoder's layers.", least=1)
    dropout: float = changed_default(WriterSettings, "dropout", 0.2)
