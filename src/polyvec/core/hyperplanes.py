"""Close pairs among many vectors, in time that grows little faster than their number.

A vector's signature says on which side of some random planes it lies, so two signatures differ in a share
of their bits that is near the angle over pi. Each round sorts the rows by other bits, and compares each row
with the next few (Charikar, 2002). The rounds end when a pair at the threshold is unlikely to be left.
"""

import math
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from polyvec.core import neighbours
from polyvec.core.arrays import Matrix
from polyvec.core.compiled import compiled

WORDS, KEY_BYTES = 8, 6  # of 64 bits in a signature; and the most that one round sorts by
BITS = 64 * WORDS
WINDOW = 64  # rows
MISSED, MOST_ROUNDS = 0.005, 300  # the chance to aim at for a pair at the very threshold
MARGIN = 3.5  # standard deviations of the number of differing bits
SPARE_LINKS = 8  # for each row, beyond those that connect its group, since a caller may reject some
ROWS_AT_ONCE, SAMPLE = 8192, 4096


def likely_pairs(vectors: Matrix, least: float, among: np.ndarray) -> np.ndarray:
    """(pairs, 2), in rising order. Each does reach the cosine `least`."""
    random = np.random.default_rng(0)
    signatures = signatures_of(vectors, among, random)
    among = among[signatures[among].any(1)]  # zero vectors, which are close to nothing
    if len(among) < 2:
        return np.zeros((0, 2), int)
    differs = math.acos(min(least, 1 - 1e-6)) / math.pi
    most_bits = int(BITS * differs + MARGIN * math.sqrt(BITS * differs * (1 - differs))) + 1

    row_bits = len(vectors).bit_length()
    parents, bridges = np.arange(len(vectors), dtype=np.int32), np.full((len(vectors), 2), -1, np.int32)
    links = np.full((len(vectors), SPARE_LINKS), -1, np.int32)
    lined_up, missed = np.zeros((WORDS, len(among) + WINDOW), np.uint64), 1.0
    for _ in range(MOST_ROUNDS):
        keys = keys_of(signatures.view(np.uint8), among, random.permutation(8 * WORDS), row_bits)
        keys.sort()
        order = (keys & np.uint64(2**row_bits - 1)).view(np.int64)
        line_up(signatures, order, lined_up)
        crowds = crowds_of(order, links, parents)
        link_window(vectors, np.float32(least), lined_up, most_bits, order, crowds, links, parents, bridges)
        if (missed := missed * (1 - chance_of_meeting(keys, crowds, differs))) <= MISSED:
            break
    rows, slots = np.nonzero(links >= 0)
    pairs = np.concatenate([np.stack([rows, links[rows, slots]], 1), bridges[bridges[:, 0] >= 0]])
    return pairs[pairs[:, 0].argsort(kind="stable")]


def signatures_of(vectors: Matrix, among: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, WORDS), and zero for the rows that are not `among`."""
    planes = random.standard_normal((vectors.shape[1], BITS), np.float32)
    signatures = np.zeros((len(vectors), WORDS), np.uint64)
    for first in range(0, len(among), ROWS_AT_ONCE):
        rows = among[first : first + ROWS_AT_ONCE]
        signatures[rows] = np.packbits(vectors[rows] @ planes > 0, axis=1).view(np.uint64)
    return signatures


def chance_of_meeting(keys: np.ndarray, crowds: np.ndarray, differs: float) -> float:
    """That a row's copy shares more leading bits with it than the ends of its window do, and so is inside."""
    places = np.arange(WINDOW, len(keys) - WINDOW, 1 + len(keys) // SAMPLE)
    places = places[crowds[places - WINDOW] != crowds[places + WINDOW]]
    if not len(places):
        return 0.5
    unlike = np.minimum(keys[places] ^ keys[places - WINDOW], keys[places] ^ keys[places + WINDOW])
    shared = 64 - np.frexp(unlike.astype(float))[1]
    return float(((1 - differs) ** (shared + 1)).mean())


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, given: builder.ctpop(given[0])


@compiled()
def keys_of(signatures: np.ndarray, among: np.ndarray, chosen: np.ndarray, row_bits: int) -> np.ndarray:
    """Some bytes of each signature, and under them its row: sorting is much faster than finding an order."""
    keys = np.empty(len(among), np.uint64)
    for place, row in enumerate(among):
        key = np.uint64(0)
        for byte in range(KEY_BYTES):
            key |= np.uint64(signatures[row, chosen[byte]]) << np.uint64(56 - 8 * byte)
        keys[place] = key >> np.uint64(row_bits) << np.uint64(row_bits) | np.uint64(row)
    return keys


@compiled()
def line_up(signatures: np.ndarray, order: np.ndarray, lined_up: np.ndarray) -> None:
    """Fills `lined_up` word by word, so that one instruction compares several rows."""
    for place, row in enumerate(order):
        for word in range(WORDS):
            lined_up[word, place] = signatures[row, word]


@njit(inline="always")
def bits_apart(lined_up: np.ndarray, place: int, step: int) -> int:
    bits = 0
    for word in range(WORDS):
        bits += count_ones(lined_up[word, np.uint64(place)] ^ lined_up[word, np.uint64(place + step)])
    return bits


root_of = njit(inline="always")(neighbours.root_of)


@compiled()
def crowds_of(order: np.ndarray, links: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Equal for rows of one group whose links are full, which need not be compared again."""
    crowds = -1 - np.arange(len(order) + WINDOW).astype(np.int32)
    for place, row in enumerate(order):
        if links[row, SPARE_LINKS - 1] >= 0:
            crowds[place] = root_of(parents, row)
    return crowds


@compiled(fastmath=True)
def link_window(
    vectors: Matrix,
    least: np.float32,
    lined_up: np.ndarray,
    most_bits: int,
    order: np.ndarray,
    crowds: np.ndarray,
    links: np.ndarray,
    parents: np.ndarray,
    bridges: np.ndarray,
) -> None:
    """Adds close pairs to the later row's `links` or, if those are full, to `bridges` between groups.

    `parents` is the forest of the groups so far.
    """
    for place in range(len(order)):
        suspects = 0
        for step in range(WINDOW):
            is_outside = crowds[np.uint64(place + step + 1)] != crowds[place]
            suspects += is_outside & (bits_apart(lined_up, place, step + 1) <= most_bits)
        for step in range(1, min(WINDOW + 1, len(order) - place) if suspects else 0):
            if bits_apart(lined_up, place, step) > most_bits:
                continue
            one, other = max(order[place], order[place + step]), min(order[place], order[place + step])
            root, other_root = root_of(parents, one), root_of(parents, other)
            slot = SPARE_LINKS if links[one, SPARE_LINKS - 1] >= 0 else 0
            while slot < SPARE_LINKS and links[one, slot] >= 0 and links[one, slot] != other:
                slot += 1
            if root == other_root and (slot == SPARE_LINKS or links[one, slot] == other):
                continue
            cosine = np.float32(0)
            for dimension in range(vectors.shape[1]):
                cosine += vectors[one, dimension] * vectors[other, dimension]
            if cosine < least:
                continue
            if slot < SPARE_LINKS:
                links[one, slot] = other
            else:
                bridges[max(root, other_root), 0], bridges[max(root, other_root), 1] = one, other
            parents[max(root, other_root)] = min(root, other_root)
