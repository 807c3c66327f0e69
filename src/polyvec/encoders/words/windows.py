"""Sliding over the corpus, and choosing which rows predict which word.

skip-gram  each neighbour predicts the word (Mikolov et al., 2013)
CBOW       the neighbours' mean predicts it
PV-DM      the mean of the neighbours and the document predicts it (Le and Mikolov, 2014)
PV-DBOW    the document alone predicts it

With subwords (Bojanowski et al., 2017), a neighbour is the mean of its n-grams. That mean is gathered
once, when the word enters the window, and the n-grams learn when it leaves.
"""

from typing import Any, NamedTuple

import numpy as np

from polyvec.core.compiled import compiled
from polyvec.core.simd import LANES, add, load, prefetch, store, subtract
from polyvec.encoders.words.step import GROUP, MOST_INPUTS, Step, gather, kernel, learn, scatter
from polyvec.text.numbering import END

NEGATIVE, NCE, HIERARCHICAL, SOFTMAX = range(4)
DRAWS = 32  # steps whose negatives are drawn at once, so that their rows can be fetched ahead; a power of two

# A stretch of the corpus. Chance depends only on `seed` and on the distance from `origin`.
SPAN_TYPE = np.dtype(
    [("start", "i8"), ("end", "i8"), ("origin", "i8"), ("document", "i8"), ("seed", "u8"), ("rate", "f8")]
)


class Rules(NamedTuple):
    width: int  # of a row, padded
    window: int  # 0 for PV-DBOW
    shrink: bool  # each word's reach is drawn from 1 to `window`
    each_neighbour: bool
    subwords: bool
    paragraphs: bool
    loss: int
    negatives: int
    draws_twice: int  # 1 if two steps in a row share their negatives, else 0
    frozen: bool  # only documents learn
    outputs: int  # the offset of the first output row


class Lexicon(NamedTuple):
    """What the kernel knows about the words. A `*_starts` array marks each word's part of the next one."""

    words: np.ndarray  # for each of the corpus's ids, its word or -1
    keep: np.ndarray  # the chance of surviving subsampling, out of 2 ** 32
    piece_starts: np.ndarray
    pieces: np.ndarray  # offsets of the word's own row and its n-grams' rows
    path_starts: np.ndarray
    paths: np.ndarray  # 2 * node + branch, down the Huffman tree
    noise: np.ndarray  # (words, 2): Walker's alias table, as a threshold out of 2 ** 32 and the other word
    biases: np.ndarray  # for NCE


class Workspace(NamedTuple):
    """One thread's own. The first five are offsets of its rows in the weights; working rows come in pairs."""

    spare: int
    hidden: int
    document: int
    ring: int
    copies: int
    shared: np.ndarray  # offsets of the busiest output rows, which the thread works on copies of
    settling: np.ndarray  # how far each of them settles in a span, for each unit of the learning rate
    rivals: int  # the other threads
    words: np.ndarray  # the span's surviving words
    rows: np.ndarray  # and where each one's vector is
    neighbours: np.ndarray
    sizes: np.ndarray  # how many rows each neighbour stands for
    draws: np.ndarray
    step: Step


