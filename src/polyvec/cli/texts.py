"""What the commands do and print for taggers, parsers, grammars, translators and language models."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyvec.cli import show
from polyvec.cli.options import as_typed
from polyvec.cli.reports import one_line
from polyvec.core.progress import count
from polyvec.core.settings import Settings, setting

KINDS = ("tagger", "parser", "grammar", "translator", "language-model")


@dataclass(eq=False)
class Translation(Settings):
    beams: int | None = setting(None, "How many texts a translator weighs at once; by default 4.")
    task: str | None = setting(
        None,
        "For a pretrained one: its task, such as translation_en_to_de or summarization, or an instruction.",
    )


TranslationOptions: Any = as_typed(Translation, "Translating")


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
