"""A pretrained model that writes about pictures and video."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from polyvec.core.catalogue import VISION_LANGUAGE
from polyvec.core.compute import Compute
from polyvec.core.errors import UsageError
from polyvec.core.progress import Progress, silent
from polyvec.core.settings import setting
from polyvec.encoders.downloading import locate
from polyvec.encoders.files import ModelFiles
from polyvec.nets.runtime import Runtime
from polyvec.read.scenes import Scene, picture_inputs
from polyvec.read.text import well_formed
from polyvec.tasks.describe.answers import check_question
from polyvec.tasks.describe.captions import captions_from
from polyvec.tasks.describe.described import Described, caption_scorer
from polyvec.tasks.describe.speakers import Borrowed, Smol
from polyvec.tasks.looking import Looking

CAPTION = "Give a short caption for this {}."
BRIEFLY = "\nGive a very brief answer."  # told to answer with yes or no, SmolVLM leans far toward no
CAPTION_TOKENS, ANSWER_TOKENS = 64, 200


@dataclass(eq=False)
class VisionLanguage(Looking, Compute):
    """Captions and answers.

    >>> VisionLanguage().ask(Path("beach.jpg"), "Is there a dog?", choices=["yes", "no"])[0].text
    'yes'
    """

    model: str | Path = VISION_LANGUAGE
    detail: bool = setting(False, "Also look at each part of a picture, as small print needs; far slower.")

    kind, takes_whole_videos = "vision-language", True

    @cached_property
    def files(self) -> ModelFiles:
        return locate(self.model)

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self)

    @property
    def side(self) -> int | None:  # type: ignore[override]
        return None if self.detail else 512

    @cached_property
    def _speaker(self) -> Smol | Borrowed:
        return (Smol if Smol.runs(self.files) and not self.detail else Borrowed)(self.files, self.runtime)

    def predict(self, X: Any, *, progress: Progress = silent) -> list[Described]:
        """A caption for each picture, page or video. `X` is one, a list, a folder or a table."""
        return self._results(X, progress)

    caption = predict

    def ask(
        self,
        X: Any,
        question: str | Sequence[str],
        *,
        choices: Sequence[str] = (),
        progress: Progress = silent,
    ) -> list[Described]:
        """`question` may be a list, with one for each input. With `choices`, the answer is the likeliest."""
        inputs = picture_inputs(X)
        if not isinstance(question, str) and len(question) != len(inputs):
            raise UsageError(f"There are {len(inputs)} inputs and {len(question)} questions.")
        question = question if isinstance(question, str) else list(question)
        return self._results(inputs, progress, question=question, choices=choices)

    def evaluate(self, X: Any, y: Any = None, **columns: Any) -> dict[str, Any]:
        inputs, references = captions_from(X, y, "test", **columns)
        written = {own.scene.row: own.text for own in reversed(self.predict(inputs))}
        return {
            "pictures": len(inputs),
            "bleu": caption_scorer(references)([written[row] for row in range(len(inputs))]),
        }

    def _look(  # type: ignore[override]
        self, scenes: list[Scene], question: Any = None, choices: Sequence[str] = ()
    ) -> list[Described]:
        questions = [
            question if question is None or isinstance(question, str) else question[own.row] for own in scenes
        ]
        check_question(questions, choices)
        speaker, found = (
            self._speaker,
            [Described(scene, "", own) for scene, own in zip(scenes, questions, strict=True)],
        )
        listed = f"\nAnswer with {', '.join(choices[:-1])} or {choices[-1]}." if choices else ""
        if {own.lower() for own in choices} == {"yes", "no"}:
            listed = BRIEFLY

        def prompt_of(own: Described) -> str:
            return (
                well_formed(own.question + listed)
                if own.question
                else CAPTION.format("video" if len(own.scene.held) > 1 else "image")
            )

        def run(group: list[Described]) -> None:
            asked = [(own.scene.held, prompt_of(own)) for own in group]
            if choices:
                for own, chances in zip(group, speaker.weigh(asked, choices), strict=True):
                    ranked = sorted(zip(choices, chances, strict=True), key=lambda pair: -pair[1])
                    own.text, own.chances = ranked[0][0], {name: round(chance, 4) for name, chance in ranked}
                return
            for own, (text, is_whole) in zip(
                group,
                speaker.write(asked, CAPTION_TOKENS if question is None else ANSWER_TOKENS),
                strict=True,
            ):
                own.text = text.strip() if is_whole else whole_sentences(text.strip())

        def length_of(own: Described) -> tuple[int, int]:
            return len(own.scene.held), speaker.length(prompt_of(own))

        size = math.ceil(len(found) / self.runtime.threads) if self.runtime.on_cpu else len(found)
        alike = [list(group) for _, group in groupby(sorted(found, key=length_of), length_of)]
        self.runtime.map(run, [own[at : at + size] for own in alike for at in range(0, len(own), size)])
        return found


def whole_sentences(text: str) -> str:
    """Of a text that had not ended. The dots say so."""
    return (found[0] if (found := re.match(r"(?s).*[.!?](?=\s)", text)) else text) + " ..."
