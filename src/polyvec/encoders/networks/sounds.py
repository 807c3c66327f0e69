"""A body for sound: Whisper, to train further."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor

from polyvec.audio.spectra import log_mel
from polyvec.core.arrays import SAMPLE_RATE, Wave
from polyvec.core.errors import UnreadableFile
from polyvec.encoders.networks.body import Body, Piece
from polyvec.nets.trainable.loop import Habits
from polyvec.nets.trainable.sound import WhisperNetwork
from polyvec.nets.weights import Weights
from polyvec.read.examples import Clip
from polyvec.read.files import read_file
from polyvec.read.memory import items_in_memory

LONGEST = 5 * SAMPLE_RATE  # of a piece
FRAME_STEP = 20  # oneDNN compiles a kernel for each shape that it meets


class SoundBody(Body):
    modality, numbers_at_once, pretrained = "sound", 2**18, True
    habits = Habits(2e-4, 16, 5, 60, clip=True)

    def __init__(self, recipe: dict[str, Any]) -> None:
        super().__init__(recipe)
        self.network = WhisperNetwork(recipe)
        self.dim = self.network.dim

    @classmethod
    def new(cls, encoder: Any) -> Self:
        body = cls({name: value for name, value in encoder.files.config.items() if type(value) is int})
        body.network.start_from(Weights(encoder.files.weights, encoder.runtime, "model.encoder."))
        return body

    def pieces(self, values: Sequence[Any]) -> Iterator[list[Piece] | UnreadableFile]:
        for value in values:
            try:
                waves = [wave for wave in waves_in(value) if len(wave)]
                parts = (part for wave in waves for part in np.array_split(wave, -(-len(wave) // LONGEST)))
                yield [
                    Piece(log_mel(part, self.recipe["num_mel_bins"]) / 40 + 1, len(part)) for part in parts
                ]
            except UnreadableFile as error:
                yield error

    def collate(self, data: Sequence[np.ndarray]) -> Tensor:
        longest = max(map(len, data))
        levels = np.full((len(data), longest + -longest % FRAME_STEP, data[0].shape[1]), np.nan, np.float32)
        for row, own in zip(levels, data, strict=True):
            row[: len(own)] = own
        return self.placed(levels)

    def forward(self, levels: Tensor) -> Tensor:
        return self.network(levels)


def waves_in(value: Any) -> Iterator[Wave]:
    if isinstance(value, Clip):
        for item in value.within(read_file(value.path, {"sound"})):
            start, end = (
                min(max(at - (item.start_seconds or 0), 0), item.seconds) for at in (value.start, value.end)
            )
            yield item.content[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        return
    is_file = isinstance(value, os.PathLike)
    yield from (
        item.content for item in (read_file(Path(value), {"sound"}) if is_file else items_in_memory(value))
    )
