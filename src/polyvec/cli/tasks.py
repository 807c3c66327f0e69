"""The commands that label, explain and group."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import reports, show
from polyvec.cli.models import SavedModel, open_trained
from polyvec.cli.options import ComputeOptions, Json, StorePath, given, open_store, table_options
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
    model: SavedModel,
    input: Input,
    /,
    *,
    output: Sheet = None,
    k: Top = None,
    each_second: EachSecond = False,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Label inputs with a classifier, or show their strongest topics or terms."""
    opened = open_trained(
        model, ("decisions", "rank"), "a classifier, or an lda, bow or tfidf model", compute
    )
    decide(opened, input, output, k, each_second, json, columns)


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

    decider = ZeroShot(labels=listed(labels), model=model, template=template, **given(compute))
    decide(decider, input, output, k, each_second, json, columns)


def listed(labels: str) -> list[str]:
    from polyvec.read.inputs import read_lines

    if labels.lower().endswith(".txt"):
        return read_lines(Path(labels))
    return [label.strip() for label in labels.split(",") if label.strip()]


def decide(
    model: Any, input: Path, output: Path | None, k: int | None, each_second: bool, json: bool, columns: Any
) -> None:
    from polyvec.tasks.predictions import predict

    with show.progress_bar("Predicting") as progress:
        decided = list(predict(model, input, output, k, each_second, given(columns), progress))
    reports.decisions(decided, output, json)


def explain(
    model: Annotated[Path, Parameter(help="A classifier's folder, or a store.")],
    input: Annotated[str, Parameter(help="A file, a table or a text; for a store, the words to search for.")],
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", help="An .html page or a .png.")] = None,
    label: Annotated[str | None, Parameter(help="Explain this label rather than the likeliest.")] = None,
    row: Annotated[int, Parameter(help="Which row, line or search hit, from 1.")] = 1,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Show why a classifier chose its label, or why a search found a hit."""
    from polyvec.read.walk import STORE_MARK
    from polyvec.tasks.explain.job import explain_input, explain_query

    if (model / STORE_MARK).exists():
        found = explain_query(open_store(model, compute), input, row, output)
    else:
        opened = open_trained(model, ("explain",), "a classifier or a store", compute)
        found = explain_input(opened, input, row, label, output, given(columns))
    show.json_line(found.to_json()) if json else reports.explanation(found)
    if output:
        show.wrote(output)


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

    opened = open_store(store)
    opened.check_output(output)
    found = find_clusters(opened, count, labels=listed(labels), kind=kind, under=under)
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

    opened = open_store(store)
    opened.check_output(output)
    found = find_duplicates(opened, threshold=threshold, kind=kind, under=under)
    reports.groups([asdict(own) for own in found], "group", output, json)
