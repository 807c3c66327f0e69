"""Sound models from transformers, such as wav2vec 2.0."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from polyvec.core.arrays import SAMPLE_RATE, Matrix, Wave
from polyvec.core.errors import PolyvecError
from polyvec.encoders.pretrained import Pretrained
from polyvec.nets.borrowed import from_transformers, transformers_network

SHORTEST = SAMPLE_RATE // 10  # samples, which is more than any first convolution takes


class SoundEncoder(Pretrained):
    """The mean of the model's last states. It gives no words."""

    takes = frozenset({"sound"})

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        extractor = from_transformers("AutoFeatureExtractor", self.files.folder)
        if extractor.sampling_rate != SAMPLE_RATE:
            raise PolyvecError(
                f"{self.model} takes sound at {extractor.sampling_rate} Hz, not {SAMPLE_RATE}."
            )
        return extractor, transformers_network(self.files.folder, self.runtime)

    def encode_sounds(self, waves: Sequence[Wave]) -> Matrix:
        extractor, network = self._parts

        def forward(wave: Wave) -> Tensor:
            wave = np.pad(wave, (0, max(0, SHORTEST - len(wave))))
            features = extractor(wave, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            return network(**features.to(self.runtime.device)).last_hidden_state.mean(1)

        return self._run(forward, waves)
