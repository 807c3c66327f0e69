"""The CKY algorithm (Kasami, 1965; Younger, 1967) for the likeliest tree, over rules of any length.

A long rule is a chain of steps that each add one part. Probabilities are multiplied in the order that NLTK's
Viterbi parser uses, and ties go to the earlier rule and split, so that equally likely trees come out alike.
"""

from typing import NamedTuple

import numpy as np

from polyvec.core.compiled import compiled

SEED = -1  # in place of a step, for what a word itself is


class Steps(NamedTuple):
    """Pairs, then unary rules, in the grammar's order. Items from `symbols` on are half-done rules."""

    lefts: np.ndarray
    rights: np.ndarray  # -1 for a unary rule
    parents: np.ndarray
    weights: np.ndarray
    by_left: np.ndarray  # the pairs, sorted by their left item
    starts: np.ndarray  # of each item's run in `by_left`
    symbols: int


@compiled()
def fill_chart(steps: Steps, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`seeds` is (words, symbols). Returns each span's range of entries, the entries, and their scores.

    An entry is an item, the step that made it, and where that step's left part ends.
    """
    words, items, pairs = len(seeds), len(steps.starts) - 1, len(steps.by_left)
    rights, parents, weights = (
        steps.rights[steps.by_left],
        steps.parents[steps.by_left],
        steps.weights[steps.by_left],
    )
    spans, size = np.zeros((words, words + 1, 2), np.int64), 0
    entries, scores = np.empty((16 * items, 3), np.int64), np.empty(16 * items)
    ending = np.empty((words, steps.symbols))  # the symbols' scores from each start to the present end
    best, made, split = np.empty(items), np.empty(items, np.int32), np.empty(items, np.int32)
    for end in range(1, words + 1):
        for start in range(end - 1, -1, -1):
            best[:], made[:] = 0, SEED
            if start == end - 1:
                best[: steps.symbols] = seeds[start]
            for middle in range(start + 1, end):
                after = ending[middle]
                for entry in range(spans[start, middle, 0], spans[start, middle, 1]):
                    left, score = entries[entry, 0], scores[entry]
                    for place in range(steps.starts[left], steps.starts[left + 1]):
                        chance, parent = weights[place] * score * after[rights[place]], parents[place]
                        if chance >= best[parent] and (
                            chance > best[parent] or steps.by_left[place] < made[parent]
                        ):
                            best[parent], made[parent], split[parent] = chance, steps.by_left[place], middle
            is_changed = True
            while is_changed:
                ending[start], is_changed = best[: steps.symbols], False
                for step in range(pairs, len(steps.lefts)):
                    chance, parent = (
                        steps.weights[step] * ending[start, steps.lefts[step]],
                        steps.parents[step],
                    )
                    if chance > best[parent]:
                        best[parent], made[parent], split[parent], is_changed = chance, step, end, True
            if size + items > len(scores):
                entries, scores = np.concatenate((entries, entries)), np.concatenate((scores, scores))
            spans[start, end, 0] = size
            for item in range(items):
                if best[item]:
                    entries[size, 0], entries[size, 1], entries[size, 2] = item, made[item], split[item]
                    scores[size] = best[item]
                    size += 1
            spans[start, end, 1] = size
    return spans, entries, scores


@compiled()
def derivation(
    steps: Steps, spans: np.ndarray, entries: np.ndarray, item: int, start: int, end: int
) -> list[tuple[int, int]]:
    """Each item with its number of parts, a parent before its parts. One with none covers a word."""
    found, todo = [(0, 0)][:0], [(item, start, end)]
    while todo:
        item, start, end = todo.pop()
        own = entries[spans[start, end, 0] : spans[start, end, 1]]
        _, step, middle = own[np.searchsorted(own[:, 0], item)]
        found.append((item, 0 if step == SEED else 1 + (steps.rights[step] >= 0)))
        if step != SEED:
            if steps.rights[step] >= 0:
                todo.append((steps.rights[step], middle, end))
            todo.append((steps.lefts[step], start, middle))
    return found
