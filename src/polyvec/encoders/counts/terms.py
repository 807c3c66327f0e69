"""A vocabulary of words and n-grams: choosing it, and counting its terms in documents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from numbers import Integral
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import objects, with_room
from polyvec.core.errors import EmptyVocabulary
from polyvec.core.progress import count
from polyvec.encoders.counts.rows import Rows
from polyvec.encoders.counts.settings import Limits
from polyvec.text.corpus import Corpus
from polyvec.text.numbering import END
from polyvec.text.tokens import Token


@dataclass(eq=False)
class Terms:
    """Terms are in alphabetical order. An n-gram stays a row of numbers until someone asks for its name."""

    words: list[Token]
    grams: np.ndarray  # (terms, most words): places in `words`, then -1
    normalize: Callable[[str], str] = str  # so that "cat" in a text finds "Cat" from a list of tokens

    @classmethod
    def learn(
        cls, corpus: Corpus, limits: Limits, lengths: tuple[int, int] = (1, 1), binary: bool = False
    ) -> tuple[Self, list[Rows], np.ndarray]:
        """The terms, the corpus's counts in runs of rows, and the number of documents that hold each term."""
        tokens = corpus.tokens
        names = tokens if corpus.only_strings else list(map(str, tokens))
        order = np.array(sorted(range(len(names)), key=names.__getitem__), int)
        ranks = np.full(len(order) + 1, -1, np.int32)  # END finds the last
        ranks[order] = np.arange(len(order))
        pairs = new_pairs(len(order), lengths[1])
        parts, documents, uses = [], np.zeros(len(order), np.int64), np.zeros(len(order))
        for block in corpus.blocks():
            parts.append(
                part := count_nodes(block, ranks.take(block), lengths, pairs, len(order), learn=True)
            )
            documents, uses = (with_room(own, len(order) + len(pairs)) for own in (documents, uses))
            np.add.at(documents, part.columns, 1)
            if limits.max_features:
                np.add.at(uses, part.columns, 1.0 if binary else part.values.astype(float))

        nodes = np.flatnonzero(within_limits(documents, corpus, limits))
        grams = spell_out(nodes, len(order), pairs, lengths[1])
        if lengths[1] > 1:
            nodes, grams = nodes[by_spelling := alphabetical(grams, len(order))], grams[by_spelling]
        if limits.max_features and len(nodes) > limits.max_features:
            commonest = np.sort((-uses[nodes]).argsort()[: limits.max_features])  # ties as in scikit-learn
            nodes, grams = nodes[commonest], grams[commonest]
        columns = np.full(len(documents), -1, np.int32)
        columns[nodes] = np.arange(len(nodes))
        if len(nodes) < len(order) or lengths[1] > 1:
            for place, part in enumerate(parts):
                parts[place] = part.renumbered(columns, in_order=lengths[1] == 1)

        is_used = np.zeros(len(order) + 1, bool)
        is_used[grams] = True
        places = np.append(is_used[:-1].cumsum() - 1, -1).astype(np.int32)
        words = objects(tokens)[order[is_used[:-1]]].tolist()
        return cls(words, places[grams]), parts, documents[nodes]

    def names(self, columns: Any = slice(None)) -> list[Token]:
        words, grams = self.words, self.grams[columns].tolist()
        if self.grams.shape[1] == 1:
            return [words[word] for [word] in grams]
        return [" ".join([str(words[word]) for word in gram if word >= 0]) for gram in grams]

    def count(self, corpus: Corpus) -> Iterator[Rows]:
        """The counts of a corpus, in runs of rows."""
        places = np.fromiter(chain(map(self._places.get, corpus.tokens, repeat(-1)), [-1]), np.int32)
        most = self.grams.shape[1]
        for block in corpus.blocks():
            if most == 1:  # each word is a term
                yield count_nodes(block, places.take(block), (1, 1), (), len(self.words), learn=False)
            else:
                pairs, columns = self._tree
                part = count_nodes(block, places.take(block), (1, most), pairs, len(self.words), learn=False)
                yield part.renumbered(columns, in_order=False)

    @cached_property
    def _places(self) -> dict[Token, int]:
        places = dict(zip(self.words, range(len(self.words)), strict=True))
        if (joined := "\n".join(map(str, self.words))) != self.normalize(joined):
            return {self.normalize(str(word)): place for word, place in places.items()} | places
        return places

    @cached_property
    def _tree(self) -> tuple[Any, np.ndarray]:
        """The pairs that lead to every term, and each node's column."""
        pairs, nodes = new_pairs(len(self.words), self.grams.shape[1]), self.grams[:, 0]
        for words in self.grams.T[1:]:
            nodes = np.where(words >= 0, pairs.number(nodes, words, learn=True), nodes)
        columns = np.full(len(self.words) + len(pairs), -1, np.int32)
        columns[nodes] = np.arange(len(nodes))
        return pairs, columns


