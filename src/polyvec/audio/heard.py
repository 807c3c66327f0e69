"""What a model makes of a sound."""

from dataclasses import dataclass, field
from typing import NamedTuple

from polyvec.core.arrays import Matrix


class Phrase(NamedTuple):
    start: float  # seconds
    end: float
    text: str


@dataclass
class Heard:
    """What a model made of a wave: a vector for each of its equal stretches, and any words."""

    vectors: Matrix
    phrases: list[Phrase] = field(default_factory=list)
    language: str | None = None  # that the words are written in
    sounds_like: str | None = None  # another, if that one was forced on it
