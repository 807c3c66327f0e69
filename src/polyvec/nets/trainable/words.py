"""Networks that give each word a state, (words, dim), and the layers that tag and parse by those."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from polyvec.nets.trainable.dropout import Dropout
from polyvec.nets.trainable.text import UNKNOWN, BothWays, with_neighbours

HEAD, TAIL = 5, 7  # the letters kept from each end of a long word
LETTER_DIM, WORD_DIM, SPELLING_DIM = 32, 128, 128
RARITY = 0.5  # a word seen n times is hidden with probability RARITY / (RARITY + n) (Iyyer et al., 2015)
WINDOW = 2  # words on each side
HIDDEN = 128
STACK_SLOTS = 3
SLOTS = STACK_SLOTS + 1  # a parser looks at the top of its stack and at the next word
MOVES = 4


class Spelling(nn.Module):
    """A convolution over a word's letters, with their case apart (dos Santos and Zadrozny, 2014)."""

    def __init__(self, letters: str) -> None:
        super().__init__()
        self._places = {letter: place for place, letter in enumerate(letters, 3)} | {"\0": 0, "\n": 2}
        self.letters, self.kinds = nn.Embedding(len(letters) + 3, LETTER_DIM), nn.Embedding(4, LETTER_DIM)
        self.filters = nn.Linear(4 * LETTER_DIM, SPELLING_DIM)

    def forward(self, words: Sequence[str]) -> Tensor:  # to (words, SPELLING_DIM)
        marked = [f"\n{own if len(own) <= HEAD + TAIL else own[:HEAD] + own[-TAIL:]}\n" for own in words]
        codes, places = np.unique(
            np.array(marked, f"U{HEAD + TAIL + 3}").view(np.uint32), return_inverse=True
        )
        letters, device = list(map(chr, codes.tolist())), self.kinds.weight.device
        ids = [self._places.get(own.lower(), UNKNOWN) for own in letters]
        kinds = [1 if own.isupper() else 2 if own.isalpha() else 3 * own.isdigit() for own in letters]
        table = self.letters(torch.tensor(ids, device=device)) + self.kinds(
            torch.tensor(kinds, device=device)
        )
        runs = torch.from_numpy(places).view(len(words), -1).unfold(1, 4, 1).to(device)  # (words, places, 4)
        grams = table.index_select(0, runs.flatten()).view(*runs.shape[:2], -1)
        return self.filters(grams).amax(1)


class Reader(nn.Module):
    """Vectors of words and their spelling, put in context by a window (Collobert et al., 2011) or by
    bidirectional LSTMs (Lample et al., 2016).
    """

    def __init__(
        self, kind: str, counts: Mapping[str, int], letters: str, dim: int, layers: int, dropout: float
    ):
        super().__init__()
        self.dim, self._places = 2 * dim, {word: place for place, word in enumerate(counts, UNKNOWN + 1)}
        self._hidden = torch.tensor([0, 0, *(RARITY / (RARITY + count) for count in counts.values())])
        self.words, self.spelling = nn.Embedding(len(counts) + 2, WORD_DIM), Spelling(letters)
        nn.init.normal_(self.words.weight, std=0.1)
        self.drop, widths = Dropout(dropout), [WORD_DIM + SPELLING_DIM, *[self.dim] * (layers - 1)]
        self.norm = nn.LayerNorm(SPELLING_DIM)
        self.layers = nn.ModuleList(
            BothWays(nn.LSTM, width, dim, 1) if kind == "lstm" else Window(width, self.dim)
            for width in widths
        )

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        distinct: dict[str, int] = {}
        which = torch.tensor([distinct.setdefault(word, len(distinct)) for word in chain(*sentences)])
        ids = torch.tensor([self._places.get(word.lower(), UNKNOWN) for word in distinct])[which]
        if self.training:
            ids = ids.masked_fill(torch.rand(len(ids)) < self._hidden[ids] + 0.05, UNKNOWN)
        device, lengths = self.words.weight.device, torch.tensor(list(map(len, sentences)))
        spelled = self.norm(self.spelling(list(distinct)).float()).index_select(0, which.to(device))
        x = self.drop(torch.cat([3 * self.words(ids.to(device)), spelled], 1))
        mask = (torch.arange(int(lengths.max())) < lengths[:, None]).to(device)
        x = x.index_select(0, mask.flatten().cumsum(0) - 1).view(*mask.shape, -1)  # padding repeats a word
        for layer in self.layers:
            x = self.drop(layer(x.to(next(layer.parameters()).dtype), mask))
        return x.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0])


class Window(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.layer = nn.Linear((2 * WINDOW + 1) * before, after)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # (batch, time, before) to (batch, time, after)
        return relu(self.layer(with_neighbours(x, mask, WINDOW)))


class Arcs(nn.Module):
    """Scores a parser's moves from the words in its slots (Kiperwasser and Goldberg, 2016), and names arcs.

    A word's share of the hidden layer is found once for each slot, so that a move costs only a few sums.
    """

    def __init__(self, dim: int, relations: int, dropout: float) -> None:
        super().__init__()
        self.slots, self.ends = nn.Linear(dim, SLOTS * HIDDEN), nn.Linear(dim, 2 * HIDDEN)
        self.absent = nn.Parameter(torch.zeros(1, SLOTS + 2, HIDDEN))  # an empty slot, or the root
        self.moves, self.relations = nn.Linear(HIDDEN, MOVES), nn.Linear(HIDDEN, relations)
        self.drop = Dropout(dropout / 2)

    def shares(self, states: Tensor) -> Tensor:  # to (words + 1, SLOTS, HIDDEN); the last row is no word's
        return torch.cat([self.slots(states).view(-1, SLOTS, HIDDEN), self.absent[:, :SLOTS]])

    def score_moves(self, shares: Tensor, slots: Tensor) -> Tensor:  # (steps, SLOTS) to (steps, MOVES)
        rows = slots * SLOTS + torch.arange(SLOTS, device=slots.device)
        hidden = shares.flatten(0, 1).index_select(0, rows.flatten()).view(-1, SLOTS, HIDDEN).sum(1)
        return self.moves(self.drop(relu(hidden)))

    def score_relations(self, states: Tensor, heads: Tensor) -> Tensor:  # to (words, relations)
        ends = torch.cat([self.ends(states).view(-1, 2, HIDDEN), self.absent[:, SLOTS:]])
        return self.relations(self.drop(relu(ends[:-1, 0] + ends[:, 1].index_select(0, heads))))


class WordNetwork(nn.Module):
    def __init__(self, reader: Any, sizes: Mapping[str, int], dropout: float) -> None:
        """`sizes` says how many tags there are of each kind. With "deprel" among them, it parses."""
        super().__init__()
        self.reader = reader
        self.tags = nn.ModuleDict(
            {kind: nn.Linear(reader.dim, size) for kind, size in sizes.items() if kind != "deprel"}
        )
        self.arcs = Arcs(reader.dim, sizes["deprel"], dropout) if "deprel" in sizes else None
