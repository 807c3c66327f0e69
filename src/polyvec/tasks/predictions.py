"""The work behind `polyvec predict` and `polyvec classify`: a decision for each row, to show or to write."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import Progress
from polyvec.core.sheets import SHEETS, write_sheet
from polyvec.read.collection import text_or_error
from polyvec.read.examples import Clip, Examples, examples_from


def predict(
    model: Any,
    source: Path,
    output: Path | None,
    k: int | None,
    each_second: bool,
    columns: dict[str, Any],
    progress: Progress,
) -> Iterator[dict[str, Any]]:
    """With an `output`, also write the user's table with the decisions added, once they are all made."""
    if output and output.suffix.lower() not in SHEETS:
        raise UsageError(f"The output must end in one of {', '.join(SHEETS)}.")
    is_training_data = output and hasattr(model, "learned_from") and model.learned_from(output)
    if output and output.exists() and (is_training_data or (source.exists() and output.samefile(source))):
        raise PolyvecError(f"{output} is an input. Choose another name for the output.")
    if k is not None and k < 1:
        raise UsageError(f"k is {k}; it must be at least 1.")
    examples = examples_from(source, columns, labelled=False, split="all", usual=model.columns_)
    if each_second:
        from polyvec.tasks.classify.decisions import by_second

        examples = by_second(examples)
    found = (
        model.decisions(examples, k or 1, progress)
        if hasattr(model, "decisions")
        else ranked(model, examples, k or 5)
    )
    decided = []
    for row, decision in enumerate(found):
        decided.append(place_of(examples, row) | decision)
        yield decided[-1]
    if output:
        write_sheet(output, *with_decisions(examples, decided))


def place_of(examples: Examples, row: int) -> dict[str, Any]:
    place: dict[str, Any] = {"id": examples.ids[row]} if examples.ids else {}
    if isinstance(clip := examples.rows[row][-1], Clip):
        ends = {"start_seconds": clip.start, "end_seconds": clip.end if clip.end < float("inf") else None}
        return place | {"input": str(clip.path)} | ends
    return place | {"input": examples.name(row) if any(examples.rows[row]) else ""}


def ranked(model: Any, examples: Examples, k: int) -> Iterator[dict[str, Any]]:
    """The strongest topics or terms, in the form of a classifier's decisions."""
    texts = [text_or_error(row[0] or "") for row in examples.rows]
    for text, own in zip(
        texts, model.rank([text if isinstance(text, str) else "" for text in texts], k), strict=True
    ):
        if not own:
            yield {"label": None, "error": getattr(text, "cause", "it has no word that the model knows")}
            continue
        names, scores = [name for name, _ in own], [round(score, 6) for _, score in own]
        yield {"label": names[0], "score": scores[0], "labels": names, "scores": scores}


def with_decisions(examples: Examples, decided: list[dict[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    def prediction(own: dict[str, Any]) -> list[Any]:
        if "label" in own or own["labels"] is None:
            return [own.get("label"), own.get("score")]
        return ["; ".join(map(str, own["labels"])), min(own["scores"], default=None)]

    if examples.table:
        names, rows = list(examples.table.columns), [list(row) for row in examples.table.rows()]
    else:
        names = [
            name
            for name in ("id", "input", "start_seconds", "end_seconds")
            if any(name in own for own in decided)
        ]
        rows = [[own.get(name) for name in names] for own in decided]
    has_errors = any("error" in own for own in decided)
    for name in ["prediction", "confidence"] + ["error"] * has_errors:
        taken = {own.casefold() for own in names}
        names.append(
            next(
                own for own in (name, *(f"{name} {n}" for n in range(2, len(names) + 3))) if own not in taken
            )
        )
    return names, [
        row + prediction(own) + [own.get("error")] * has_errors
        for row, own in zip(rows, decided, strict=True)
    ]
