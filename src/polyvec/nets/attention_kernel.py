"""Self-attention over packed sequences, for processors with AVX-512 bfloat16 instructions.

Sixteen queries sit in the lanes of a vector and the keys run down the rows, so the softmax needs no
sum across lanes and no mask. A "pair" is two bfloat16 numbers in the bits of one float32, which is
what the dot-product instruction takes. Sums and the softmax are in float32.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit

from polyvec.core.compiled import compiled
from polyvec.core.simd import (
    FLOATS,
    INTEGERS,
    LANES,
    add,
    call_llvm,
    divide,
    exp2,
    lane_operation,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    store,
)

ROWS = 8  # rows of a product computed at once; a head's width must be a multiple of it


class BFloat(ir.Type):
    """LLVM's bfloat, which llvmlite has no class for."""

    def _to_string(self) -> str:
        return "bfloat"


BFLOAT = BFloat()


@lane_operation
def dot_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """total + a.first * b.first + a.second * b.second"""
    halves = ir.VectorType(BFLOAT, 2 * LANES)
    a, b = builder.bitcast(a, halves), builder.bitcast(b, halves)
    return call_llvm(builder, "llvm.x86.avx512bf16.dpbf16ps.512", total, a, b)


@lane_operation
def to_pairs(builder: Any, first: Any, second: Any) -> Any:
    low, high = (builder.add(builder.bitcast(x, INTEGERS), INTEGERS(0x8000)) for x in (first, second))
    pairs = builder.or_(builder.lshr(low, INTEGERS(16)), builder.and_(high, INTEGERS(-0x10000)))
    return builder.bitcast(pairs, FLOATS)


@njit(inline="always")
def product(left: np.ndarray, rows: int, depth: int, right: np.ndarray, out: np.ndarray) -> None:
    """out (rows, lanes) = left @ right (depth, lanes), with `left` laid out (rows / 8, depth, 8)."""
    for row in range(0, rows, ROWS):
        t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = splat(0.0)
        for k in range(depth):
            column, at = load(right, k * LANES), np.uint64(row * depth + k * ROWS)
            t0 = dot_pairs(t0, column, splat(left[at]))
            t1 = dot_pairs(t1, column, splat(left[at + np.uint64(1)]))
            t2 = dot_pairs(t2, column, splat(left[at + np.uint64(2)]))
            t3 = dot_pairs(t3, column, splat(left[at + np.uint64(3)]))
            t4 = dot_pairs(t4, column, splat(left[at + np.uint64(4)]))
            t5 = dot_pairs(t5, column, splat(left[at + np.uint64(5)]))
            t6 = dot_pairs(t6, column, splat(left[at + np.uint64(6)]))
            t7 = dot_pairs(t7, column, splat(left[at + np.uint64(7)]))
        store(out, row * LANES, t0)
        store(out, (row + 1) * LANES, t1)
        store(out, (row + 2) * LANES, t2)
        store(out, (row + 3) * LANES, t3)
        store(out, (row + 4) * LANES, t4)
        store(out, (row + 5) * LANES, t5)
        store(out, (row + 6) * LANES, t6)
        store(out, (row + 7) * LANES, t7)


@njit(inline="always")
def softmax(scores: np.ndarray, length: int, scale: float, weights: np.ndarray) -> Any:
    """Write each query's unnormalised weights, as pairs of keys, and return their sum."""
    if length % 2:
        store(scores, length * LANES, splat(-np.inf))
    top = other_top = splat(-np.inf)
    for key in range(0, length, 2):
        top = maximum(top, load(scores, key * LANES))
        other_top = maximum(other_top, load(scores, (key + 1) * LANES))
    shift = multiply(maximum(top, other_top), splat(-scale))
    total = splat(0.0)
    for key in range(0, length, 2):
        first = exp2(multiply_add(load(scores, key * LANES), splat(scale), shift))
        second = exp2(multiply_add(load(scores, (key + 1) * LANES), splat(scale), shift))
        total = add(total, add(first, second))
        store(weights, key // 2 * LANES, to_pairs(first, second))
    return total


@njit(inline="always")
def scratch(size: int) -> np.ndarray:
    """Zeros that start on a cache line; a vector that straddles two takes twice as long to load."""
    space = np.zeros(size + LANES, np.float32)
    return space[-(np.intp(space.ctypes.data) // 4) % LANES :]


@compiled(error_model="numpy")
def attend_packed(qkv: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (tokens, heads, width / 2) from `qkv` (tokens, 3, heads, width / 2), both of pairs."""
    _, _, heads, pairs = qkv.shape
    width, room = 2 * pairs, lengths.max() + ROWS
    scale = math.log2(math.e) / math.sqrt(width)
    keys, values = scratch(room * pairs), scratch(room * pairs)
    scores, weights = scratch(room * LANES), scratch(room * LANES // 2)
    queries, mixed = scratch(pairs * LANES), scratch(width * LANES)
    qkv_halves, value_halves = qkv.view(np.uint16), values.view(np.uint16)
    start = 0
    for length in lengths:
        key_pairs = (length + 1) // 2
        for head in range(heads):
            for key in range(2 * key_pairs):
                token = np.uint64(start + min(key, length - 1))  # the spare key gets no weight
                at = key // ROWS * ROWS * pairs + key % ROWS
                for pair in range(pairs):
                    keys[np.uint64(at + pair * ROWS)] = qkv[token, 1, head, pair]
                for row in range(0, width, ROWS):
                    at = 2 * (row * key_pairs + key // 2 * ROWS) + key % 2
                    for i in range(ROWS):
                        value_halves[np.uint64(at + 2 * i)] = qkv_halves[token, 2, head, np.uint64(row + i)]
            for first in range(start, start + length, LANES):
                used = min(LANES, start + length - first)
                for lane in range(used):
                    for pair in range(pairs):
                        queries[np.uint64(pair * LANES + lane)] = qkv[np.uint64(first + lane), 0, head, pair]
                product(keys, length, pairs, queries, scores)
                share = divide(splat(1.0), softmax(scores, length, scale, weights))
                product(values, width, key_pairs, weights, mixed)
                for pair in range(pairs):
                    even, odd = load(mixed, 2 * pair * LANES), load(mixed, (2 * pair + 1) * LANES)
                    store(mixed, pair * LANES, to_pairs(multiply(even, share), multiply(odd, share)))
                for lane in range(used):
                    for pair in range(pairs):
                        out[np.uint64(first + lane), head, pair] = mixed[np.uint64(pair * LANES + lane)]
        start += length
