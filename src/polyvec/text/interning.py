"""A hash table that numbers the distinct stretches between spaces, reading eight bytes at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import njit, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from polyvec.core.arrays import with_room
from polyvec.core.compiled import compiled
from polyvec.core.simd import eight_bytes
from polyvec.text.numbering import Stretches

FIRST_SLOTS = 2**15
MOST_SLOTS = 2**23  # then it starts afresh, so that text without spaces cannot fill the memory
ONES = np.uint64(0x0101010101010101)


@njit
def chunk_at(text: np.ndarray, at: Any) -> tuple[Any, Any]:
    """Up to eight bytes of a stretch, and how many. If it ends among them, a space and zeros follow."""
    chunk = eight_bytes(text, at)
    spaces, feeds = chunk ^ ONES * uint64(32), chunk ^ ONES * uint64(10)
    breaks = ((spaces - ONES) & ~spaces | (feeds - ONES) & ~feeds) & ONES * uint64(128)
    first = (breaks & -breaks) >> uint64(7)  # the lowest bit of the first break's byte, or 0
    return chunk & first - uint64(1) | first * uint64(32), uint64(trailing_zeros(breaks)) >> uint64(3)


@compiled()
def number_stretches(
    text: np.ndarray,
    start: int,
    slots: np.ndarray,
    chunks: np.ndarray,
    starts: np.ndarray,
    known: int,
    out: np.ndarray,
) -> tuple[Any, int, Any]:
    """Write each stretch's number, and 0 for a line feed, until the text ends or the table is half full.

    `text` ends with a break and eight spare bytes. New stretches go in `slots`, `starts` and `chunks`.
    Returns how far it read, how many stretches it knows and how many numbers it wrote.
    """
    one, eight, mask = uint64(1), uint64(8), uint64(len(slots) - 1)
    at, end, written = uint64(start), uint64(len(text) - 8), uint64(0)
    free = uint64(starts[known])
    while at < end and 2 * known < len(slots):
        if text[at] != 32 and text[at] != 10:
            size, code, length = uint64(0), uint64(0), eight
            while length == eight:  # copied to where it will stay if it is new
                chunk, length = chunk_at(text, at)
                chunks[free + size] = chunk
                code = (code + chunk) * uint64(0x9E3779B97F4A7C15)
                code ^= code >> uint64(32)
                size, at = size + one, at + length
            slot = (code * uint64(0x9E3779B97F4A7C15) >> uint64(40)) & mask
            while slots[slot]:
                first, same = uint64(starts[uint64(slots[slot])]), uint64(0)
                while same < size and chunks[first + same] == chunks[free + same]:
                    same += one
                if same == size:
                    break
                slot = (slot + one) & mask
            if not slots[slot]:
                slots[slot], known, free = known, known + 1, free + size
                starts[known] = free
            out[written] = slots[slot]
            written += one
        out[written] = 0
        written += uint64(text[at] == 10)
        at += one
    return np.int64(at), known, np.int64(written)


@compiled()
def spell(chunks: np.ndarray) -> np.ndarray:
    """The stretches in some chunks, each followed by a space."""
    text, out, written = chunks.view(np.uint8), np.empty(8 * len(chunks) + 1, np.uint8), 0
    for start in range(0, len(text), 8):
        for at in range(start, start + 8):
            out[written] = text[at]
            written += 1
            if text[at] == 32:
                break
    return out[:written]


class Table:
    def __init__(self) -> None:
        self._chunks = np.empty(0, np.uint64)
        self._start_afresh(FIRST_SLOTS)

    def _start_afresh(self, slots: int) -> None:
        self._slots, self._starts = np.zeros(slots, np.int32), np.zeros(slots // 2 + 1, np.int64)
        self._known = 1

    def _number(self, text: np.ndarray, at: int) -> tuple[int, np.ndarray]:
        self._chunks = with_room(self._chunks, self._starts[self._known] + (len(text) - at) // 2)
        out = np.empty(len(text) - at, np.int32)
        at, self._known, written = number_stretches(
            text, at, self._slots, self._chunks, self._starts, self._known, out
        )
        return at, out[:written]

    def _spelled_from(self, first: int) -> bytes:
        return spell(self._chunks[self._starts[first] : self._starts[self._known]]).tobytes()

    def number(self, block: bytes) -> Iterator[Stretches]:
        text, at = np.frombuffer(block + bytes(8), np.uint8), 0
        while at < len(block):
            if 2 * self._known >= len(self._slots):
                kept = self._spelled_from(1) if len(self._slots) < MOST_SLOTS else b""
                self._start_afresh(min(MOST_SLOTS, 4 * len(self._slots)))
                self._number(np.frombuffer(kept + bytes(8), np.uint8), 0)  # they get the same numbers
            first = self._known
            at, numbers = self._number(text, at)
            yield Stretches(numbers, first, self._spelled_from(first))


@compiled()
def expand(numbers: np.ndarray, starts: np.ndarray, ids: np.ndarray) -> np.ndarray:
    total = 0
    for number in numbers:
        total += starts[uint64(number + 1)] - starts[uint64(number)]
    out, written = np.empty(total, np.int32), 0
    for number in numbers:
        for place in range(starts[uint64(number)], starts[uint64(number + 1)]):
            out[uint64(written)] = ids[uint64(place)]
            written += 1
    return out
