"""The commands that give an answer for each input."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import pictures, show
from polyvec.cli.opening import PICTURE_KINDS, TEXT_KINDS, check_options, open_model
from polyvec.cli.options import (
    LIST_FORMS,
    SHEET_FORMS,
    AnyModel,
    ComputeOptions,
    Json,
    SourceColumns,
    Translation,
    as_typed,
    given,
    input_columns,
    listed,
    table_options,
    typed,
    used,
)
from polyvec.core.output_checks import check_not_input
from polyvec.core.progress import count
from polyvec.read.columns import PredictColumns

Input = Annotated[
    str,
    Parameter(
        help="A .txt file (a text on each line), a table, a folder, any one file, or a text of several words."
    ),
]
TABLE_HELP = f"Write your table, with the predictions added, to a {SHEET_FORMS} file."
OTHER_FORMS = ".conllu, .bio, .txt, trees as .svg, or what `caption`, `detect` and `segment` write"
Sheet = Annotated[Path | None, Parameter(alias="-o", help=TABLE_HELP)]
AnyOutput = Annotated[
    Path | None, Parameter(alias="-o", help=f"{TABLE_HELP} Or, where they suit the model, {OTHER_FORMS}.")
]
Top = Annotated[
    int | None, Parameter(name="-k", help="How many to show; by default 1 label, or 5 topics or terms.")
]
EachSecond = Annotated[bool, Parameter(help="Label each second of a sound or video.", show_default=False)]
Tables: Any = table_options(PredictColumns)
SourceTables: Any = table_options(SourceColumns)
TranslationOptions: Any = as_typed(Translation, "Translating")


def predict(
    model: AnyModel,
    input: Input,
    /,
    *,
    output: AnyOutput = None,
    k: Top = None,
    each_second: EachSecond = False,
    names: Annotated[Path | None, Parameter(help="Link a tagger's entities to this table of names.")] = None,
    json: Json = False,
    translation: TranslationOptions = None,
    columns: SourceTables = None,
    compute: ComputeOptions = None,
) -> None:
    """Label, tag, parse, translate or score inputs, or show their strongest topics or terms."""
    check_not_input(output, [input, names])
    options, chosen = (
        typed(translation) | used(names=names, k=k, each_second=each_second),
        input_columns(columns),
    )
    task = options.pop("task", None)
    opened = open_model(
        model, "a model that predicts", compute, methods=("predict", "rank"), from_hub=True, task=task
    )
    if opened.kind in PICTURE_KINDS:
        check_options(opened, options)
        pictures.run(pictures.job_for(Path(input), output, chosen), opened, json)
    elif opened.kind in TEXT_KINDS:
        check_options(opened, options, opened.predict)
        read_texts(opened, path_or_text(input, chosen), output, options, chosen, json)
    else:
        taken = ("k", "each_second") if opened.kind == "classifier" else ("k",)
        check_options(opened, (name for name in options if name not in taken))
        decide(opened, path_or_text(input, chosen), output, k, each_second, chosen, json)


def classify(
    input: Input,
    /,
    *,
    labels: Annotated[str, Parameter(help=f"The labels, {LIST_FORMS}.")],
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
    decide(decider, path_or_text(input, given(columns)), output, k, each_second, given(columns), json)


def path_or_text(input: str, columns: dict[str, Any]) -> Path | str:
    """One word is likelier a mistyped folder than a text, unless its script has no spaces."""
    from polyvec.read.inputs import names_a_path

    if columns or names_a_path(input) or (len(input.split()) < 2 and max(input, default="") < "\u0e00"):
        return Path(input)
    show.note("Taking the input as a text, since no file has that name.")
    return input


def decide(
    model: Any,
    input: Path | str,
    output: Path | None,
    k: int | None,
    each_second: bool,
    columns: dict[str, Any],
    json: bool,
) -> None:
    from polyvec.tasks.predictions import predict

    with show.progress_bar("Predicting") as progress:
        decided = predict(model, input, output, k, each_second, columns, progress)
    for own in decided if json or not output else ():
        show.json_line(own) if json else show.answer(own, labels_of(own))
    show.answered(len(decided), decided, [output])


def labels_of(decision: Mapping[str, Any]) -> str:
    if "error" in decision:
        return ""
    names, scores = (
        (decision["labels"], decision["scores"])
        if "labels" in decision
        else ([decision["label"]], [decision["score"]])
    )
    return ", ".join(f"{name} ({score:.2f})" for name, score in zip(names, scores, strict=True))


def read_texts(
    model: Any,
    input: Path | str,
    output: Path | None,
    options: dict[str, Any],
    columns: dict[str, Any],
    json: bool,
) -> None:
    """Prints a model's first format; but entities and perplexities beside their input."""
    from polyvec.tasks.text_predictions import predict_texts

    with show.progress_bar("Predicting") as progress:
        predicted = predict_texts(model, input, output, options, columns, progress)
    if json:
        for record in predicted.records():
            show.json_line(record)
    elif not output and model.result_name in ("entities", ""):
        for record in predicted.records():
            show.answer(record, record.get("perplexity") or entities_of(record))
    elif not output:
        show.say(next(iter(model.writers.values()))(predicted.results).removesuffix("\n"))
    if model.kind == "grammar":
        tell_of_fragments(predicted.results)
    show.answered(len(predicted.results), map(predicted.record, predicted.failures), [output])


def entities_of(record: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{show.one_line(own['text'])} [{own['label']}{' = ' + own['id'] if 'id' in own else ''}]"
        for own in record.get("entities", ())
    )


def tell_of_fragments(parses: Sequence[Any]) -> None:
    if problems := [one.problem for own in parses for one in own.sentences if one.problem]:
        show.note(f"{count(len(problems), 'sentence')} got only FRAGMENTS; the first because {problems[0]}.")
