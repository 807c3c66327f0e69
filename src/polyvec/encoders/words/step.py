"""The learning step that every word and paragraph model shares.

Some input rows predict some output rows. All the inputs share the outputs, which makes the step two
small matrix products (Ji et al., 2016). Rows live in one flat array, and are named by their offset in it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polyvec.core.simd import (
    LANES,
    add,
    divide,
    exp2,
    fold1,
    fold2,
    fold4,
    fold8,
    kernel,
    load,
    maximum,
    minimum,
    multiply,
    multiply_add,
    splat,
    store,
    subtract,
)

GROUP = 6  # outputs held in registers at once: a word and its usual five negatives
MOST_INPUTS = 12  # more would pile too much of one step on the same outputs
LOG2_E = math.log2(math.e)


class Step(NamedTuple):
    """One thread's scratch space. Outputs come in groups of six, each group at the start of 16 lanes."""

    inputs: np.ndarray  # (MOST_INPUTS,) row offsets
    outputs: np.ndarray  # (groups * 16,) row offsets
    signs: np.ndarray  # (groups * 16,) 1 for a right answer, -1 for a wrong one, 0 for an empty place
    biases: np.ndarray  # (groups * 16,)
    errors: np.ndarray  # (groups * MOST_INPUTS * 16,) first the scores, then their gradients
    loss: np.ndarray  # (16,) summed since it was last emptied


@kernel
def learn(
    weights: np.ndarray,
    width: int,
    step: Step,
    inputs: int,
    groups: int,
    rate: float,
    softmax: bool,
    frozen: bool,
) -> None:
    """Move the inputs and, unless they are `frozen`, the outputs down the gradient, in place."""
    for group in range(groups):
        score(weights, width, step, inputs, group)
    if softmax:
        softmax_errors(step, inputs, groups, rate)
    else:
        logistic_errors(step, inputs, groups, rate)
    for group in range(groups):
        descend(weights, width, step, inputs, group, frozen)


@kernel
def six(values: np.ndarray, start: int) -> Any:
    at, one = np.uint64(start), np.uint64(1)  # an unsigned index spares Numba's test for a negative one
    two = one + one
    return (
        values[at],
        values[at + one],
        values[at + two],
        values[at + two + one],
        values[at + two + two],
        values[at + two + two + one],
    )


@kernel
def score(weights: np.ndarray, width: int, step: Step, inputs: int, group: int) -> None:
    a, b, c, d, e, f = six(step.outputs, group * LANES)
    for i in range(inputs):
        row = step.inputs[i]
        sa = sb = sc = sd = se = sf = splat(0.0)
        for at in range(0, width, LANES):
            x = load(weights, row + at)
            sa = multiply_add(x, load(weights, a + at), sa)
            sb = multiply_add(x, load(weights, b + at), sb)
            sc = multiply_add(x, load(weights, c + at), sc)
            sd = multiply_add(x, load(weights, d + at), sd)
            se = multiply_add(x, load(weights, e + at), se)
            sf = multiply_add(x, load(weights, f + at), sf)
        last = fold1(se, sf)
        halves = fold4(fold2(fold1(sa, sb), fold1(sc, sd)), fold2(last, last))
        store(step.errors, (group * MOST_INPUTS + i) * LANES, fold8(halves, halves))


@kernel
def logistic_errors(step: Step, inputs: int, groups: int, rate: float) -> None:
    """Each output is a question of yes or no: negative sampling, NCE and hierarchical softmax."""
    zero, one, loss = splat(0.0), splat(1.0), load(step.loss, 0)
    for group in range(groups):
        sign, bias = load(step.signs, group * LANES), load(step.biases, group * LANES)
        for i in range(inputs):
            at = (group * MOST_INPUTS + i) * LANES
            margin = multiply(sign, add(load(step.errors, at), bias))
            odds = exp2(multiply(minimum(margin, splat(30.0)), splat(LOG2_E)))
            wrong = divide(one, add(one, odds))
            store(step.errors, at, multiply(wrong, multiply(sign, splat(rate))))
            # The loss is max(-margin, 0) - log(1 - p), where p is the lesser of the two probabilities.
            p = minimum(wrong, subtract(one, wrong))
            series = multiply_add(
                multiply_add(multiply_add(p, splat(0.7434), splat(0.0897)), p, splat(0.5469)),
                p,
                splat(0.9973),
            )
            surprise = multiply_add(series, p, maximum(subtract(zero, margin), zero))
            loss = multiply_add(surprise, multiply(sign, sign), loss)
    store(step.loss, 0, loss)


