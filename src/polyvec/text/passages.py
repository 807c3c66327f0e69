"""Cutting text into passages that fit a model."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer, normalizers

from polyvec.core.parallel import batches
from polyvec.read.text import sections, well_formed

# Where to cut, best first: between paragraphs, sentences, lines and words.
BREAKS = [re.compile(p) for p in (r"\n\s*\n", r"(?<=[.!?…])\s|(?<=[。！？])", r"\n", r"\s")]
SHORTEST = 0.6  # of an even share; a better break is worth a passage this much shorter
CHARACTERS_AT_ONCE = 500_000  # the tokeniser needs about a hundred bytes for each


class Passage(NamedTuple):
    owner: int  # the place of its text in the input
    start: int
    end: int
    ids: list[int]  # with the prefix and the model's special tokens


class Splitter:
    def __init__(self, tokenizer: Tokenizer, limit: int, *, lower_case: bool = False) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if lower_case:  # str.lower can change a text's length, and with it every span
            steps = [normalizers.Lowercase(), tokenizer.normalizer]
            tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        self.tokenizer, self.limit = tokenizer, limit

    def split(self, texts: Sequence[str], prefix: str = "") -> list[Passage]:
        """At least one passage for each text, in order; together they hold every token."""
        parts = (
            (owner, start, well_formed(part))
            for owner, text in enumerate(texts)
            for start, part in sections(text)
        )
        passages = []
        for batch in batches(parts, lambda part: len(part[2]), CHARACTERS_AT_ONCE):
            encodings = self.tokenizer.encode_batch([prefix + part for _, _, part in batch])
            for (owner, offset, part), encoding in zip(batch, encodings, strict=True):
                if len(encoding) <= self.limit:
                    passages.append(Passage(owner, offset, offset + len(part), encoding.ids))
                else:
                    for start, end, ids in self._cut(part, encoding, len(prefix)):
                        passages.append(Passage(owner, offset + start, offset + end, ids))
        return passages

    def _cut(self, text: str, encoding: Encoding, shift: int) -> Iterator[tuple[int, int, list[int]]]:
        ids, ends = encoding.ids, [end - shift for _, end in encoding.offsets]
        own = [place for place, end in enumerate(ends) if end > 0]  # special tokens have no span
        first, last = own[0], own[-1] + 1
        head, tail = ids[:first], ids[last:]
        room = self.limit - len(head) - len(tail)
        cuts = [first]
        while (left := last - cuts[-1]) > room:
            share = math.ceil(left / math.ceil(left / room))
            at = cuts[-1]
            cuts.append(best_cut(text, ends, at + max(1, int(SHORTEST * share)), at + share, at + room))
        starts = [0] + [ends[cut - 1] for cut in cuts[1:]] + [len(text)]
        for (start, end), (low, high) in zip(pairwise(starts), pairwise([*cuts, last]), strict=True):
            yield start, end, head + ids[low:high] + tail


def best_cut(text: str, ends: list[int], low: int, ideal: int, high: int) -> int:
    """The token, from `low` to `high`, that best begins a passage. `ends` are the tokens' offsets."""
    for pattern in BREAKS:
        found = pattern.finditer(text, ends[low - 1], ends[high] - 1)
        cuts = [bisect_right(ends, match.start(), low, high) for match in found]
        if cuts:
            return min(cuts, key=lambda cut: abs(cut - ideal))
    return ideal
