"""Greedy decoding for Whisper, several windows at a time, with timestamps."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from polyvec.core.arrays import Vector
from polyvec.nets.whisper import STATES_PER_SECOND, WhisperDecoder

MOST_TOKENS = 440
SURE = 0.9  # a language's probability
LOOP_TOKENS, LOOP_REPEATS = 30, 5  # a tail this long, of this many repeats, is the decoder going in circles


class Vocabulary:
    """The tokens with a special meaning, from a model's generation_config.json."""

    def __init__(self, generation: dict[str, Any]) -> None:
        self.start: int = generation["decoder_start_token_id"]
        self.end: int = generation["eos_token_id"]
        self.first_time: int = generation["no_timestamps_token_id"] + 1
        self.no_speech = self.first_time - 2
        self.banned = [token for token in generation.get("suppress_tokens") or [] if token != self.end]
        # An English-only model takes neither a language nor a task.
        named = generation["lang_to_id"] if generation.get("is_multilingual") else {}
        self.languages, self.codes = list(named.values()), [own.strip("<|>") for own in named]
        self.task = [generation["task_to_id"]["transcribe"]] if self.languages else []


@dataclass
class Segment:
    start: float  # seconds into the window
    end: float | None = None  # None if the decoder stopped before closing it
    tokens: list[int] = field(default_factory=list)
    log_probability: float = 0.0


@dataclass
class Reading:
    """What the decoder has written for one window."""

    vocabulary: Vocabulary
    no_speech: float  # Whisper's own probability that nobody speaks
    segments: list[Segment] = field(default_factory=list)
    looped: bool = False
    language: str = "en"
    sounds_like: str | None = None  # another language, if Whisper is sure of one

    def extend(self, logits: Vector) -> int | None:
        """Choose the next token of `start words end start words end ...`; None ends the window."""
        end, first_time = self.vocabulary.end, self.vocabulary.first_time
        last = self.segments[-1] if self.segments else None
        logits[self.vocabulary.banned] = logits[end + 1 : first_time] = -np.inf
        earliest = (
            0 if last is None else round((last.end or last.start) * STATES_PER_SECOND) + (last.end is None)
        )
        logits[first_time : first_time + earliest] = -np.inf
        if last is None or last.end is not None:
            logits[: end + (last is None)] = -np.inf
        elif not last.tokens:
            logits[first_time:] = -np.inf

        odds = np.exp(logits - logits.max())
        token = int(odds[:first_time].argmax())
        if odds[first_time:].sum() > odds[token]:  # a time's probability is spread over its neighbours
            token = first_time + int(odds[first_time:].argmax())
        if token == end:
            return None
        seconds = (token - first_time) / STATES_PER_SECOND
        if last is None or last.end is not None:
            self.segments.append(Segment(seconds))
        elif token >= first_time:
            last.end = seconds
            if [segment.tokens for segment in self.segments[-3:]] == [last.tokens] * 3:
                del self.segments[-2:]
                self.looped = True
                return None
        else:
            last.tokens.append(token)
            last.log_probability += float(np.log(odds[token] / odds.sum()))
            if self._cut_loop(last.tokens):
                return None
        return token

    def _cut_loop(self, tokens: list[int]) -> bool:
        for period in range(1, len(tokens) // LOOP_REPEATS + 1):
            repeats = max(LOOP_REPEATS, LOOP_TOKENS // period)
            if tokens[-period * repeats :] == tokens[-period:] * repeats:
                del tokens[-period * (repeats - 1) :]
                self.looped = True
                break
        return self.looped


def decode(
    decoder: WhisperDecoder, vocabulary: Vocabulary, states: torch.Tensor, language: str | None = None
) -> list[Reading]:
    """Transcribe each window of `states` (batch, 1500, dim) in `language`, or else that spoken in it."""
    steps = min(MOST_TOKENS, len(decoder.positions))
    memories = decoder.remember(states, steps)
    logits = decoder([vocabulary.start] * len(states), 0, memories)
    readings = [Reading(vocabulary, odds) for odds in logits.softmax(1)[:, vocabulary.no_speech].tolist()]
    place = 1
    if vocabulary.languages:
        for reading, odds in zip(readings, logits[:, vocabulary.languages].softmax(1), strict=True):
            likeliest = vocabulary.codes[odds.argmax()]
            reading.language = language or likeliest
            reading.sounds_like = likeliest if likeliest != reading.language and odds.max() > SURE else None
        decoder([vocabulary.languages[vocabulary.codes.index(own.language)] for own in readings], 1, memories)
        logits, place = decoder(vocabulary.task * len(states), 2, memories), 3

    active = readings
    while place < steps:
        chosen = [reading.extend(row) for reading, row in zip(active, logits.numpy(), strict=True)]
        going = [row for row, token in enumerate(chosen) if token is not None]
        if not going:
            break
        if len(going) < len(active):
            active = [active[row] for row in going]
            for memory in memories:
                memory.keep(torch.tensor(going))
        logits = decoder([token for token in chosen if token is not None], place, memories)
        place += 1
    return readings
