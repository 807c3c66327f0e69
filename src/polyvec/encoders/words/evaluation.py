"""Scoring word vectors on analogies and on rated pairs of words. Letter case is ignored."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from polyvec.core.arrays import unit
from polyvec.core.errors import PolyvecError, UnreadableFile
from polyvec.core.progress import notice
from polyvec.encoders.words.vectors import WordVectors, lower_case_places
from polyvec.read.blame import reading
from polyvec.read.text import read_text

CANDIDATES = 30_000  # commonest words, as is usual
QUESTIONS_AT_ONCE = 512
WORD, SCORE = r'"?([^\t;,"]+?)"?', r'"?(-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"?'
RATED_PAIR = re.compile(rf"{WORD}(?:\s*[\t;,]\s*|\s+){WORD}[\s;,]+{SCORE}")


def evaluate(model: WordVectors, path: Path) -> dict[str, Any]:
    with reading(path):
        lines = [line.strip() for line in normalize("NFC", read_text(path).lower()).splitlines()]
    lines = [line for line in lines if line.strip(",;") and not line.startswith("#")]
    pairs = [RATED_PAIR.fullmatch(line) for line in lines]
    if lines and all(line.startswith(":") or len(line.split()) == 4 for line in lines):
        return score_analogies(model, lines)
    start = next((place for place, pair in enumerate(pairs) if pair), len(pairs))
    if start == len(pairs):
        raise UnreadableFile(
            path, "it holds neither analogies (four words a line) nor pairs (two words and a score)"
        )
    if None in pairs[start:]:
        raise UnreadableFile(path, f"{lines[pairs.index(None, start)]!r} is not two words and a score")
    if start > 1:  # one is a header
        notice(f"Passed over {start} lines above the first pair in {path}, up to {lines[start - 1]!r:.60}.")
    return score_pairs(
        model, [(pair[1], pair[2], float(pair[3].replace(",", "."))) for pair in pairs if pair]
    )


def score_pairs(model: WordVectors, pairs: list[tuple[str, str, float]]) -> dict[str, Any]:
    from scipy.stats import pearsonr, spearmanr

    places, vectors = lower_case_places(model.vocabulary_), model.word_vectors()
    known = [(places[a], places[b], score) for a, b, score in pairs if a in places and b in places]
    if len({score for _, _, score in known}) < 2:
        raise PolyvecError(f"The model knows both words in only {len(known)} of the {len(pairs)} pairs.")
    firsts, seconds, ratings = map(list, zip(*known, strict=True))
    cosines = (unit(vectors[firsts]) * unit(vectors[seconds])).sum(1)
    scores = {
        "spearman": float(spearmanr(cosines, ratings)[0]),
        "pearson": float(pearsonr(cosines, ratings)[0]),
    }
    return scores | {"pairs": len(pairs), "coverage": len(known) / len(pairs)}


def score_analogies(model: WordVectors, lines: list[str]) -> dict[str, Any]:
    words = model.vocabulary_[:CANDIDATES]
    places, vectors = lower_case_places(words), unit(model.word_vectors()[:CANDIDATES])
    commonest_form = np.array([places[str(word).lower()] for word in words])
    section, sections, known, asked = "all", [], [], 0
    for line in lines:
        if line.startswith(":"):
            section = line[1:].strip()
            continue
        asked += 1
        if all(word in places for word in line.split()):
            known.append([places[word] for word in line.split()])
            sections.append(section)
    if not known:
        raise PolyvecError(f"The model knows all four words in none of the {asked:,} analogies.")

    right: list[bool] = []
    for block in np.array_split(np.array(known), len(known) // QUESTIONS_AT_ONCE + 1):
        a, b, c, d = block.T
        scores, rows = (vectors[b] - vectors[a] + vectors[c]) @ vectors.T, np.arange(len(block))
        scores[rows[:, None], block[:, :3]] = -np.inf
        while (
            given := (commonest_form[scores.argmax(1), None] == block[:, :3]).any(1)
            & (scores.max(1) > -np.inf)
        ).any():
            scores[rows[given], scores[given].argmax(1)] = -np.inf  # a question's own word in another case
        right += (commonest_form[scores.argmax(1)] == d).tolist()
    by_section = defaultdict(list)
    for name, answer in zip(sections, right, strict=True):
        by_section[name].append(answer)
    shares = {name: float(np.mean(answers)) for name, answers in by_section.items()}
    return {
        "accuracy": float(np.mean(right)),
        "questions": asked,
        "coverage": len(known) / asked,
        "sections": shares,
    }
