"""Arc-hybrid parsing with a swap for crossing arcs, and its oracle (de Lhoneux, Stymne and Nivre, 2017).

The words of all sentences are numbered in one run. The number after the last stands for the root, which
ends each sentence's buffer, and for an empty place on the stack.
"""

import numpy as np

from polyvec.core.compiled import compiled
from polyvec.nets.trainable.words import MOVES, SLOTS, STACK_SLOTS

SHIFT, LEFT, RIGHT, SWAP = range(MOVES)
SWAPS = 2  # a word, at most, which keeps the time linear


@compiled(fastmath=True)
def walk(
    lengths: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    gold: np.ndarray,
    order: np.ndarray,
    strays: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Parse by the best legal moves. Returns each word's head, and for training each step's slots and moves.

    In training, `gold` has the right heads and `order` each word's place in the order in which its tree has
    no crossing arcs. A step's moves are then marked 2 if they lose no right arc, 1 if they are only legal;
    a sentence that `strays` makes the best legal move even when it is wrong (Goldberg and Nivre, 2012).
    """
    root, is_training = lengths.sum(), len(gold) > 0
    heads, most = np.full(root, root), is_training * root * 2 * (1 + SWAPS)
    seen, marks, steps = np.empty((most + 1, SLOTS), np.int64), np.empty((most + 1, MOVES), np.int8), 0
    stack, buffer = np.empty(lengths.max() + STACK_SLOTS, np.int64), np.empty(lengths.max() + 1, np.int64)
    hidden, scores = np.empty(shares.shape[2], np.float32), np.empty(MOVES, np.float32)
    wanted = gold.copy()  # the right heads that can still be had; -1 for the others
    owed = np.bincount(gold, minlength=root + 1)  # how many such arcs leave each word
    first = 0
    for sentence, length in enumerate(lengths):
        stack[:STACK_SLOTS], top, swaps = root, STACK_SLOTS - 1, 0
        buffer[0], front = root, length  # backward, so that both grow at their ends
        buffer[1 : length + 1] = np.arange(first + length - 1, first - 1, -1)
        while front or stack[top] != root:
            last, below, coming = stack[top], stack[top - 1], buffer[front]
            slots, legal = seen[steps], marks[steps]
            slots[:STACK_SLOTS], slots[STACK_SLOTS] = stack[top + 1 - STACK_SLOTS : top + 1], coming
            legal[SHIFT], legal[RIGHT] = coming != root, below != root
            legal[LEFT] = last != root and (coming != root or below == root)  # one word hangs from the root
            legal[SWAP] = last < coming != root and swaps < SWAPS * length
            hidden[:] = shares[slots[0], 0]
            for slot in range(1, SLOTS):
                for unit in range(len(hidden)):
                    hidden[unit] += shares[slots[slot], slot, unit]
            for move in range(MOVES):
                total = bias[move]
                for unit in range(len(hidden)):
                    total += max(hidden[unit], np.float32(0)) * weights[move, unit]
                scores[move] = total
            least = 1
            if is_training:
                mark_right_moves(
                    legal, stack[STACK_SLOTS : top + 1], buffer[: front + 1], wanted, owed, order
                )
                steps += 1
                least = 1 if strays[sentence] and legal[SWAP] < 2 else legal.max()
            best = -1
            for move in range(MOVES):
                is_allowed = legal[move] >= least and not (is_training and move == SWAP and legal[move] < 2)
                if is_allowed and (best < 0 or scores[move] > scores[best]):
                    best = move
            if is_training:
                forget_lost_arcs(best, stack[STACK_SLOTS : top + 1], buffer[: front + 1], wanted, owed, order)
            if best == SHIFT:
                top, front = top + 1, front - 1
                stack[top] = coming
            elif best == SWAP:
                buffer[front], buffer[front + 1] = last, coming
                top, front, swaps = top - 1, front + 1, swaps + 1
            else:
                heads[last], top = coming if best == LEFT else below, top - 1
        first += length
    return heads, seen[:steps], marks[:steps]


@compiled()
def will_be_swapped(buffer: np.ndarray, order: np.ndarray) -> bool:
    """Whether a later word belongs before the next one, which will then return from the stack."""
    for word in buffer[1:-1]:  # noqa: SIM110  (Numba has no any over a generator)
        if word > buffer[-1] and order[word] < order[buffer[-1]]:
            return True
    return False


@compiled()
def mark_right_moves(
    marks: np.ndarray,
    stack: np.ndarray,
    buffer: np.ndarray,
    wanted: np.ndarray,
    owed: np.ndarray,
    order: np.ndarray,
) -> None:
    """Raise to 2 the marks of the legal moves that lose fewest arcs. A swap that is due is the only one."""
    coming, costs = buffer[-1], np.full(MOVES, len(wanted) + 1)
    if marks[SHIFT]:
        costs[SHIFT] = 0
        if not will_be_swapped(buffer, order):
            for place, word in enumerate(stack):
                costs[SHIFT] += (wanted[word] == coming) + (wanted[coming] == word and place < len(stack) - 1)
    if len(stack):
        last = stack[-1]
        for move, head in ((LEFT, coming), (RIGHT, stack[-2] if len(stack) > 1 else -1)):
            if marks[move]:
                costs[move] = owed[last] + (0 <= wanted[last] != head)
        if marks[SWAP] and order[last] > order[coming]:
            costs[SHIFT], costs[SWAP] = len(wanted) + 1, min(costs[LEFT], costs[RIGHT]) == 0
    for move in range(MOVES):
        marks[move] += costs[move] == costs.min()


@compiled()
def forget_lost_arcs(
    move: int, stack: np.ndarray, buffer: np.ndarray, wanted: np.ndarray, owed: np.ndarray, order: np.ndarray
) -> None:
    """Take out of `wanted` and `owed` the arcs that a move makes or puts out of reach."""
    coming = buffer[-1]
    if move == SHIFT and not will_be_swapped(buffer, order):
        for place, word in enumerate(stack):
            if wanted[word] == coming:
                forget(word, wanted, owed)
            if wanted[coming] == word and place < len(stack) - 1:
                forget(coming, wanted, owed)
    elif move in (LEFT, RIGHT):
        forget(stack[-1], wanted, owed)
        for word in np.concatenate((stack, buffer[1:])) if owed[stack[-1]] else stack[:0].copy():
            if wanted[word] == stack[-1]:
                forget(word, wanted, owed)


@compiled()
def forget(word: int, wanted: np.ndarray, owed: np.ndarray) -> None:
    if wanted[word] >= 0:
        owed[wanted[word]] -= 1
        wanted[word] = -1


def projective_order(heads: list[int]) -> np.ndarray:
    """Each word's place when every head stands between its left and right subtrees. Heads count from 1."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    places, todo, done = np.empty(len(heads), np.int64), children[0], 0
    while todo:
        if (word := todo.pop()) < 0:  # its left subtrees are done
            places[-word - 1], done = done, done + 1
        else:
            todo += sorted([-word, *children[word]], key=abs, reverse=True)
    return places
