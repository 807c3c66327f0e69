"""A wave cut down to its speech, with the way back to the original's times."""

import math
from dataclasses import dataclass

import numpy as np

from polyvec.core.arrays import SAMPLE_RATE, Wave

FRAME = 512  # samples that the voice detector judges at once, 32 ms
FRAMES_PER_SECOND = SAMPLE_RATE / FRAME
FAINT, VOICE, CLEAR = 0.25, 0.5, 0.95  # probabilities of a voice
MARGIN = 40  # frames kept on each side of even a faint voice


@dataclass
class Speech:
    wave: Wave
    voice: np.ndarray  # the probability of one in each frame
    origins: np.ndarray  # where each frame was in the original

    @classmethod
    def within(cls, wave: Wave, voice: np.ndarray) -> "Speech":
        """Drop the long stretches without a voice, up to the last voice."""
        near = np.convolve(voice > FAINT, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0
        near[len(near) - near[::-1].argmax() :] = True
        return cls(wave[near.repeat(FRAME)[: len(wave)]], voice[near], np.flatnonzero(near))

    @property
    def seconds(self) -> float:
        return len(self.wave) / SAMPLE_RATE

    def _frames(self, start: float, end: float, probability: float) -> np.ndarray:
        first = max(0, int(start * FRAMES_PER_SECOND))
        return first + np.flatnonzero(self.voice[first : math.ceil(end * FRAMES_PER_SECOND)] > probability)

    def voiced(self, start: float, end: float, probability: float = VOICE) -> float:
        """The seconds of voice between two times."""
        return len(self._frames(start, end, probability)) / FRAMES_PER_SECOND

    def original_span(self, start: float, end: float) -> tuple[float, float]:
        """When the voice between two times begins and ends in the original."""
        frames = self._frames(start, end, VOICE)
        if not len(frames):
            frames = (np.array([start, end]) * FRAMES_PER_SECOND).astype(int).clip(0, len(self.voice) - 1)
        first, last = self.origins[frames[[0, -1]]].tolist()
        return first / FRAMES_PER_SECOND, (last + 1) / FRAMES_PER_SECOND

    def after(self, seconds: float) -> "Speech":
        frame = int(seconds * FRAMES_PER_SECOND)
        return Speech(self.wave[frame * FRAME :], self.voice[frame:], self.origins[frame:])
