"""From UTF-8 text to token ids at the speed of a hash table.

A kernel numbers the distinct stretches between white space. Only those it has not met go through the
tokeniser, which can therefore be plain Python.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numba import njit

from polyvec.core.arrays import with_room

END = -1  # of a line, document or basket
FIRST_SLOTS = 2**20
MOST_SLOTS = 2**23  # then it starts afresh, so that text without spaces cannot fill the memory


@njit
def is_space(byte: int) -> bool:
    return byte <= 32 and (byte == 32 or (byte >= 9 and byte <= 13))


@njit(cache=True, nogil=True)
def number_stretches(
    text: np.ndarray,
    at: int,
    slots: np.ndarray,
    spelling: np.ndarray,
    starts: np.ndarray,
    known: int,
    out: np.ndarray,
) -> tuple[int, int, int]:
    """Write each stretch's number, and END for a line break, until the text ends or the table is half full.

    `text` ends with white space. New stretches go in `slots` and `starts`, and with a space in `spelling`.
    Returns how far it read, how many stretches it knows and how many numbers it wrote.
    """
    written, mask = 0, np.uint64(len(slots) - 1)
    while at < len(text) and 2 * known < len(slots):
        start, code = at, np.uint64(0)
        while not is_space(text[np.uint64(at)]):
            code = (code + np.uint64(text[np.uint64(at)])) * np.uint64(0x9E3779B97F4A7C15)
            at += 1
        if at > start:
            slot = (code >> np.uint64(36)) & mask
            while True:
                number = slots[slot]
                if number < 0:
                    break
                first = starts[number]
                same = starts[number + 1] - first - 1 == at - start
                for offset in range((at - start) * same):
                    same &= spelling[np.uint64(first + offset)] == text[np.uint64(start + offset)]
                if same:
                    break
                slot = (slot + np.uint64(1)) & mask
            if number < 0:
                number = known
                slots[slot] = known
                for offset in range(at - start):
                    spelling[starts[known] + offset] = text[start + offset]
                starts[known + 1] = starts[known] + at - start + 1
                spelling[starts[known + 1] - 1] = 32
                known += 1
            out[written] = number
            written += 1
        if text[at] == 10 or text[at] == 13:
            out[written] = END
            written += 1
        at += 1
    return at, known, written


class Interner:
    def __init__(self, tokenize: Callable[[str], list[str]], token_id: Callable[[str], int]) -> None:
        self._tokenize, self._token_id = tokenize, token_id
        self._start_afresh(FIRST_SLOTS)

    def _start_afresh(self, slots: int) -> None:
        self._slots = np.full(slots, -1, np.int32)
        self._spelling = np.empty(0, np.uint8)
        self._starts = np.zeros(slots // 2 + 1, np.int64)
        self._known = 0
        # The ids of stretch n are `_ids[_id_starts[n + 1] : _id_starts[n + 2]]`, so END stands for itself.
        self._ids, self._id_starts = np.array([END], np.int32), np.array([0, 1])

    def stretches(self, block: bytes) -> Iterator[np.ndarray]:
        """Number the stretches of a block that ends with white space. Expand each part before the next."""
        text, at = np.frombuffer(block, np.uint8), 0
        while at < len(text):
            if 2 * self._known >= len(self._slots):
                self._start_afresh(min(MOST_SLOTS, 8 * len(self._slots)))
            before, used = self._known, self._starts[self._known]
            self._spelling = with_room(self._spelling, used + len(text))
            out = np.empty(len(text) - at, np.int32)
            at, self._known, written = number_stretches(
                text, at, self._slots, self._spelling, self._starts, before, out
            )
            self._learn(self._spelling[used : self._starts[self._known]].tobytes().decode().split(" ")[:-1])
            yield out[:written]

    def _learn(self, stretches: list[str]) -> None:
        sizes, ids = [], []
        for tokens in map(self._tokenize, stretches):
            sizes.append(len(tokens))
            ids += tokens
        first = self._known + 2 - len(stretches)
        used = self._id_starts[first - 1]
        self._id_starts = with_room(self._id_starts, first + len(sizes))
        self._id_starts[first : first + len(sizes)] = used + np.cumsum(sizes, dtype=np.int64)
        self._ids = with_room(self._ids, used + len(ids))
        self._ids[used : used + len(ids)] = np.fromiter(map(self._token_id, ids), np.int32, len(ids))

    def expand(self, numbers: np.ndarray) -> np.ndarray:
        return expand(numbers, self._id_starts, self._ids)


@njit(cache=True, nogil=True)
def expand(numbers: np.ndarray, starts: np.ndarray, ids: np.ndarray) -> np.ndarray:
    total = 0
    for number in numbers:
        total += starts[number + 2] - starts[number + 1]
    out, written = np.empty(total, np.int32), 0
    for number in numbers:
        for place in range(starts[number + 1], starts[number + 2]):
            out[written] = ids[place]
            written += 1
    return out
