"""The commands that label, explain and group."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import pictures, reports, show, texts
from polyvec.cli.models import AnyModel
from polyvec.cli.options import (
    ComputeOptions,
    Json,
    StorePath,
    check_options,
    given,
    listed,
    open_store,
    open_trained,
    table_options,
    typed,
)
from polyvec.core.saving import STORE_MARK, check_not_input
from polyvec.read.columns import PredictColumns
from polyvec.read.item import Kind

Input = Annotated[
    Path, Parameter(help="A .txt file (a text on each line), a table, a folder or any one file.")
]
Sheet = Annotated[
    Path | None,
    Parameter(
        alias="-o", help="Write your table with the prediction added: .xlsx, .csv, .tsv, .parquet or .jsonl."
    ),
]
Members = Annotated[
    Path | None, Parameter(alias="-o", help="Write every member to a .csv, .xlsx or .parquet.")
]
Top = Annotated[int | None, Parameter(name="-k", help="How many labels, topics or terms to show.")]
EachSecond = Annotated[bool, Parameter(help="Label each second of a sound or video.", show_default=False)]
OnlyKind = Annotated[Kind | None, Parameter(help="Only files of this kind.")]
Under = Annotated[Path | None, Parameter(help="Only files under this folder.")]
Tables: Any = table_options(PredictColumns)


def predict(
    model: AnyModel,
    input: Input,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    k: Top = None,
    each_second: EachSecond = False,
    names: Annotated[Path | None, Parameter(help="Link a tagger's entities to this table of names.")] = None,
    source_column: Annotated[
        str | None, Parameter(help="Another name for --text-column.", group="Tables")
    ] = None,
    json: Json = False,
    translation: texts.TranslationOptions = None,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Label, tag, parse, translate or score inputs, or show their strongest topics or terms.

    Parameters
    ----------
    output
        Your table with the prediction added: .xlsx, .csv, .tsv, .parquet or .jsonl. Or, where they suit the
        model, .conllu, .bio, .txt, trees as .svg, or what `caption`, `detect` and `segment` write.
    """
    check_not_input(output, [input, names])
    columns = PredictColumns(**given(columns) | ({"text_column": source_column} if source_column else {}))
    options = typed(translation) | ({"names": names} if names else {})
    opened = open_trained(
        model, ("predict", "rank"), "a model that predicts", compute, task=options.pop("task", None)
    )
    if opened.kind in pictures.KINDS:
        check_options(opened, [*options, *["k"] * bool(k), *["each_second"] * each_second])
        return pictures.run(pictures.job_for(input, output, columns), opened, json)
    if opened.kind not in texts.KINDS:
        check_options(opened, options)
        return decide(opened, input, output, k, each_second, json, columns)
    check_options(opened, [*options, *["k"] * bool(k), *["each_second"] * each_second], opened.predict)
    texts.predict(opened, input, output, options, given(columns), json)


def classify(
    input: Input,
    /,
    *,
    labels: Annotated[
        str, Parameter(help="The labels, with commas between; or a .txt file with one on each line.")
    ],
    model: Annotated[
        str | None, Parameter(help="By default minilm for text and siglip2 for pictures and video.")
    ] = None,
    template: Annotated[str | None, Parameter(help="A sentence with {} for the label.")] = None,
    output: Sheet = None,
    k: Top = None,
    each_second: EachSecond = False,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Label texts, pictures or videos with no training, by the labels' own words."""
    from polyvec.tasks.classify.zero_shot import ZeroShot

    check_not_input(output, [input, labels, model])
    decider = ZeroShot(labels=listed(labels), model=model, template=template, **given(compute))
    decide(decider, input, output, k, each_second, json, columns)


def decide(
    model: Any, input: Path, output: Path | None, k: int | None, each_second: bool, json: bool, columns: Any
) -> None:
    from polyvec.tasks.predictions import predict

    with show.progress_bar("Predicting") as progress:
        decided = list(predict(model, input, output, k, each_second, given(columns), progress))
    reports.decisions(decided, output, json)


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
    row: Annotated[int, Parameter(help="Which row, line or search hit, from 1.")] = 1,
    task: Annotated[str | None, Parameter(help="A pretrained translator's task.")] = None,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Show why a classifier chose its label, where a translator looked, or why a search found a hit."""
    from polyvec.tasks.explain.job import explain_input, explain_query

    check_not_input(output, [input])
    if Path(model, STORE_MARK).exists():
        found = explain_query(open_store(Path(model), compute), input, row, output)
    else:
        opened = open_trained(
            model, ("explain",), "a classifier, a translator or a store", compute, task=task
        )
        found = explain_input(opened, input, row, label, output, given(columns))
    show.json_line(found.to_json()) if json else reports.explanation(found)
    if output:
        show.wrote(output)


def store_to_group(store: Path | None, output: Path | None, *inputs: str) -> Any:
    """The output is checked first, since grouping a large store takes minutes."""
    from polyvec.core.sheets import check_sheet

    check_not_input(output, inputs)
    if output:
        check_sheet(output)
    opened = open_store(store)
    opened.check_output(output)
    return opened


def cluster(
    *,
    count: Annotated[
        int | None, Parameter(alias="-k", help="Groups for each kind; by default, as many as suit it.")
    ] = None,
    labels: Annotated[
        str, Parameter(help="Name each group by the nearest of these.", show_default=False)
    ] = "",
    output: Members = None,
    kind: OnlyKind = None,
    under: Under = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """Group the store's files and rows by what they are about."""
    from polyvec.tasks.cluster import find_clusters

    found = find_clusters(
        store_to_group(store, output, labels), count, labels=listed(labels), kind=kind, under=under
    )
    reports.groups([asdict(own) for own in found], "cluster", output, json)


def duplicates(
    *,
    threshold: Annotated[float | None, Parameter(help="The cosine from which two are near copies.")] = None,
    output: Members = None,
    kind: OnlyKind = None,
    under: Under = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """List exact and near copies in the store. It deletes nothing."""
    from polyvec.tasks.duplicates import find_duplicates

    found = find_duplicates(store_to_group(store, output), threshold=threshold, kind=kind, under=under)
    reports.groups([asdict(own) for own in found], "group", output, json)
