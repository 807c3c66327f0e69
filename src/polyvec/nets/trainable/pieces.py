"""A pretrained Transformer as a reader of words. A word's state is that of its first piece."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

MOST_PIECES = 24  # of one word, such as an address
KERNEL_TOKENS = 256  # for fewer, loading the attention kernel takes longer than it saves


class PieceReader(nn.Module):
    def __init__(self, encoder: nn.Module, dim: int, tokenizer: str, limit: int) -> None:
        """`encoder` maps sequences of at most `limit` token ids to their states, (tokens, dim)."""
        super().__init__()
        self.encoder, self.dim, self._tokenizer = encoder, dim, Tokenizer.from_str(tokenizer)
        self._tokenizer.encode_special_tokens = True  # [SEP] in a text is only text
        framed = self._tokenizer.encode("a")
        first = framed.special_tokens_mask.index(0)
        self._head, self._tail = framed.ids[:first], framed.ids[first + framed.special_tokens_mask.count(0) :]
        self._room = limit - len(self._head) - len(self._tail)
        self._pieces = lru_cache(2**17)(self._split)

    def _split(self, word: str) -> list[int]:
        ids = self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
        return ids[:MOST_PIECES] or self._split("-")  # an invisible word still needs a state

    def length(self, words: Sequence[str]) -> int:
        return sum(len(self._pieces(word)) for word in words)

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        sequences, wanted, at = [], [], 0
        for words in sentences:
            pieces = list(map(self._pieces, words))
            ids, firsts = list(chain.from_iterable(pieces)), iter(accumulate(map(len, pieces), initial=0))
            first = next(firsts)
            for start, answered in windows(len(ids), self._room):
                sequences.append([*self._head, *ids[start : start + self._room], *self._tail])
                while first < answered:
                    wanted.append(at + len(self._head) + first - start)
                    first = next(firsts)
                at += len(sequences[-1])
        states = self.encoder(sequences, at > KERNEL_TOKENS)
        return states.index_select(0, torch.tensor(wanted, device=states.device)).float()


def windows(length: int, room: int) -> Iterator[tuple[int, int]]:
    """Where each window starts, and up to where it answers: an eighth at an inner edge is only context."""
    start, margin = 0, room // 8
    while start + room < length:
        yield start, start + room - margin
        start += room - 2 * margin
    yield start, length
