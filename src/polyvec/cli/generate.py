"""The `generate` command, for texts and pictures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import check_options, is_hub_id, open_model
from polyvec.cli.options import ComputeOptions, Json, as_typed, given, typed, used
from polyvec.core.output_checks import check_not_input
from polyvec.core.settings import Settings, setting
from polyvec.tasks.write.settings import Sampling


@dataclass(eq=False)
class Painting(Settings):
    interpolate: bool = setting(False, "Have a GAN turn from one sample into the next, in eight steps.")
    steps: int | None = setting(None, "A diffusion model's steps; by default its own.", least=1)
    guidance: float | None = setting(None, "How closely it keeps to the prompt; by default its own.", least=0)


SamplingOptions: Any = as_typed(Sampling, "Sampling")
PaintingOptions: Any = as_typed(Painting, "Pictures")


def generate(
    model: Annotated[str, Parameter(help="A language model, a GAN, or a diffusers pipeline's folder or id.")],
    /,
    *,
    prompt: Annotated[
        str, Parameter(help="What each text begins with, or what to paint.", show_default=False)
    ] = "",
    n: Annotated[int, Parameter(name="-n", help="How many to make.")] = 1,
    output: Annotated[
        Path | None,
        Parameter(
            alias="-o", help="For texts, a .txt file. For pictures, one to hold them all, or a folder."
        ),
    ] = None,
    json: Json = False,
    sampling: SamplingOptions = None,
    painting: PaintingOptions = None,
    compute: ComputeOptions = None,
) -> None:
    """Make new texts or pictures."""
    Sampling(**typed(sampling)), Painting(**typed(painting))  # checked before a model is loaded
    check_not_input(output)
    opened = open_maker(model, bool(prompt), compute)
    if opened.kind == "language-model":
        check_options(opened, typed(painting))
        texts = opened.generate(prompt, n, output=output, **typed(sampling))
        for text in texts if json or not output else ():
            show.json_line({"text": text}) if json else show.say(text)
    else:
        from polyvec.tasks.paint.job import generate_pictures

        options = typed(sampling) | typed(painting) | used(prompt=prompt or None)
        check_options(opened, options, opened.generate)
        with show.progress_bar("Painting") as progress:
            facts = generate_pictures(opened, n, output, options, progress)
        show.json_line(facts) if json else show.say(f"The seed was {facts['seed']}.")
    if output:
        show.wrote(output)


def open_maker(name: str, has_prompt: bool, compute: Any) -> Any:
    """Only a diffusion model comes from Hugging Face, and it is not fetched without a prompt."""
    if has_prompt and is_hub_id(name):
        from polyvec.tasks.paint.diffusion import TextToPicture

        return TextToPicture(name, **given(compute))
    return open_model(name, "a language model, a GAN or a diffusion model", compute, methods=("generate",))
