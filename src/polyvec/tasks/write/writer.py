"""What translators and language models share: subwords, the network's shape, and the next token's loss."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from torch import Tensor

from polyvec.nets.padding import padded
from polyvec.nets.trainable.decoder import Cache, Decoder
from polyvec.nets.trainable.text import PADDING
from polyvec.tasks.task import NetworkTask
from polyvec.tasks.write.settings import WriterSettings
from polyvec.text.subwords import learn_byte_pairs, lossless_tokenizer

STEP_TOKENS = 1024  # of the written side, in a step of training
MOST_CELLS = 8192  # in one padded rectangle, so that one long example does not multiply a step's memory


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

    def _batch_size(self, lengths: np.ndarray) -> int:
        tokens = STEP_TOKENS * (1 if self.runtime.on_cpu else 4)
        return max(2, min(round(tokens / lengths.mean()), len(lengths) // 4))


def next_states(decoder: Decoder, cache: Cache, sequences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """The decoder's state before each token but the first of each sequence, and those tokens."""
    ids = padded(sequences, decoder.words.weight.device)
    wanted = ids[:, 1:].flatten()
    places = (wanted != PADDING).nonzero()[:, 0]
    return decoder(ids[:, :-1], cache).flatten(0, 1).index_select(0, places), wanted[places]
