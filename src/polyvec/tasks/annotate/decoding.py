"""From a network's scores to tags, valid spans and trees; and from right answers to its loss."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from polyvec.nets.trainable.words import WordNetwork
from polyvec.read.annotated.sentence import BLANK, Sentence
from polyvec.tasks.annotate.scores import has

UNTAGGED = -100  # which cross_entropy passes over
NOTHING = np.empty(0, np.int64)
STRAYING = 0.75  # the share of sentences in which training follows the parser's own mistakes
SMOOTHING = 0.05
Tagsets = Mapping[str, Sequence[str]]


def tags_of(
    network: WordNetwork, tagsets: Tagsets, sentences: Sequence[Sequence[str]]
) -> list[dict[str, Any]]:
    """For each sentence, its tags of each kind."""
    states, lengths = network.reader(sentences), np.fromiter(map(len, sentences), np.int64)
    columns: dict[str, Any] = {}
    for kind, layer in network.tags.items():
        scores = layer(states).float()
        if kind == "bio":
            columns["chance"] = scores.softmax(1).amax(1).tolist()
        columns[kind] = [tagsets[kind][own] for own in scores.argmax(1).tolist()]
    if network.arcs:
        heads = walked(network.arcs, network.arcs.shares(states), lengths, NOTHING, NOTHING, NOTHING > 0)[0]
        scores = network.arcs.score_relations(states, torch.from_numpy(heads).to(states.device)).float()
        scores[:, 0] = torch.from_numpy(np.where(heads == len(heads), math.inf, -math.inf))  # the root's own
        columns["head"] = np.where(
            heads == len(heads), 0, heads + 1 - np.repeat(lengths.cumsum() - lengths, lengths)
        ).tolist()
        columns["deprel"] = [tagsets["deprel"][own] for own in scores.argmax(1).tolist()]
    ends = pairwise(accumulate(lengths.tolist(), initial=0))
    return [{kind: tags[start:end] for kind, tags in columns.items()} for start, end in ends]


def walked(arcs: Any, shares: Tensor, lengths: np.ndarray, *teaching: np.ndarray) -> Any:
    from polyvec.tasks.annotate.transitions import walk

    numbers = (own.detach().float().cpu().numpy() for own in (shares, arcs.moves.weight, arcs.moves.bias))
    return walk(lengths, *numbers, *teaching)


def answers_of(sentence: Sentence, places: Mapping[str, Mapping[str, int]]) -> dict[str, np.ndarray]:
    """The numbers of a sentence's right tags. `places` has those of each kind's tags."""
    answers = {}
    for kind, own in places.items():
        tags = sentence.tags[kind] if has(sentence, kind) else [""] * len(sentence.words)
        answers[kind] = np.array([own.get(tag, UNTAGGED) for tag in tags])
    if "deprel" in places:
        from polyvec.tasks.annotate.transitions import projective_order

        answers |= {"head": np.array(sentence.tags["head"]), "order": projective_order(sentence.tags["head"])}
    return answers


def loss_of(network: WordNetwork, sentences: Sequence[Sequence[str]], answers: Sequence[Any]) -> Tensor:
    """Summed over the words."""
    states, right = (
        network.reader(sentences),
        {kind: np.concatenate([own[kind] for own in answers]) for kind in answers[0]},
    )

    def missed(scores: Tensor, kind: str) -> Tensor:
        wanted = torch.from_numpy(right[kind]).to(scores.device)
        return cross_entropy(
            scores.float(), wanted, reduction="sum", label_smoothing=SMOOTHING * (kind != "bio")
        )

    losses = [missed(layer(states), kind) for kind, layer in network.tags.items()]
    if arcs := network.arcs:
        lengths, shares = np.fromiter(map(len, sentences), np.int64), arcs.shares(states)
        heads = np.where(
            right["head"], right["head"] - 1 + np.repeat(lengths.cumsum() - lengths, lengths), len(states)
        )
        strays = (torch.rand(len(lengths)) < STRAYING * network.training).numpy()
        _, slots, marks = (
            torch.from_numpy(own).to(states.device)
            for own in walked(arcs, shares, lengths, heads, right["order"], strays)
        )
        scores = arcs.score_moves(shares, slots).float()
        legal, best = (scores.masked_fill(marks < least, -math.inf).logsumexp(1) for least in (1, 2))
        named = missed(arcs.score_relations(states, torch.from_numpy(heads).to(states.device)), "deprel")
        losses = [0.5 * own for own in losses] + [2 * (legal - best).sum(), named]
    return torch.stack(losses).sum()


def tagset_of(sentences: Sequence[Sentence], kind: str) -> list[str]:
    """The tags of a kind; none if the sentences lack it. The root's relation comes first."""
    tags = {tag for own in sentences for tag in own.tags.get(kind, ())}
    if kind == "deprel":
        roots = [own.tags[kind][own.tags["head"].index(0)] for own in sentences]
        others = {
            tag
            for own in sentences
            for tag, head in zip(own.tags[kind], own.tags["head"], strict=True)
            if head
        }
        return [max(sorted(set(roots)), key=roots.count), *sorted(others or {"dep"})]
    return sorted(tags - {BLANK} | (tags & {BLANK} if kind == "feats" else set())) if tags - {BLANK} else []
