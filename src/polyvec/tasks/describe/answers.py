"""Answering with a classifier that learned from questions and pictures."""

from collections.abc import Sequence
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.read.scenes import Scene
from polyvec.tasks.classify.labels import key_of
from polyvec.tasks.describe.described import Described
from polyvec.tasks.looking import Looking

LONGEST_QUESTION = 4000  # characters
SHOWN = 5  # answers


def check_question(questions: Sequence[Any], choices: Sequence[str]) -> None:
    if any(own is not None and not 0 < len(own.strip()) <= LONGEST_QUESTION for own in questions):
        raise UsageError(f"A question has from 1 to {LONGEST_QUESTION:,} characters.")
    are_apart = 1 < len({own.strip().casefold() for own in choices} - {""}) == len(choices)
    if choices and (isinstance(choices, str) or not are_apart):
        raise UsageError("Give a list of two choices or more, all different.")


class Answerer(Looking):
    takes_whole_videos, side = True, 512

    def __init__(self, classifier: Any) -> None:
        self._classifier, self.runtime = classifier, classifier.runtime
        self._slots = {view.modality: view.slot for view in classifier.views_}
        if not {"text", "picture"} <= self._slots.keys():
            raise UsageError(
                "This classifier did not learn from both questions and pictures. Use `polyvec predict`."
            )

    def _look(self, scenes: list[Scene], question: str, choices: Sequence[str] = ()) -> list[Described]:  # type: ignore[override]
        names = {key_of(own): str(own) for own in self._classifier.classes_}
        if unknown := [own for own in choices if key_of(own) not in names]:
            raise UsageError(
                f"The classifier has no answer {unknown[0]!r}, only {', '.join([*names.values()][:20])}."
            )
        order = 1 if self._slots["text"] < self._slots["picture"] else -1
        rows = [(question, own.held[0] if own.page else own.source)[::order] for own in scenes]
        wanted, found = {*map(key_of, choices)} or names.keys(), []
        for scene, chances in zip(scenes, self._classifier.predict_proba(rows).tolist(), strict=True):
            ranked = sorted(
                ((chance, names[key]) for key, chance in zip(names, chances, strict=True) if key in wanted),
                reverse=True,
            )
            total = sum(chance for chance, _ in ranked) or 1
            shown = {name: round(chance / total, 4) for chance, name in ranked[: len(choices) or SHOWN]}
            found.append(Described(scene, ranked[0][1], question, shown))
        return found
