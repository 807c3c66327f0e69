"""Numbering pairs of ids, from which n-grams and phrases are built."""

import numpy as np

from polyvec.core.arrays import with_room
from polyvec.core.compiled import compiled


class Pairs:
    """Gives each distinct pair the next number from `first`, so that a pair can be part of another."""

    def __init__(self, first: int = 0) -> None:
        self.first = first
        self._size = 0
        self._keys = np.empty(0, np.int64)
        self._slots = np.full(2, -1, np.int32)

    def __len__(self) -> int:
        return self._size

    @property
    def parts(self) -> tuple[np.ndarray, np.ndarray]:
        keys = self._keys[: self._size]
        return (keys >> 32).astype(np.int32), keys.astype(np.int32)

    def number(self, left: np.ndarray, right: np.ndarray, *, learn: bool) -> np.ndarray:
        """-1 where a part is negative or, unless it may `learn`, where the pair is new."""
        most = self._size + len(left)
        if learn:
            self._keys = with_room(self._keys, most)
            if 2 * most > len(self._slots):
                self._slots = np.full(1 << (2 * most).bit_length(), -1, np.int32)
                number_pairs(*self.parts, self._slots, self._keys, 0, self.first, True)
        left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        numbers, self._size = number_pairs(
            left, right, self._slots, self._keys, self._size, self.first, learn
        )
        return numbers


@compiled()
def number_pairs(
    left: np.ndarray,
    right: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    size: int,
    first: int,
    learn: bool,
) -> tuple[np.ndarray, int]:
    """`slots` is a hash table of places in `keys`; new pairs go in both. Returns numbers and the new size."""
    numbers = np.full(len(left), -1, np.int32)
    mask = np.uint64(len(slots) - 1)
    for at in range(len(left)):
        if left[at] < 0 or right[at] < 0:
            continue
        key = np.int64(left[at]) << 32 | right[at]
        code = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
        slot = (code ^ code >> np.uint64(32)) & mask
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0 and learn:
            slots[slot], keys[size] = size, key
            size += 1
        if slots[slot] >= 0:
            numbers[at] = first + slots[slot]
    return numbers, size
