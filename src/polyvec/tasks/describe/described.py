"""A caption or an answer, and captions' scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from polyvec.read.scenes import Scene, shrunk
from polyvec.vision.overlays import canvas, captioned, sheet

WORD_SIDE = 200  # pixels along the picture for one word


@dataclass
class Described:
    scene: Scene
    text: str
    question: str | None = None
    chances: dict[str, float] = field(default_factory=dict)  # of the choices, likeliest first
    # Each word of a trained captioner, with its attention: (grid, grid) for a picture, (frames,) for a video.
    looks: list[tuple[str, np.ndarray]] = field(default_factory=list, repr=False)

    def rows(self) -> list[dict[str, Any]]:
        asked = {"question": self.question} if self.question else {}
        chosen = {"label": self.text, "score": self.chances[self.text]} if self.chances else {}
        return [asked | {"text": self.text} | chosen]

    def to_json(self) -> dict[str, Any]:
        return self.scene.place() | self.rows()[0] | ({"scores": self.chances} if self.chances else {})

    def draw(self) -> Image.Image:
        """The picture or frames over the text; and under it, where each word looked."""
        pictures = self.scene.pictures
        shown = (
            canvas(pictures[0], 800)[0]
            if len(pictures) == 1
            else sheet([shrunk(own, 300) for own in pictures], 4)
        )
        top = captioned(shown, filter(None, (self.question, self.text)))
        if not self.looks:
            return top
        small = [canvas(own, WORD_SIDE)[0] for own in pictures]
        words = sheet(
            [captioned(lit(small, weights), [word], 15) for word, weights in self.looks],
            max(4, top.width // WORD_SIDE),
        )
        whole = Image.new("RGB", (max(top.width, words.width), top.height + words.height), "white")
        whole.paste(top)
        whole.paste(words, (0, top.height))
        return whole


def lit(pictures: list[Image.Image], weights: np.ndarray) -> Image.Image:
    """Bright where the attention lies; of a video, the frame that got most."""
    if weights.ndim == 1:
        return pictures[weights.argmax()]
    light = Image.fromarray((40 + 215 * weights / weights.max()).astype(np.uint8)).resize(
        pictures[0].size, Image.Resampling.BICUBIC
    )
    return Image.composite(pictures[0], Image.new("RGB", pictures[0].size), light)


def caption_scorer(references: Sequence[Sequence[str]]) -> Any:
    """From a text for each picture to BLEU, without case or punctuation, as COCO scores captions."""
    from sacrebleu.metrics import BLEU

    def plain(text: str) -> str:
        return " ".join(re.findall(r"[\u3040-\u9fff]|\w+", text.lower()))

    streams = [
        [plain(own[at]) if at < len(own) else None for own in references]
        for at in range(max(map(len, references)))
    ]
    metric = BLEU(tokenize="none", references=streams)  # type: ignore[arg-type]
    return lambda texts: metric.corpus_score(list(map(plain, texts)), None).score
