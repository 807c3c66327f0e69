"""From rules to the steps of CKY, and from its chart to a tree."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from nltk import Tree

from polyvec.tasks.grammar.cky import Steps, derivation, fill_chart

Rule = tuple[str, Sequence[str], float]
WORD = " "  # marks a word among a rule's parts; no label has a space
LONGEST = 100  # words in a window; the time grows with the cube
LIFT = 3  # a word's best probability is scaled to about 2 ** LIFT, which is exact and keeps products in range


class Chart:
    def __init__(self, rules: Sequence[Rule], start: str) -> None:
        labels = dict.fromkeys(
            [start, *(own for left, parts, _ in rules for own in (left, *parts) if own[0] != WORD)]
        )
        in_rules = dict.fromkeys(
            own for _, parts, _ in rules if len(parts) > 1 for own in parts if own[0] == WORD
        )
        self._labels, places = list(labels), {name: place for place, name in enumerate(labels | in_rules)}
        self.lexicon: dict[str, dict[int, float]] = defaultdict(
            dict, {own[1:]: {places[own]: 1.0} for own in in_rules}
        )
        pairs, unary, items = [], [], len(places)
        for left, parts, chance in rules:
            if len(parts) == 1 and parts[0][0] == WORD:
                known = self.lexicon[parts[0][1:]]
                known[places[left]] = max(chance, known.get(places[left], 0))
            elif len(parts) == 1:
                unary.append((places[parts[0]], -1, places[left], chance))
            else:
                made = [places[parts[0]], *range(items, items := items + len(parts) - 2), places[left]]
                pairs += [
                    (made[at], places[own], made[at + 1], 1 if at else chance)
                    for at, own in enumerate(parts[1:])
                ]
        table = np.array(pairs + unary, float).reshape(-1, 4).T
        lefts, rights, parents = np.ascontiguousarray(table[:3], np.int64)
        order = np.argsort(lefts[: len(pairs)], kind="stable")
        starts = np.searchsorted(lefts[order], np.arange(items + 1))
        self._steps = Steps(lefts, rights, parents, table[3].copy(), order, starts, len(places))

    def parse(self, terminals: Sequence[str], words: Sequence[str]) -> tuple[list[Any], float | None]:
        """The likeliest tree and the binary logarithm of its probability; or else the longest phrases.

        `words` are the leaves, and `terminals` what the grammar knows them as.
        """
        pieces: list[Any] = []
        for first in range(0, len(words), size := math.ceil(len(words) / math.ceil(len(words) / LONGEST))):
            seeds, lift = self._seeds(terminals[first : first + size])
            spans, entries, scores = fill_chart(self._steps, seeds)
            leaves = iter(words[first : first + size])
            whole = range(*spans[0, -1])[:1]
            if size == len(words) and whole and entries[whole[0], 0] == 0:
                return self._trees(
                    iter(derivation(self._steps, spans, entries, 0, 0, size)), leaves
                ), math.log2(scores[whole[0]]) - lift
            for phrase in self._longest_phrases(spans, entries, scores):
                pieces += (
                    self._trees(iter(derivation(self._steps, spans, entries, *phrase)), leaves)
                    if phrase
                    else [next(leaves)]
                )
        return pieces, None

    def _seeds(self, terminals: Sequence[str]) -> tuple[np.ndarray, int]:
        seeds, lifted = np.zeros((len(terminals), self._steps.symbols)), 0
        for row, terminal in zip(seeds, terminals, strict=True):
            if known := self.lexicon.get(terminal):
                lifted += (lift := LIFT - math.frexp(max(known.values()))[1])
                row[list(known)] = [math.ldexp(chance, lift) for chance in known.values()]
        return seeds, lifted

    def _longest_phrases(
        self, spans: Any, entries: Any, scores: Any
    ) -> Iterator[tuple[int, int, int] | None]:
        """From the left, each with its likeliest label; None for a word that has none."""
        start = 0
        while start < len(spans):
            for end in range(len(spans), start, -1):
                cell = slice(*spans[start, end])
                if (chances := scores[cell] * (entries[cell, 0] < len(self._labels))).any():
                    yield int(entries[cell, 0][chances.argmax()]), start, end
                    break
            else:
                yield None
            start = end

    def _trees(self, nodes: Iterator[tuple[int, int]], leaves: Iterator[str]) -> list[Any]:
        """The next node's tree. A half-done rule gives its parts instead, and a word in a rule itself."""
        item, count = next(nodes)
        parts = [] if count else [next(leaves)]
        for _ in range(count):
            parts += self._trees(nodes, leaves)
        return [Tree(self._labels[item], parts)] if item < len(self._labels) else parts