@kernel
def softmax_errors(step: Step, inputs: int, groups: int, rate: float) -> None:
    """The outputs are the whole vocabulary, and one of them is right."""
    for i in range(inputs):
        top, total = -np.inf, 0.0
        for sweep in range(3):  # find the greatest score, sum the exponentials, write the errors
            for group in range(groups):
                for place in range(GROUP):
                    sign, at = step.signs[group * LANES + place], (group * MOST_INPUTS + i) * LANES + place
                    if sign == 0:
                        step.errors[at] = 0
                    elif sweep == 0:
                        top = max(top, step.errors[at])
                    elif sweep == 1:
                        step.loss[0] += (sign > 0) * (top - step.errors[at])
                        step.errors[at] = math.exp(step.errors[at] - top)
                        total += step.errors[at]
                    else:
                        step.errors[at] = rate * ((sign > 0) - step.errors[at] / total)
        step.loss[0] += math.log(total)


@kernel
def descend(weights: np.ndarray, width: int, step: Step, inputs: int, group: int, frozen: bool) -> None:
    a, b, c, d, e, f = six(step.outputs, group * LANES)
    for at in range(0, width, LANES):
        ya, yb, yc = load(weights, a + at), load(weights, b + at), load(weights, c + at)
        yd, ye, yf = load(weights, d + at), load(weights, e + at), load(weights, f + at)
        da = db = dc = dd = de = df = splat(0.0)
        for i in range(inputs):
            ga, gb, gc, gd, ge, gf = six(step.errors, (group * MOST_INPUTS + i) * LANES)
            x = load(weights, step.inputs[i] + at)
            da, db, dc = (
                multiply_add(splat(ga), x, da),
                multiply_add(splat(gb), x, db),
                multiply_add(splat(gc), x, dc),
            )
            dd, de, df = (
                multiply_add(splat(gd), x, dd),
                multiply_add(splat(ge), x, de),
                multiply_add(splat(gf), x, df),
            )
            x = multiply_add(splat(ga), ya, multiply_add(splat(gb), yb, multiply_add(splat(gc), yc, x)))
            x = multiply_add(splat(gd), yd, multiply_add(splat(ge), ye, multiply_add(splat(gf), yf, x)))
            store(weights, step.inputs[i] + at, x)
        if not frozen:  # loaded again, since the same word can be drawn twice
            store(weights, a + at, add(load(weights, a + at), da))
            store(weights, b + at, add(load(weights, b + at), db))
            store(weights, c + at, add(load(weights, c + at), dc))
            store(weights, d + at, add(load(weights, d + at), dd))
            store(weights, e + at, add(load(weights, e + at), de))
            store(weights, f + at, add(load(weights, f + at), df))


@kernel
def gather(
    weights: np.ndarray, width: int, rows: np.ndarray, first: int, last: int, working: int, sizes: Any
) -> None:
    """Put the mean of some rows in a working row, and in the row after it, to remember where it started.

    The rows count by their `sizes`, or alike if that is None.
    """
    whole = np.float32(last - first)
    if sizes is not None:
        whole = np.float32(0)
        for number in range(first, last):
            whole += sizes[np.uint64(number)]
    share = splat(1 / whole)
    for at in range(0, width, LANES):
        total = splat(0.0)
        for number in range(first, last):
            size = splat(1.0) if sizes is None else splat(sizes[np.uint64(number)])
            total = multiply_add(load(weights, rows[np.uint64(number)] + at), size, total)
        store(weights, working + at, multiply(total, share))
        store(weights, working + width + at, multiply(total, share))


@kernel
def scatter(
    weights: np.ndarray, width: int, rows: np.ndarray, first: int, last: int, working: int, share: float
) -> None:
    """Move each of the rows that were gathered by a share of how far the working row has moved."""
    for at in range(0, width, LANES):
        moved = subtract(load(weights, working + at), load(weights, working + width + at))
        for number in range(first, last):
            place = rows[np.uint64(number)] + at
            store(weights, place, multiply_add(moved, splat(share), load(weights, place)))
