"""Word-for-word translation by IBM Model 1 (Brown et al., 1993): the score for a network to beat."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

WORD = re.compile(r"\w+|\S")
ROUNDS = 4
MOST_LINKS = 4_000_000  # pairs of words, which NLTK weighs in Python in every round


def learn_dictionary(sources: Sequence[str], targets: Sequence[str], seed: int) -> dict[str, str]:
    """Each source word's likeliest translation, from as many pairs as take about half a minute."""
    from nltk.translate import AlignedSent, IBMModel1

    pairs, links = [], 0
    for place in np.random.default_rng(seed).permutation(len(sources)):
        pairs.append(AlignedSent(WORD.findall(targets[place]), WORD.findall(sources[place])))
        if (links := links + len(pairs[-1].words) * len(pairs[-1].mots)) > MOST_LINKS:
            break
    best: dict[str, tuple[float, str]] = {}
    for target, chances in IBMModel1(pairs, ROUNDS).translation_table.items():
        for source, chance in chances.items():
            if source is not None and (chance, target) > best.get(source, (0, "")):
                best[source] = chance, target
    return {source: best[source][1] for source in sorted(best)}


def word_for_word(text: str, dictionary: Mapping[str, str]) -> str:
    return WORD.sub(lambda word: f" {dictionary.get(word[0], word[0])} ", text)