@kernel
def scramble(seed: np.uint64, number: int) -> np.uint64:
    """The `number`th value of SplitMix64."""
    x = seed + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def below(random: np.uint64, limit: int) -> Any:
    return np.int64(((random >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def unlucky(random: np.uint64, chance: np.uint32) -> Any:
    """-1, or 0 with a chance out of 2 ** 32. A mask, since a branch on chance is mispredicted."""
    return (np.int64(chance) - np.int64(np.uint32(random))) >> 63


@kernel
def survivor(ids: np.ndarray, place: int, span: np.ndarray, lexicon: Lexicon) -> int:
    """The word at a place, or -1 if it is rare or subsampled. Spans that overlap here agree."""
    word = np.int64(lexicon.words[np.uint64(ids[np.uint64(place)])])
    chance = lexicon.keep[np.uint64(word & ~(word >> 63))]
    return word | unlucky(scramble(span["seed"], place - span["origin"]), chance)


@kernel
def fetch_soon(weights: np.ndarray, row: int, width: int) -> None:
    for at in range(0, width, LANES):
        prefetch(weights, row + at)


@kernel
def output_row(number: int, rules: Rules, own: Workspace) -> int:
    shared, copy = rules.outputs + number * rules.width, own.copies + 2 * number * rules.width
    return shared ^ ((shared ^ copy) & ((number - len(own.shared)) >> 63))


@kernel
def draw_negatives(draws: np.ndarray, noise: np.ndarray, seed: np.uint64) -> None:
    for place in range(len(draws)):
        random = scramble(seed, place)
        word = below(random, len(noise))
        chance, other = noise[np.uint64(word), 0], np.int64(noise[np.uint64(word), 1])
        draws[place] = word ^ ((word ^ other) & unlucky(random, chance))


@kernel
def put(step: Step, number: int, row: int, sign: float, bias: float) -> None:
    at = np.uint64(number) // np.uint64(GROUP) * np.uint64(LANES - GROUP) + np.uint64(number)
    step.outputs[at], step.signs[at], step.biases[at] = row, sign, bias


@kernel
def choose_outputs(word: int, drawn: int, rules: Rules, lexicon: Lexicon, own: Workspace) -> int:
    """Set the step's outputs for predicting a word, and return the number of groups they fill."""
    step = own.step
    if rules.loss == HIERARCHICAL:
        count = lexicon.path_starts[word + 1] - lexicon.path_starts[word]
        for number in range(count):
            turn = lexicon.paths[lexicon.path_starts[word] + number]
            put(step, number, output_row(turn >> 1, rules, own), 1 - 2 * (turn & 1), 0)
    elif rules.loss == SOFTMAX:
        count = len(lexicon.keep)
        for other in range(count):
            put(step, other, output_row(other, rules, own), 1 if other == word else -1, 0)
    else:
        count, nce = rules.negatives + 1, rules.loss == NCE
        put(step, 0, output_row(word, rules, own), 1, lexicon.biases[word] if nce else 0)
        for number in range(1, count):
            other = own.draws[np.uint64(drawn + number - 1)]
            sign = (
                -1 if nce or other != word else 0
            )  # NCE's estimate is right only if the word can be noise too
            put(step, number, output_row(other, rules, own), sign, lexicon.biases[other] if nce else 0)
    groups = (count + GROUP - 1) // GROUP
    for number in range(count, groups * GROUP):
        put(step, number, own.spare, 0, 0)
    return groups


@kernel
def collect(
    ids: np.ndarray, span: np.ndarray, rules: Rules, lexicon: Lexicon, words: np.ndarray
) -> tuple[int, int, int]:
    """Fill `words` with the span's survivors and line ends, and a window's worth on each side.

    Returns where the span's own begin and end, and where all end.
    """
    place, found = span["start"], 0
    while found < rules.window and place > 0 and ids[place - 1] != END:
        place -= 1
        found += survivor(ids, place, span, lexicon) >= 0
    first, count, last = found, 0, 0
    while place < span["end"] or (count - last < rules.window and ids[place - 1] != END):
        words[np.uint64(count)] = word = END if ids[place] == END else survivor(ids, place, span, lexicon)
        count += (word >= 0) | (ids[place] == END)
        place += 1
        last = count if place <= span["end"] else last
    return first, last, count


@kernel
def enter(
    weights: np.ndarray, place: int, count: int, rules: Rules, lexicon: Lexicon, own: Workspace
) -> None:
    """Give the word that comes into the window its row, and start fetching for the word two places on."""
    word, coming, width = own.words[place], max(0, own.words[min(place + 2, count - 1)]), rules.width
    if rules.subwords:
        starts = lexicon.piece_starts
        for piece in range(starts[coming], starts[coming + 1]):
            fetch_soon(weights, lexicon.pieces[piece], width)
        own.rows[place] = own.ring + place % (2 * rules.window + 1) * 2 * width
        gather(weights, width, lexicon.pieces, starts[word], starts[word + 1], own.rows[place], None)
    else:
        fetch_soon(weights, coming * width, width)
        own.rows[place] = word * width


@kernel
def leave(weights: np.ndarray, place: int, rules: Rules, lexicon: Lexicon, own: Workspace) -> None:
    """Pass what a word learned in the window on to its n-grams."""
    word, starts = own.words[place], lexicon.piece_starts
    scatter(weights, rules.width, lexicon.pieces, starts[word], starts[word + 1], own.rows[place], 1.0)


@kernel
def choose_neighbours(
    centre: int, low: int, high: int, rules: Rules, lexicon: Lexicon, own: Workspace
) -> int:
    """List the rows that predict the centre, the document's last, and return their number."""
    near = 0
    for place in range(low, high):
        own.neighbours[np.uint64(near)] = own.rows[np.uint64(place)]
        if rules.subwords:
            word = own.words[place]
            own.sizes[near] = lexicon.piece_starts[word + 1] - lexicon.piece_starts[word]
        near += place != centre
    own.neighbours[near] = own.document
    return near + rules.paragraphs


@kernel
def fetch_outputs_soon(
    weights: np.ndarray, word: int, rules: Rules, lexicon: Lexicon, own: Workspace
) -> None:
    if rules.loss == HIERARCHICAL:  # the top of the tree is in the cache already
        end = lexicon.path_starts[word + 1]
        for turn in range(max(lexicon.path_starts[word], end - 6), end):
            fetch_soon(weights, output_row(lexicon.paths[turn] >> 1, rules, own), rules.width)
    else:
        fetch_soon(weights, output_row(word, rules, own), rules.width)


@kernel
def predict(
    weights: np.ndarray,
    word: int,
    near: int,
    span: np.ndarray,
    drawn: int,
    rules: Rules,
    lexicon: Lexicon,
    own: Workspace,
) -> int:
    """Learn a word from its neighbours. `drawn` counts the span's steps so far, and is returned updated."""
    width, step, negatives = rules.width, own.step, rules.negatives
    averaged = near > 1 and not rules.each_neighbour
    if averaged and rules.subwords:  # the mean is over all the neighbours' n-grams
        gather(weights, width, own.neighbours, 0, near, own.hidden, own.sizes)
    elif averaged:
        gather(weights, width, own.neighbours, 0, near, own.hidden, None)
    for block in range(0, 1 if averaged else near, MOST_INPUTS):
        inputs = 1 if averaged else min(MOST_INPUTS, near - block)
        for i in range(inputs):
            step.inputs[i] = own.hidden if averaged else own.neighbours[block + i]
        second = drawn & rules.draws_twice
        first = ((drawn >> rules.draws_twice) & (DRAWS - 1)) * negatives
        if first + second == 0:
            draw_negatives(own.draws, lexicon.noise, scramble(span_seed(span), drawn))
        coming = first + negatives
        for ahead in range(coming + second, min(len(own.draws), coming + negatives), 1 + rules.draws_twice):
            fetch_soon(weights, output_row(own.draws[ahead], rules, own), width)
        groups = choose_outputs(word, first, rules, lexicon, own)
        learn(weights, width, step, inputs, groups, span["rate"], rules.loss == SOFTMAX, rules.frozen)
        drawn += 1
    if averaged:
        scatter(weights, width, own.neighbours, near - 1 if rules.frozen else 0, near, own.hidden, 1.0)
    return drawn


@kernel
def span_seed(span: np.ndarray) -> np.uint64:
    return scramble(~span["seed"], span["start"] - span["origin"])


@kernel
def open_document(
    weights: np.ndarray, documents: np.ndarray, document: int, width: int, working: int
) -> None:
    for at in range(0, width, LANES):
        store(weights, working + at, load(documents, document * width + at))
        store(weights, working + width + at, load(documents, document * width + at))


@kernel
def close_document(
    weights: np.ndarray, documents: np.ndarray, document: int, width: int, working: int
) -> None:
    """Add the movement rather than store the row, since another thread may have another part of the text."""
    for at in range(0, width, LANES):
        moved = subtract(load(weights, working + at), load(weights, working + width + at))
        store(documents, document * width + at, add(load(documents, document * width + at), moved))


@kernel
def train_span(
    weights: np.ndarray,
    documents: np.ndarray,
    ids: np.ndarray,
    span: np.ndarray,
    rules: Rules,
    lexicon: Lexicon,
    own: Workspace,
) -> int:
    """Returns the number of predictions."""
    window, words, seed = rules.window, own.words, span_seed(span)
    first, last, count = collect(ids, span, rules, lexicon, words)
    start, document, drawn, predictions = 0, span["document"], 0, 0
    while start < last:  # one line at a time
        end = start
        while end < count and words[end] != END:
            end += 1
        if rules.paragraphs:
            open_document(weights, documents, document, rules.width, own.document)
        entered = left = start
        for centre in range(max(start, first), min(end, last)):
            while rules.subwords and left < centre - window:
                leave(weights, left, rules, lexicon, own)
                left += 1
            while window and entered < min(end, centre + window + 1):
                enter(weights, entered, count, rules, lexicon, own)
                entered += 1
            reach = 1 + below(scramble(seed, -1 - centre), window) if rules.shrink and window else window
            near = choose_neighbours(
                centre, max(start, centre - reach), min(end, centre + reach + 1), rules, lexicon, own
            )
            fetch_outputs_soon(weights, max(0, words[min(centre + 2, count - 1)]), rules, lexicon, own)
            drawn = predict(weights, words[centre], near, span, drawn, rules, lexicon, own)
            predictions += near if rules.each_neighbour else min(near, 1)
        for place in range(left, entered if rules.subwords else left):
            leave(weights, place, rules, lexicon, own)
        if rules.paragraphs:
            close_document(weights, documents, document, rules.width, own.document)
        start, document = end + 1, document + 1
    return predictions


@compiled(error_model="numpy", _nrt=False)
def train_spans(
    weights: np.ndarray,
    documents: np.ndarray,
    ids: np.ndarray,
    spans: np.ndarray,
    rules: Rules,
    lexicon: Lexicon,
    own: Workspace,
    totals: np.ndarray,
) -> None:
    """Update `weights` and `documents`, and add the loss and the number of predictions to `totals`.

    Threads share the weights without locks (Recht et al., 2011).
    """
    for span in spans:
        for number in range(len(own.shared)):
            gather(weights, rules.width, own.shared, number, number + 1, output_row(number, rules, own), None)
        totals[1] += train_span(weights, documents, ids, span, rules, lexicon, own)
        for number in range(len(own.shared)):
            # A busy row settles within a span, in every thread's copy alike. The sum of those moves would
            # overshoot, so it takes their mean.
            share = 1 / (1 + own.rivals * min(1.0, own.settling[number] * span["rate"]))
            scatter(
                weights, rules.width, own.shared, number, number + 1, output_row(number, rules, own), share
            )
        for lane in range(GROUP):
            totals[0] += own.step.loss[lane]
            own.step.loss[lane] = 0
