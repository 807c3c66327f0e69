"""The work behind `polyvec predict` and `polyvec classify`: a decision for each row, to show or to write."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UnreadableFile, check_k
from polyvec.core.output_checks import check_not_input
from polyvec.core.progress import Progress
from polyvec.core.saved import Saved
from polyvec.core.sheets import check_sheet, write_sheet
from polyvec.read.collection import text_or_error
from polyvec.read.examples import Clip, Examples, examples_from
from polyvec.read.formats import kind_of


def predict(
    model: Any,
    source: Path | str,
    output: Path | None,
    k: int | None,
    each_second: bool,
    columns: dict[str, Any],
    progress: Progress,
) -> list[dict[str, Any]]:
    """With an `output`, also write the user's table with the decisions added. A string is a text."""
    if output:
        check_sheet(output)
    if k is not None:
        check_k(k)
    examples = examples_from(
        [source] if isinstance(source, str) else source,
        columns,
        labelled=False,
        split="all",
        usual=model.columns_,
    )
    check_output(output, model, source, examples.rows)
    if each_second:
        examples = by_second(examples)
    found = (
        model.decisions(examples, k or 1, progress)
        if hasattr(model, "decisions")
        else ranked(model, examples, k or 5)
    )
    decided = [place_of(examples, row) | decision for row, decision in enumerate(found)]
    name = repr(source) if isinstance(source, str) else next(files_in(examples.rows), None)
    if name and all("error" in own for own in decided):
        raise PolyvecError(f"There is no answer for {name}: {decided[0]['error']}.")
    if output:
        write_sheet(output, *with_decisions(examples, decided, each_second))
    return decided


def files_in(rows: Iterable[tuple[Any, ...]]) -> Iterator[Path]:
    values = (own.path if isinstance(own, Clip) else own for row in rows for own in row)
    return (own for own in values if isinstance(own, Path))


def check_output(
    output: Path | None, model: Any, source: Path | str, rows: Iterable[tuple[Any, ...]]
) -> None:
    """Refuse the source, a file that its rows name, and what the model was trained on."""
    if output:
        check_not_input(output, chain([source], files_in(rows)))
        if isinstance(model, Saved):
            model._output(output)


def by_second(examples: Examples) -> Examples:
    """A row for each second of each sound or video file."""
    from polyvec.encoders.timeline import seconds_of

    def seconds(row: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        if not isinstance(row[-1], os.PathLike) or kind_of(Path(row[-1])) not in ("audio", "video"):
            return [row]
        try:
            return [(*row[:-1], clip) for clip in seconds_of(Path(row[-1]))]
        except UnreadableFile:
            return [(*row[:-1], Clip(Path(row[-1]), 0, 1))]  # which fails again, with its cause

    parts = list(map(seconds, examples.rows))
    seconds_of_rows = examples.take([row for row, own in enumerate(parts) for _ in own])
    seconds_of_rows.rows = [row for own in parts for row in own]
    if table := examples.table:
        cells = [row for row, own in zip(table.rows(), parts, strict=True) for _ in own]
        seconds_of_rows.table = replace(table, rows=cells.copy)
    return seconds_of_rows


def new_names(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A table's columns and then more, numbered where a name is taken."""
    names = list(names)
    for name in wanted:
        taken = {own.casefold() for own in names}
        names.append(
            next(own for number in count(1) if (own := name + f" {number}" * (number > 1)) not in taken)
        )
    return names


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


def with_decisions(
    examples: Examples, decided: list[dict[str, Any]], timed: bool
) -> tuple[list[str], list[list[Any]]]:
    names, rows = [], [[] for _ in decided]  # type: ignore[var-annotated]
    if examples.table:
        names, rows = list(examples.table.columns), [list(row) for row in examples.table.rows()]
    added = list(map(cells_of, decided))
    wanted = ["id", "input"] * (not names) + ["start_seconds", "end_seconds"] * (timed or not names)
    wanted = [
        name
        for name in (*wanted, "prediction", "confidence", "next likeliest", "error")
        if any(name in own for own in added)
    ]
    return new_names(names, wanted), [
        row + [own.get(name) for name in wanted] for row, own in zip(rows, added, strict=True)
    ]


def cells_of(decision: dict[str, Any]) -> dict[str, Any]:
    labels, scores = decision.get("labels") or [], decision.get("scores", [])
    if "label" not in decision:
        return decision | {"prediction": "; ".join(map(str, labels)), "confidence": min(scores, default=None)}
    others = "; ".join(f"{name} ({score:.2f})" for name, score in zip(labels[1:], scores[1:], strict=True))
    cells = {"prediction": decision["label"], "confidence": decision.get("score")}
    return decision | cells | ({"next likeliest": others} if others else {})
