"""Scores on given words: those of the CoNLL 2018 shared task, and conlleval's for entities."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from polyvec.read.annotated.bio import entity_spans
from polyvec.read.annotated.sentence import BLANK, Sentence

UNIVERSAL_FEATURE = re.compile(
    r"(?:^|\|)((?:PronType|NumType|Poss|Reflex|Foreign|Abbr|Gender|Animacy|Number|Case|Definite|Degree"
    r"|VerbForm|Mood|Tense|Aspect|Voice|Evident|Polarity|Person|Polite)=[^|]*)"
)


def universal(features: str) -> set[str]:
    return set(UNIVERSAL_FEATURE.findall(features))


# Each score's columns, and when a word's right and predicted tags in them agree.
MEASURES: dict[str, tuple[tuple[str, ...], Callable[..., bool]]] = {
    "upos": (("upos",), lambda right, own: right == own),
    "xpos": (("xpos",), lambda right, own: right == own),
    "feats": (("feats",), lambda right, own: right == own or universal(right) == universal(own)),
    "lemmas": (("lemma",), lambda right, own: right in (own, BLANK)),
    "uas": (("head",), lambda right, own: right == own),
    "las": (
        ("head", "deprel"),
        lambda head, own_head, name, own: head == own_head and name.split(":")[0] == own.split(":")[0],
    ),
}


def has(sentence: Sentence, kind: str) -> bool:
    """A sentence of only interjections has no features, so these go by the part of speech."""
    return any(tag != BLANK for tag in sentence.tags.get("upos" if kind == "feats" else kind, ()))


def scores_of(right: Sequence[Sentence], found: Sequence[Sentence]) -> dict[str, Any]:
    scores: dict[str, Any] = {"sentences": len(right), "words": sum(len(own.words) for own in right)}
    for name, (kinds, agree) in MEASURES.items():
        if kinds[0] in found[0].tags and any(
            tag != BLANK for own in right for tag in own.tags.get(kinds[0], ())
        ):
            agreed = [
                agree(*tags)
                for one, other in zip(right, found, strict=True)
                if has(one, kinds[0])
                for tags in zip(*(own.tags[kind] for kind in kinds for own in (one, other)), strict=True)
            ]
            scores |= {name: sum(agreed) / len(agreed)} if agreed else {}
    if "bio" in found[0].tags and all("bio" in own.tags for own in right):
        scores |= entity_scores(right, found)
    return scores


def entity_scores(right: Sequence[Sentence], found: Sequence[Sentence]) -> dict[str, Any]:
    wanted, given = (
        {(number, *span) for number, own in enumerate(side) for span in entity_spans(own.tags["bio"])}
        for side in (right, found)
    )
    counts = [Counter(span[-1] for span in spans) for spans in (wanted & given, given, wanted)]
    types = {kind: f_score(*(own[kind] for own in counts)) for kind in sorted(counts[1] | counts[2])}
    return f_score(*(own.total() for own in counts)) | {"types": types}


def f_score(agreed: int, given: int, wanted: int, *, noun: str = "entities") -> dict[str, Any]:
    shares = {"precision": agreed / max(1, given), "recall": agreed / max(1, wanted)}
    return {noun: wanted, **shares, "f1": 2 * agreed / max(1, given + wanted)}
