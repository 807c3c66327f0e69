"""Choosing what a decoder writes: the likeliest text by beam search, or one drawn at random.

A decoder here has the calls of `decoder.Decoder`, and its `first`, `last` and `banned` tokens.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from polyvec.nets.trainable.decoder import Cache


def next_scores(decoder: Any, ids: Tensor, cache: Cache) -> Tensor:  # (rows, time) to (rows, words)
    scores = decoder.words(decoder(ids, cache)[:, -1]).float()
    scores[:, list(decoder.banned)] = -math.inf
    return scores


def beam_search(decoder: Any, cache: Cache, beams: int, longest: int) -> list[tuple[list[int], float]]:
    """For each memory, the tokens with the highest mean log-probability, and that mean.

    A memory leaves the batch once none of its beams is ahead of its best finished text.
    """
    known = cache.memory[0] if cache.memory else cache.past[0]  # a prompt that it has read is a memory too
    count, device = len(known), known.device
    found: list[tuple[list[int], float]] = [([], -math.inf)] * count
    owners, best = torch.arange(count, device=device), torch.full((count,), -math.inf, device=device)
    texts = torch.full((count, 1), decoder.first, device=device)  # (memories * beams, step)
    sums = torch.zeros(count, 1, device=device)  # (memories, beams)
    for step in range(1, longest + 2):
        chances = next_scores(decoder, texts[:, -1:], cache).log_softmax(1)
        width = sums.shape[1]
        ended, enders = (sums + chances[:, decoder.last].view_as(sums)).max(1)
        chances[:, decoder.last] = -math.inf
        likeliest, tokens = chances.topk(min(beams, chances.shape[1]))
        totals = (sums.view(-1, 1) + likeliest).view(len(sums), -1)
        sums, chosen = totals.topk(min(beams, totals.shape[1]))

        is_better = (ended / step > best) & ((ended >= sums[:, -1]) | (step > longest)) & (step > 1)
        best = torch.where(is_better, ended / step, best)
        for row in is_better.nonzero()[:, 0].tolist():
            found[owners[row]] = texts[row * width + enders[row], 1:].tolist(), float(best[row])
        going = (sums[:, 0] / step > best).nonzero()[:, 0]
        if not len(going):
            break
        places = (going[:, None] * totals.shape[1] + chosen[going]).flatten()
        rows = places // tokens.shape[1]
        texts = torch.cat([texts[rows], tokens.flatten()[places, None]], 1)
        cache.keep(rows, going if len(going) < len(owners) else None)
        owners, best, sums = owners[going], best[going], sums[going]
    return found


def sample(
    decoder: Any,
    prompt: Sequence[int],
    draws: Tensor,
    temperature: float,
    top_k: int | None,
    window: int,
) -> list[list[int]]:
    """A text for each row of `draws` (texts, most tokens), numbers from 0 to 1, up to its end token.

    When `window` tokens are cached, the decoder starts again from the later half of them.
    """
    texts = torch.tensor([[decoder.first, *prompt]], device=draws.device).expand(len(draws), -1)
    found: list[list[int]] = [[] for _ in draws]
    owners, cache, unread = torch.arange(len(draws), device=draws.device), decoder.start(), window
    for step in range(draws.shape[1]):
        if cache.place == window:
            cache, unread = decoder.start(), window // 2
        scores = next_scores(decoder, texts[:, -unread:], cache)
        scores, tokens = scores.topk(min(top_k or scores.shape[1], scores.shape[1]) if temperature else 1)
        steps = ((scores - scores[:, :1]) / min(max(temperature, 1e-6), 1e6)).exp().cumsum(1)
        chosen = tokens.gather(1, torch.searchsorted(steps, draws[owners, step, None] * steps[:, -1:]))
        going = (chosen[:, 0] != decoder.last).nonzero()[:, 0]
        texts, owners, unread = torch.cat([texts[:, -window:], chosen], 1)[going], owners[going], 1
        for owner, token in zip(owners.tolist(), texts[:, -1].tolist(), strict=True):
            found[owner].append(token)
        if not len(going):
            break
        if len(going) < len(chosen):
            cache.keep(going)
    return found
