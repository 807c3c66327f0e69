"""The `evaluate` command, and how scores are printed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import check_options, open_model
from polyvec.cli.options import (
    AnyModel,
    ComputeOptions,
    Json,
    Translation,
    as_typed,
    given,
    table_options,
    typed,
    used,
)
from polyvec.core.progress import count
from polyvec.read.columns import ScoredColumns

MOST_CLASSES = 30
Tables: Any = table_options(ScoredColumns)
TranslationOptions: Any = as_typed(Translation, "Translating")


def evaluate(
    model: AnyModel,
    data: Path,
    /,
    *,
    json: Json = False,
    tile: Annotated[int | None, Parameter(help="For a detector: also look at squares of this side.")] = None,
    translation: TranslationOptions = None,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Score a model on data that it has not learned from.

    Parameters
    ----------
    data
        Data in the form that the model was trained on. For words, analogies (four words a line, under
        ": section" lines) or pairs (two words and a rating a line).
    """
    options = given(columns) | typed(translation) | used(tile=tile)
    task = options.pop("task", None)
    opened = open_model(
        model, "a model that has scores", compute, methods=("evaluate",), from_hub=True, task=task
    )
    check_options(opened, options, opened.evaluate)
    scores = opened.evaluate(data, **options)
    if json:
        show.json_line(scores)
    elif opened.kind == "classifier":
        show_classifier_scores(scores)
    else:
        show_scores(scores)


def show_scores(found: Mapping[str, Any], indent: str = "") -> None:
    for name, value in found.items():
        if isinstance(value, Mapping):
            show.say(indent + name)
            show_scores(value, indent + "  ")
        elif value is not None:
            show.say(f"{indent + name:32}{value:>9{'.3f' if isinstance(value, float) else ','}}")


def show_classifier_scores(found: Mapping[str, Any]) -> None:
    low, high = found["interval"]
    by = f", by {found['method']}" if "method" in found else ""
    show.say(
        f"Accuracy {found['accuracy']:.3f} (95% interval {low:.3f} to {high:.3f}) "
        f"on {count(found['rows'], 'row')}{by}."
    )
    micro = f", micro F1 {found['micro_f1']:.3f}" if "micro_f1" in found else ""
    show.say(
        f"Always giving the commonest answer scores {found['majority_baseline']:.3f}. "
        f"Macro F1 {found['macro_f1']:.3f}{micro}."
    )
    classes = list(found["classes"].items())
    if len(classes) > MOST_CLASSES:
        show.say(f"The {MOST_CLASSES} weakest of {len(classes):,} classes:")
        classes = sorted(classes, key=lambda own: own[1]["f1"])[:MOST_CLASSES]
    width = max(len(show.one_line(name, 30)) for name, _ in classes)
    show.say(f"  {'':{width}}  precision  recall     F1    rows")
    for name, own in classes:
        show.say(
            f"  {show.one_line(name, 30):{width}}  {own['precision']:9.3f}  {own['recall']:6.3f}  "
            f"{own['f1']:5.3f}  {own['rows']:6,}"
        )
