"""What translators and language models share: subwords, the network's shape, and the next token's loss."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from polyvec.nets.padding import padded
from polyvec.nets.trainable.decoder import Cache, Decoder
from polyvec.nets.trainable.loop import autocast
from polyvec.nets.trainable.text import PADDING
from polyvec.nets.trainable.token_loss import SmoothedLoss, log_probabilities
from polyvec.tasks.task import NetworkTask
from polyvec.tasks.write.settings import WriterSettings
from polyvec.text.subwords import learn_byte_pairs, lossless_tokenizer

STEP_TOKENS = 1024  # of the written side, in a step of training
SMOOTHING = 0.1
States = Iterable[tuple[Tensor, Tensor]]  # what `next_states` gives for each of some batches


class Writer(WriterSettings, NetworkTask):
    network: Any
    subwords_: dict[str, Any]

    def _learn_subwords(self, texts: Sequence[str]) -> None:
        size = self.subword_vocabulary or min(16_000, 300 + round(3 * math.sqrt(sum(map(len, texts)))))
        self.subwords_ = learn_byte_pairs(texts, size)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return lossless_tokenizer(self.subwords_)

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [own.ids for own in self._tokenizer.encode_batch_fast(list(texts))]

    @property
    def _shape(self) -> tuple[str, int, int, int, float]:
        layers = self.layers or (3 if self.network == "transformer" else 2)
        return self.network, self._tokenizer.get_vocab_size(), self.width, layers, self.dropout

    def _rate(self, usual: float) -> float:
        """A wide network needs smaller steps."""
        return usual * min(1, 256 / self.width)

    def _validate(self, decoder: Decoder, parts: States) -> tuple[float, float]:
        """The geometric mean of the right tokens' probabilities, and the loss. `parts` are made lazily."""
        with torch.no_grad(), autocast(self.runtime):
            chances = [log_probabilities(states, decoder.words, wanted) for states, wanted in parts]
        mean = float(torch.cat(chances).mean())
        return math.exp(mean), -mean

    def _batch_size(self, lengths: np.ndarray) -> int:
        tokens = STEP_TOKENS * (1 if self.runtime.on_cpu else 4)
        return max(2, min(round(tokens / lengths.mean()), len(lengths) // 4))


def next_states(decoder: Decoder, cache: Cache, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """The decoder's state before each token but the first of each sequence, and those tokens."""
    ids = padded(sequences, decoder.words.weight.device)
    wanted = ids[:, 1:].flatten()
    places = (wanted != PADDING).nonzero()[:, 0]
    return decoder(ids[:, :-1], cache).flatten(0, 1).index_select(0, places), wanted[places]


def mean_loss(decoder: Decoder, parts: States) -> Tensor:
    states, wanted = map(torch.cat, zip(*parts, strict=True))
    return SmoothedLoss.apply(states, decoder.words.weight, wanted, SMOOTHING) / len(wanted)
