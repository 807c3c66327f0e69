"""The compressor's settings, which the command line reads without loading NumPy."""

from dataclasses import dataclass

from polyvec.core.settings import Settings, setting


@dataclass(eq=False)
class CompressorSettings(Settings):
    dim: int | None = setting(None, "Components to keep, at a byte each; by default all.", least=1)
    whiten: bool = setting(False, "Give every component the same variance, which suits classifiers.")
