"""Negative sampling on a GPU.

A tile is 16 neighbouring words and 16 shared negatives (the outputs) against the words around them
(the inputs), so the step is three matrix products under a banded mask. Each negative stands for
`negatives / 16` of a draw for every prediction in the tile.
"""

import triton
import triton.language as tl

CENTRES = tl.constexpr(16)


@triton.jit(do_not_specialize=["length", "tiles_each"])  # they vary with subsampling
def train_tiles(
    inputs: tl.tensor,  # (words, WIDTH)
    outputs: tl.tensor,  # (words, WIDTH)
    words: tl.tensor,  # (length,) those that survived subsampling
    lines: tl.tensor,  # (length,) the number of each one's line
    reaches: tl.tensor,  # (length,)
    draws: tl.tensor,  # (tiles * 16,)
    totals: tl.tensor,  # (programs, 2): loss and predictions
    length: int,
    tiles_each: int,
    first_rate: float,
    last_rate: float,
    negatives: float,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    AROUND: tl.constexpr,
    CBOW: tl.constexpr,
) -> None:
    program = tl.program_id(0)
    slot, around = tl.arange(0, 2 * CENTRES), tl.arange(0, AROUND)
    is_centre = slot < CENTRES
    loss, predictions = 0.0, 0.0
    for turn in range(tiles_each):
        start = (program * tiles_each + turn) * CENTRES
        rate = first_rate + (last_rate - first_rate) * turn / tiles_each
        centre, place = start + slot % CENTRES, start - (AROUND - CENTRES) // 2 + around
        is_word, is_near = is_centre & (centre < length), (place >= 0) & (place < length)
        target = tl.where(
            is_centre, tl.load(words + centre, is_word, 0), tl.load(draws + centre, ~is_centre, 0)
        )
        source = tl.load(words + place, is_near, 0)
        distance = tl.abs(place[:, None] - centre[None, :])
        same_line = (
            tl.load(lines + place, is_near, -1)[:, None] == tl.load(lines + centre, is_word, -2)[None, :]
        )
        reach = tl.load(reaches + centre, is_word, 0)
        band = (same_line & (distance > 0) & (distance <= reach[None, :])).to(tl.float32)  # (AROUND, 32)

        if CBOW:  # rows are the centres' hidden vectors, and the last 16 are empty
            neighbours = tl.sum(band, 0)
            mean = tl.trans(band) / tl.maximum(neighbours, 1.0)[:, None]  # (32, AROUND)
            wanted = ((slot[:, None] == slot[None, :]) & (neighbours > 0)[:, None]).to(tl.float32)
        else:
            wanted = band
        source_rows = inputs + source.to(tl.int64)[:, None] * WIDTH + tl.arange(0, BLOCK)[None, :]
        target_rows = outputs + target.to(tl.int64)[:, None] * WIDTH + tl.arange(0, BLOCK)[None, :]

        scores = tl.zeros_like(wanted)
        for at in range(0, WIDTH, BLOCK):
            x = tl.load(source_rows + at, cache_modifier=".cg")  # past the core's own, stale, cache
            if CBOW:
                x = tl.dot(mean, x)
            scores += tl.dot(x, tl.trans(tl.load(target_rows + at, cache_modifier=".cg")))

        # As on the CPU, a word is not noise for its own prediction.
        allowed = ((target[:, None] != target[None, :]) & ~is_centre[None, :]).to(tl.float32)
        unwanted = tl.dot(wanted, allowed) * (negatives / CENTRES)
        chance = tl.sigmoid(scores)
        errors = rate * (wanted * (1 - chance) - unwanted * chance)
        softplus = tl.maximum(scores, 0.0) + tl.log(1 + tl.exp(-tl.abs(scores)))
        loss += tl.sum(wanted * (softplus - scores) + unwanted * softplus)
        predictions += tl.sum(wanted)

        in_use = tl.sum(band, 1)[:, None] > 0
        for at in range(0, WIDTH, BLOCK):
            x = tl.load(source_rows + at, cache_modifier=".cg")
            moved = tl.dot(errors, tl.load(target_rows + at, cache_modifier=".cg"))
            if CBOW:
                x, moved = tl.dot(mean, x), tl.dot(band, moved)
            tl.atomic_add(source_rows + at, moved, in_use, sem="relaxed")
            tl.atomic_add(target_rows + at, tl.dot(tl.trans(errors), x), sem="relaxed")
    tl.store(totals + 2 * program, loss)
    tl.store(totals + 2 * program + 1, predictions)