def new_pairs(words: int, most: int) -> Any:
    """A node is a word, or a pair of a node and the next word. Plain words need no kernel."""
    if most == 1:
        return ()
    from polyvec.text.pairs import Pairs

    return Pairs(first=words)


def count_nodes(
    block: np.ndarray, words: np.ndarray, lengths: tuple[int, int], pairs: Any, first: int, *, learn: bool
) -> Rows:
    """Count the n-grams of each sequence in a block, whose ids stand for `words`."""
    ends = np.flatnonzero(block == END)
    rows = np.repeat(np.arange(len(ends), dtype=np.int32), np.diff(ends, prepend=-1))
    levels = [words]
    for shift in range(1, lengths[1]):
        levels.append(pairs.number(levels[-1][:-1], words[shift:], learn=learn))
    levels = levels[lengths[0] - 1 :]
    rows, nodes = np.concatenate([rows[: len(level)] for level in levels]), np.concatenate(levels)
    known = nodes >= 0
    return Rows.tally(rows.compress(known), nodes.compress(known), len(ends), first + len(pairs))


def spell_out(nodes: np.ndarray, words: int, pairs: Any, most: int) -> np.ndarray:
    grams = np.full((len(nodes), most), -1, np.int32)
    grams[:, 0] = nodes
    left, right = pairs.parts if most > 1 else ((), ())
    for _ in range(most - 1):
        longer = np.flatnonzero(grams[:, 0] >= words)
        pair = grams[longer, 0] - words
        grams[longer, 2:] = grams[longer, 1:-1]
        grams[longer, 0], grams[longer, 1] = left[pair], right[pair]
    return grams


def alphabetical(grams: np.ndarray, words: int) -> np.ndarray:
    if (words + 1) ** grams.shape[1] < 2**63:
        return np.ravel_multi_index(tuple(grams.T + 1), [words + 1] * grams.shape[1]).argsort()
    return np.lexsort(grams.T[::-1])


def within_limits(documents: np.ndarray, corpus: Corpus, limits: Limits) -> np.ndarray:
    total = corpus.sequences
    if not documents.any():
        raise EmptyVocabulary(
            f"No term is left in the corpus's {count(total, 'document')}: they are empty or too short, "
            "or hold only stop words, digits and punctuation."
            if total
            else "The corpus has no documents."
        )
    least, most = (
        limit if isinstance(limit, Integral) else limit * total
        for limit in (limits.min_df or 0, 1.0 if limits.max_df is None else limits.max_df)
    )
    kept = (documents >= max(least, 1)) & (documents <= most)
    if not kept.any():
        raise EmptyVocabulary(
            f"min_df={limits.min_df} and max_df={limits.max_df} remove every term: terms appear in "
            f"{documents[documents > 0].min():,} to {documents.max():,} of the {count(total, 'document')}. "
            "Lower min_df or raise max_df; 1 is one document, and 1.0 is all of them."
        )
    return kept
