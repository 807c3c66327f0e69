"""One scale for the scores of different models, so that one ranked list makes sense.

A model's cosines are first mapped so that an unrelated item gets 0 and a plainly related one 1. Where
those two anchors lie is measured for each model, on the pairs below, when a store first uses it.
The weights were set on development data by benchmarks/calibrate.py.
"""

import math
from typing import Any

import numpy as np

from polyvec.core.arrays import unit

KEYWORD_WEIGHT = 2.5
POOR = 0.3  # a score below which a hit is probably not relevant
CHANCE = 0.1  # the share of a query's keywords that unrelated passages often hold
PHRASE_BONUS = 1.0  # for holding a name, code or phrase exactly as typed
# Closeness to log-odds, as (slope, the closeness that is an even bet).
ODDS = {"text": (3.0, 0.9), "picture": (7.0, 0.72), "example": (7.0, 0.75)}
EXAMPLE_ANCHORS = {"picture": (0.5, 0.9), "sound": (0.65, 0.95)}
JOINT_GAP = 16.0  # logits between an unrelated caption and a good one, in CLIP and SigLIP alike

PAIRS = [
    (
        "how to keep bread from going stale",
        "Wrap the loaf in a cloth and leave it in a cool cupboard; a fridge dries it out.",
    ),
    (
        "when is the rent due",
        "The tenant shall pay the monthly amount on the first working day of each month.",
    ),
    (
        "why the tide comes in twice a day",
        "The moon's gravity raises two bulges in the ocean, and the earth turns under both.",
    ),
    (
        "flat bicycle tyre repair",
        "Take off the wheel, find the hole in the inner tube, and glue a patch over it.",
    ),
    ("signs of the flu", "Influenza begins suddenly with fever, aching muscles, a dry cough and tiredness."),
    ("who won the match", "The home side scored twice after half time and took the cup by two goals to one."),
    ("forgotten password", "To get back into your account, ask for a reset link on the sign-in page."),
    (
        "causes of inflation",
        "Prices rise when demand outruns supply, or when the central bank prints too much money.",
    ),
    (
        "tuning a violin",
        "Start with the A string, turn its peg slowly, then bring the others to perfect fifths.",
    ),
    (
        "how bees tell each other about flowers",
        "A returning forager dances on the comb to show the direction of the nectar.",
    ),
    (
        "cancelled flight refund",
        "If the airline does not fly, passengers may choose another plane or their money back.",
    ),
    ("fall of the Roman empire", "In 476 a Germanic general deposed the last western emperor at Ravenna."),
]


def measure_anchors(encoder: Any, modality: str) -> list[float] | None:
    """The usual cosine of a query with an unrelated item, and with a related one."""
    if "text" not in encoder.takes:
        return None
    queries, passages = zip(*PAIRS, strict=True)
    if modality == "text":
        cosines = unit(encoder.encode_queries(queries)) @ unit(encoder.encode(passages)).T
        unrelated, related = cosines[~np.eye(len(PAIRS), dtype=bool)].mean(), cosines.diagonal().mean()
        if unrelated > 0.99:  # it knows none of these words
            return [0.0, 0.5]
        if related - unrelated < (1 - unrelated) / 10:  # a model of another language or field cannot tell
            related = unrelated + max(0.01, (1 - unrelated) / 2)
        return [round(float(unrelated), 3), round(float(related), 3)]
    scale, bias = encoder.logit
    if bias is None:  # CLIP learns only which caption is better, so its zero has to be found
        blotches = np.random.default_rng(0).integers(0, 256, (4, 6, 6, 3), np.uint8)
        unrelated = float((encoder.encode_queries(queries) @ encoder.encode(blotches).T).mean()) - 2 / scale
    else:
        unrelated = (-JOINT_GAP - bias) / scale
    return [round(unrelated, 4), round(unrelated + JOINT_GAP / scale, 4)]


def keyword_evidence(shares: np.ndarray) -> np.ndarray:
    """Closeness to add, for BM25 as a share of what an item would get if it alone held every word."""
    return np.clip(KEYWORD_WEIGHT * (shares - CHANCE), 0, None)


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
