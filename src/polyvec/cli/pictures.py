"""The commands that describe, search through and restyle pictures."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import check_options, open_model
from polyvec.cli.options import (
    LIST_FORMS,
    ComputeOptions,
    Json,
    as_typed,
    given,
    listed,
    table_options,
    typed,
)
from polyvec.core.catalogue import DETECTOR, VISION_LANGUAGE
from polyvec.core.errors import PolyvecError, UnreadableFile
from polyvec.core.output_checks import check_not_input
from polyvec.read.columns import FileColumns
from polyvec.tasks.locate.settings import Finding
from polyvec.tasks.paint.settings import StyleSettings

Input = Annotated[
    Path, Parameter(help="A picture, a video, a folder, a table of files, or COCO annotations.")
]
Output = Annotated[
    Path | None,
    Parameter(
        alias="-o", help="A picture, a .json file or a folder, which each get both; or a table such as .csv."
    ),
]
Detail = Annotated[
    bool,
    Parameter(
        help="Also look at each part of a picture, as small print needs; far slower.", show_default=False
    ),
]
Tables: Any = table_options(FileColumns)
FindingOptions: Any = as_typed(Finding, "Objects")
StyleOptions: Any = as_typed(StyleSettings)


def opened(name: str, kinds: tuple[str, ...], what: str, compute: Any, detail: bool = False) -> Any:
    model = open_model(name, what, compute, kinds=kinds, from_hub=True)
    if detail:
        check_options(model, ["detail"], type(model))
        model.detail = True
    return model


def job_for(input: Path, output: Path | None, columns: dict[str, Any]) -> Any:
    from polyvec.tasks.picture_outputs import Job

    return Job(input, output, columns)


def run(job: Any, model: Any, json: bool, **options: Any) -> None:
    failed = []
    with show.progress_bar("Looking") as progress:
        for own in job.run(model, progress, **options):
            if isinstance(own, UnreadableFile):
                failed.append(record := {"input": str(own.path), "error": own.cause})
                show.json_line(record) if json else show.answer(record, "")
            else:
                show.json_line(own.to_json()) if json else show.answer(own.scene.place(), gist_of(own))
    show.answered(len(job.inputs), failed, job.written)


def gist_of(result: Any) -> str:
    if hasattr(result, "objects"):
        labels = Counter(own.label for own in result.objects)
        return ", ".join(f"{times} {name}" for name, times in labels.items())
    if hasattr(result, "shares"):
        return ", ".join(f"{name} {share:.1%}" for name, share in result.shares.items())
    if hasattr(result, "style_loss"):
        return style_gist(result.to_json())
    return " ".join(result.text.split()) + (f" ({result.chances[result.text]:.2f})" if result.chances else "")


def style_gist(facts: dict[str, Any]) -> str:
    return f"style loss from {facts['style_loss_before']:.3g} to {facts['style_loss']:.3g}"


def caption(
    input: Input,
    /,
    *,
    model: Annotated[
        str, Parameter(help="A vision-language model, or a captioner's folder.")
    ] = VISION_LANGUAGE,
    detail: Detail = False,
    output: Output = None,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Describe each picture or video."""
    job = job_for(input, output, given(columns))
    writer = opened(model, ("vision-language", "captioner"), "a model that writes captions", compute, detail)
    run(job, writer, json)


def ask(
    input: Input,
    question: Annotated[str, Parameter(help="What to ask of each.")],
    /,
    *,
    choices: Annotated[
        str, Parameter(help=f"The answers to choose from, {LIST_FORMS}.", show_default=False)
    ] = "",
    model: Annotated[
        str, Parameter(help="A vision-language model, or a classifier of questions and pictures.")
    ] = VISION_LANGUAGE,
    detail: Detail = False,
    output: Output = None,
    json: Json = False,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Answer a question about each picture or video."""
    from polyvec.tasks.describe.answers import Answerer, check_question

    check_not_input(output, [choices])
    job = job_for(input, output, given(columns))
    check_question([question], answers := listed(choices))
    answerer = opened(
        model, ("vision-language", "classifier"), "a model that answers questions", compute, detail
    )
    answerer = Answerer(answerer) if answerer.kind == "classifier" else answerer
    run(job, answerer, json, question=question, choices=answers)


def detect(
    input: Input,
    /,
    *,
    model: Annotated[str, Parameter(help="A detector's folder or Hugging Face id.")] = DETECTOR,
    output: Output = None,
    json: Json = False,
    finding: FindingOptions = None,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Find the objects in each picture, or each second of a video."""
    Finding(**typed(finding))  # checked before a model is loaded
    job = job_for(input, output, given(columns))
    run(job, opened(model, ("detector",), "a detector", compute), json, **typed(finding))


def segment(
    input: Input,
    /,
    *,
    model: Annotated[str, Parameter(help="A segmenter, or a detector that learned masks.")],
    output: Output = None,
    json: Json = False,
    finding: FindingOptions = None,
    columns: Tables = None,
    compute: ComputeOptions = None,
) -> None:
    """Give each pixel its class, or its object, and write masks and an overlay."""
    job = job_for(input, output, given(columns))
    marker = opened(model, ("segmenter", "detector"), "a segmenter or a detector with masks", compute)
    if not getattr(marker, "has_masks_", True):
        raise PolyvecError(f"{model} finds boxes but no masks. Use `polyvec detect`.")
    check_options(marker, typed(finding), marker.predict)
    run(job, marker, json, **typed(finding))


def stylize(
    content: Annotated[
        Path | None, Parameter(help="A picture or a folder; with none, it makes a texture.")
    ] = None,
    /,
    *,
    style: Annotated[Path, Parameter(help="The picture whose manner to take.")],
    output: Annotated[Path, Parameter(alias="-o", help="A picture, or a folder for several.")],
    json: Json = False,
    settings: StyleOptions = None,
) -> None:
    """Paint a picture in the manner of another."""
    from polyvec.tasks.paint.job import style_job, synthesize_texture
    from polyvec.tasks.paint.style import Stylizer

    stylizer = Stylizer(**typed(settings))
    if content:
        job, painting = style_job(content, style, output)
        return run(job, stylizer, json, style=painting)
    with show.progress_bar("Painting") as progress:
        facts = synthesize_texture(stylizer, style, output, progress)
    show.json_line(facts) if json else show.say(f"{style_gist(facts).capitalize()}.")
    show.wrote(output)
