"""What the commands do and print for taggers, parsers, grammars, translators and language models."""

import inspect
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.options import ComputeOptions, Json, as_typed, open_trained, typed
from polyvec.cli.reports import one_line
from polyvec.core.errors import UsageError
from polyvec.core.progress import count
from polyvec.core.settings import Settings, setting
from polyvec.read.columns import ScoredColumns
from polyvec.tasks.write.settings import Sampling

KINDS = ("tagger", "parser", "grammar", "translator", "language-model")
NOUNS = {"translator": "pair", "language-model": "text", "grammar": "tree"}


@dataclass(eq=False)
class Translation(Settings):
    beams: int | None = setting(None, "How many texts a translator weighs at once; by default 4.")
    task: str | None = setting(
        None,
        "For a pretrained one: its task, such as translation_en_to_de or summarization, or an instruction.",
    )


TranslationOptions: Any = as_typed(Translation, "Translating")
SamplingOptions: Any = as_typed(Sampling, "Sampling")


def check_options(model: Any, options: Iterable[str], method: Any = None) -> None:
    """Refuse an option that the model's method would pass over."""
    taken = inspect.signature(method).parameters if method else {}
    for name in options:
        if name not in taken and not ("columns" in taken and hasattr(ScoredColumns, name)):
            raise UsageError(f"--{name.replace('_', '-')} does not apply to a {model.kind} model.")


def predict(
    model: Any, input: Path, output: Path | None, options: dict[str, Any], columns: dict[str, Any], json: bool
) -> None:
    from polyvec.tasks.text_predictions import predict_texts

    with show.progress_bar("Predicting") as progress:
        predicted = predict_texts(model, input, output, options, columns, progress)
    if json:
        for record in predicted.records():
            show.json_line(record)
    elif not output:
        show.say("\n".join(lines_of(predicted)))
    failures = list(predicted.failures.values())
    reason = f" {len(failures):,} got no answer. {failures[0]}" if failures else ""
    problems = [
        one.problem
        for own in predicted.results
        if model.kind == "grammar"
        for one in own.sentences
        if one.problem
    ]
    reason += (
        f" {count(len(problems), 'sentence')} got only FRAGMENTS; the first because {problems[0]}."
        if problems
        else ""
    )
    show.say(f"Read {count(len(predicted.results), 'input')}.{reason}", sys.stderr)
    if output:
        show.wrote(output)


def lines_of(predicted: Any) -> Iterator[str]:
    """A model's first format; but entities and perplexities, which have none to read, beside their input."""
    model = predicted.model
    if model.result_name not in ("entities", ""):
        yield next(iter(model.writers.values()))(predicted.results).removesuffix("\n")
        return
    for record in predicted.records():
        found = [
            f"{one_line(own['text'])} [{own['label']}{' = ' + own['id'] if 'id' in own else ''}]"
            for own in record.get("entities", ())
        ]
        answer = record.get("error") or record.get("perplexity") or ", ".join(found) or "none"
        yield f"{record.get('id') or one_line(record['input'])}\t{answer}"


def trained(model: Any, output: Path) -> None:
    facts, noun = dict(model.summary()), NOUNS.get(model.kind, "sentence")
    seconds, read, taught = (facts.pop(name, None) for name in ("training_seconds", "read", "trained_on"))
    if read:
        is_scored = len(facts.keys() - {"rules"}) > 0
        held = "Scores on others, held out:" if is_scored else "That is too few to hold any out for a score."
        show.say(f"Read {count(read, noun)}, and learned from {taught:,}. {held}")
    show.scores(facts)
    show.say(
        f"Saved {output}."
        if seconds is None
        else f"Trained for {seconds:.0f} s, and saved {output}, with curves.png."
    )


def generate(
    model: Annotated[str, Parameter(help="A language model's folder.")],
    /,
    *,
    prompt: Annotated[str, Parameter(help="What each text begins with.", show_default=False)] = "",
    n: Annotated[int, Parameter(name="-n", help="How many texts to write.")] = 1,
    output: Annotated[Path | None, Parameter(alias="-o", help="A .txt file, a text on each line.")] = None,
    json: Json = False,
    sampling: SamplingOptions = None,
    compute: ComputeOptions = None,
) -> None:
    """Write new texts with a language model."""
    opened = open_trained(model, ("generate",), "a language model", compute)
    texts = opened.generate(prompt, n, output=output, **typed(sampling))
    for text in texts if json or not output else ():
        show.json_line({"text": text}) if json else show.say(text)
    if output:
        show.wrote(output)
