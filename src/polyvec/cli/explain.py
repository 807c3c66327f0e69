"""The `explain` command."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import check_options, open_model, open_store, refuse_options
from polyvec.cli.options import ComputeOptions, Json, SourceColumns, given, input_columns, table_options, used
from polyvec.core.output_checks import check_not_input
from polyvec.core.saving import STORE_MARK

EXAMPLES, WORDS = 3, 8
Tables: Any = table_options(SourceColumns)


def explain(
    model: Annotated[str, Parameter(help="A classifier, a translator or a store.")],
    input: Annotated[str, Parameter(help="A file, a table or a text; for a store, the words to search for.")],
    /,
    *,
    output: Annotated[
        Path | None,
        Parameter(alias="-o", help="An .html page or a .png; for a translator, a .png, .svg or .pdf."),
    ] = None,
    label: Annotated[str | None, Parameter(help="Explain this label rather than the likeliest.")] = None,
    row: Annotated[
        int | None,
        Parameter(help="Which input or search hit, from 1; of a table, the sheet's row or the file's line."),
    ] = None,
    task: Annotated[str | None, Parameter(help="A pretrained translator's task.")] = None,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Show why a classifier chose its label, where a translator looked, or why a search found a hit."""
    from polyvec.tasks.explain.job import explain_input, explain_query

    check_not_input(output, [input])
    if Path(model, STORE_MARK).exists():
        refuse_options(used(label=label, task=task) | given(columns), "a store")
        found = explain_query(open_store(Path(model), compute), input, 1 if row is None else row, output)
    else:
        what = "a classifier, a translator or a store"
        opened = open_model(model, what, compute, methods=("explain",), from_hub=True, task=task)
        check_options(opened, used(label=label), opened.explain)
        found = explain_input(opened, input, row, label, output, input_columns(columns))
    show.json_line(found.to_json()) if json else show_explanation(found)
    if output:
        show.wrote(output)


def show_explanation(found: Any) -> None:
    if hasattr(found, "target"):
        show.say(found.text)
        for token, weights in zip(found.target, found.weights, strict=True):
            show.say(f"  {token}\t{found.source[weights.argmax()]} ({weights.max():.2f})")
        return
    show.say(f"{found.label} ({found.score:.2f})")
    ranked = sorted(found.words, key=lambda own: -abs(own[1]))[:WORDS]
    for title, sign in (("For", 1), ("Against", -1)):
        if words := [show.one_line(word, 40) for word, weight in ranked if weight * sign > 0]:
            show.say(f"{title}: {' | '.join(words)}")
    if found.seconds:
        strongest = sorted(found.seconds, key=lambda own: -own[1])[:WORDS]
        show.say(
            f"Deciding seconds: {', '.join(f'{show.clock(at)} ({chance:.2f})' for at, chance in strongest)}"
        )
    if found.modalities:
        show.say(f"Shares: {', '.join(f'{name} {share:.0%}' for name, share in found.modalities.items())}")
    for row in found.neighbours[:EXAMPLES]:
        show.say(f"Like {row['id']} ({row['label']}): {show.one_line(row['input'])}")
