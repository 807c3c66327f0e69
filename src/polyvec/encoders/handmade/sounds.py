"""Summaries of a sound's spectrum that do not depend on its loudness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyvec.audio.spectra import cepstra, log_mel
from polyvec.core.arrays import Matrix, Wave, unit
from polyvec.core.errors import UsageError
from polyvec.core.parallel import in_threads
from polyvec.core.settings import setting
from polyvec.encoders.trained import Formula

MOST_BANDS = 128  # more would fall between the spectrum's own bins


@dataclass(eq=False)
class Mel(Formula):
    """For each band, in decibels: its mean less that of all bands, its deviation, and its mean change."""

    kind = "mel"
    takes = frozenset({"sound"})

    bands: int = setting(64, "On the mel scale, up to 8 kHz.", least=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bands > MOST_BANDS:
            raise UsageError(f"bands is {self.bands}; it can be at most {MOST_BANDS}.")

    @property
    def dim(self) -> int:
        return 3 * self.bands

    def frames(self, wave: Wave) -> Matrix:
        """A row for each hundredth of a second of a wave at 16 kHz."""
        return log_mel(wave, self.bands)

    def _level_free(self, means: np.ndarray) -> np.ndarray:
        return means - means.mean()

    def encode_sounds(self, waves: Sequence[Wave]) -> Matrix:
        def describe(wave: Wave) -> np.ndarray:
            if not (loudest := np.abs(wave).max()):
                return np.zeros(self.dim)
            frames = self.frames(wave / loudest)
            change = np.abs(np.diff(frames, axis=0)).sum(0) / max(1, len(frames) - 1)
            return np.concatenate([self._level_free(frames.mean(0)), frames.std(0), change])

        return unit(np.array(in_threads(describe, waves), np.float32))


@dataclass(eq=False)
class Mfcc(Mel):
    """The same for each cepstral coefficient but the first, whose mean is only loudness."""

    kind = "mfcc"

    bands: int = setting(40, "On the mel scale, up to 8 kHz.", least=2)
    coefficients: int = setting(20, "How many to keep, at most one for each band.", least=2)

    @property
    def dim(self) -> int:
        return 3 * min(self.coefficients, self.bands) - 1

    def frames(self, wave: Wave) -> Matrix:
        return cepstra(super().frames(wave))[:, : self.coefficients]

    def _level_free(self, means: np.ndarray) -> np.ndarray:
        return means[1:]
