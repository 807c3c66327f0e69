"""The commands that describe, search through and restyle pictures."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.options import (
    ComputeOptions,
    Json,
    as_typed,
    check_options,
    given,
    listed,
    open_trained,
    table_options,
    typed,
)
from polyvec.core.catalogue import DETECTOR, VISION_LANGUAGE
from polyvec.core.errors import PolyvecError
from polyvec.core.progress import count
from polyvec.core.saving import check_not_input
from polyvec.read.columns import FileColumns
from polyvec.tasks.locate.settings import Finding
from polyvec.tasks.paint.settings import StyleSettings

KINDS = ("vision-language", "captioner", "detector", "segmenter", "gan")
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
    model = open_trained(name, ("evaluate",), what, compute)
    if model.kind not in kinds:
        raise PolyvecError(f"{name} is a {model.kind} model, and this takes {what}.")
    if detail:
        check_options(model, ["detail"], type(model))
        model.detail = True
    return model


def job_for(input: Path, output: Path | None, columns: Any) -> Any:
    from polyvec.tasks.picture_outputs import Job

    return Job(input, output, given(columns))


def run(job: Any, model: Any, json: bool, **options: Any) -> None:
    with show.progress_bar("Looking") as progress:
        for own in job.run(model, progress, **options):
            if json:
                show.json_line(own.to_json())
            else:
                place = own.scene.place()
                at = f" at {show.clock(place['start_seconds'])}" if "start_seconds" in place else ""
                page = f" page {place['page']}" if "page" in place else ""
                show.say(f"{show.short(place['input'])}{at}{page}\t{gist_of(own)}")
    show.say(f"Read {count(len(job.inputs) - len(job.skipped), 'input')}.", sys.stderr)
    for path, cause in list(job.skipped.items())[: show.MOST_LISTED]:
        show.say(f"Skipped {show.short(path)}: {cause}.", sys.stderr)
    if len(job.skipped) > show.MOST_LISTED:
        show.say(f"Skipped {len(job.skipped) - show.MOST_LISTED:,} more.", sys.stderr)
    for path in job.written:
        show.wrote(path)


def gist_of(result: Any) -> str:
    if hasattr(result, "objects"):
        return (
            ", ".join(
                f"{times} {name}" for name, times in Counter(own.label for own in result.objects).items()
            )
            or "nothing"
        )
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
    job = job_for(input, output, columns)
    writer = opened(model, ("vision-language", "captioner"), "a model that writes captions", compute, detail)
    run(job, writer, json)


def ask(
    input: Input,
    question: Annotated[str, Parameter(help="What to ask of each.")],
    /,
    *,
    choices: Annotated[
        str, Parameter(help="The answers to choose from, with commas between.", show_default=False)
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
    job = job_for(input, output, columns)
    check_question([question], listed(choices))
    answerer = opened(
        model, ("vision-language", "classifier"), "a model that answers questions", compute, detail
    )
    run(
        job,
        Answerer(answerer) if answerer.kind == "classifier" else answerer,
        json,
        question=question,
        choices=listed(choices),
    )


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
    job = job_for(input, output, columns)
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
    job = job_for(input, output, columns)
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
    show.json_line(facts) if json else show.say(style_gist(facts).capitalize())
    show.wrote(output)
