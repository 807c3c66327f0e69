"""The work behind `polyvec predict` for taggers, parsers, grammars, translators and language models.

Such a model gives an object for each input, whose `rows()` go under the model's `result_name` in JSON and
into a sheet. Its `writers` turn all the objects into the formats of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.output_checks import check_not_input
from polyvec.core.progress import Progress
from polyvec.core.saving import write_text
from polyvec.core.sheets import SHEETS, write_sheet
from polyvec.read.blame import reading
from polyvec.read.columns import Columns
from polyvec.read.examples import Examples, examples_from
from polyvec.read.formats import TABLES, format_of
from polyvec.read.inputs import is_lines, lines_of, only_table
from polyvec.read.rows import find
from polyvec.read.texts import texts_in, words_in
from polyvec.read.walk import walk
from polyvec.tasks.predictions import check_output, new_names, place_of

LONGEST_REPEATED = 200  # characters of a cell; a longer one stands only in its first row


@dataclass
class Predicted:
    model: Any
    examples: Examples
    results: list[Any]
    failures: dict[int, UnreadableFile]  # their inputs were taken as empty texts

    def place(self, row: int) -> dict[str, Any]:
        given = self.examples.rows[row][0]
        return {"input": self.results[row].text} if hasattr(given, "words") else place_of(self.examples, row)

    def record(self, row: int) -> dict[str, Any]:
        own, name = self.results[row], self.model.result_name
        if row in self.failures:
            return self.place(row) | {"error": self.failures[row].cause}
        if hasattr(own, "parts"):
            return self.place(row) | vars(own)
        return self.place(row) | ({name: own.rows()} if name else own.rows()[0])

    def records(self) -> Iterator[dict[str, Any]]:
        return map(self.record, range(len(self.results)))

    def sheet(self) -> tuple[list[str], list[list[Any]]]:
        """The user's table, with a row for each word, entity or sentence, and at least one for each input."""
        table, places = self.examples.table, list(map(self.place, range(len(self.results))))
        names, rows = (
            (table.columns, table.rows()) if table else (list(places[0]), (own.values() for own in places))
        )
        added = [
            [{"error": self.failures[row].cause}] if row in self.failures else own.rows() or [{}]
            for row, own in enumerate(self.results)
        ]
        fixed = ["text", "label", "start_char", "end_char", "score"] * (self.model.result_name == "entities")
        wanted = list(dict.fromkeys([*fixed, *(name for own in added for cells in own for name in cells)]))
        filled = []
        for row, found in zip(rows, added, strict=True):
            short = [None if len(str(cell)) > LONGEST_REPEATED else cell for cell in row]
            filled += [[*(short if at else row), *map(cells.get, wanted)] for at, cells in enumerate(found)]
        own = "entity" if self.model.result_name == "entities" else "word"
        return new_names(
            names,
            [{"text": own, "id": "linked id", "name": "linked name"}.get(name, name) for name in wanted],
        ), filled


def predict_texts(
    model: Any,
    source: Path | str,
    output: Path | None,
    options: dict[str, Any],
    columns: dict[str, Any],
    progress: Progress,
) -> Predicted:
    form = output.suffix.lower() if output else None
    if form is not None and form not in (forms := [*model.writers, *SHEETS]):
        raise UsageError(f"The output of this {model.kind} must end in one of {', '.join(forms)}.")
    sentences, lines = None, []
    if isinstance(source, Path):  # a string is a text
        takes_words = hasattr(model, "read_words") and source.exists() and not columns
        sentences = words_in(source, model.read_words) if takes_words else None
        lines = lines_of(source) if form == ".txt" and source.is_file() and is_lines(source) else []
    if sentences or lines:  # the latter line for line, the empty ones too
        examples = Examples([(own,) for own in sentences or lines])
    else:
        examples = examples_for(model, source, columns)
    check_output(output, model, source, examples.rows)
    if output and sentences:  # they do not say which files they came from
        check_not_input(output, map(Path, walk(str(source)).files))
    inputs = sentences or texts_in(examples)
    failures = {row: own for row, own in enumerate(inputs) if isinstance(own, UnreadableFile)}
    if failures and len(failures) == len(inputs):
        raise failures[0]
    run = getattr(model, "translate", model.predict)
    results = run(
        ["" if row in failures else own for row, own in enumerate(inputs)], progress=progress, **options
    )
    predicted = Predicted(model, examples, results, failures)
    for row, own in enumerate(results):
        if hasattr(own, "to_conllu") and (examples.ids or isinstance(examples.rows[row][0], Path)):
            own.name = examples.ids[row] if examples.ids else str(examples.rows[row][0])
        elif hasattr(own, "parts") and (lines or examples.table) and form == ".txt":
            own.text = " ".join(own.text.split())
    if output and form in model.writers:
        write_text(output, model.writers[form](results))
    elif output:
        write_sheet(output, *predicted.sheet())
    return predicted


def examples_for(model: Any, source: Path | str, columns: dict[str, Any]) -> Examples:
    """A translator must never be given its source and its target as one text."""
    if isinstance(source, str):
        return Examples([(source,)])
    usual, guesses_source = model.columns_, model.kind == "translator" and "text_column" not in columns
    if guesses_source and source.is_file() and format_of(source) in TABLES:
        with reading(source):
            names = only_table(source, Columns(text_column=["source"], sheet=columns.get("sheet"))).columns
        wanted = (*usual.get("text_column", ()), "source")
        usual = {"text_column": [own for own in wanted if find(names, own) is not None][:1]}
    examples = examples_from(source, columns, labelled=False, split="all", usual=usual)
    if guesses_source and len(texts := examples.chosen.get("text_column", ())) > 1:
        raise UsageError(f"Give --source-column, one of {', '.join(map(repr, texts))}.")
    return examples
