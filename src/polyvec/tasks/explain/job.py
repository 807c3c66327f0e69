"""The work behind `polyvec explain`."""

from pathlib import Path
from typing import Any

from polyvec.core.charts import check_picture_form
from polyvec.core.errors import UsageError
from polyvec.core.progress import count, notice
from polyvec.read.grid import Table
from polyvec.read.inputs import names_a_path
from polyvec.tasks.explain.explanation import Explanation, check_form
from polyvec.tasks.predictions import check_output
from polyvec.tasks.text_predictions import examples_for


def explain_input(
    model: Any, given: str, row: int | None, label: Any, output: Path | None, columns: dict[str, Any]
) -> Explanation:
    """`given` is a path if there is one or it looks like one, and else a text."""
    is_translator = model.kind == "translator"
    if output:
        (check_picture_form if is_translator else check_form)(output)
    examples = examples_for(model, Path(given) if names_a_path(given) else given, columns)
    rows, table = examples.rows, examples.table
    place = 0 if row is None else place_in(table, row) if table else row - 1
    check_row(place + 1, len(rows), "input")
    check_output(output, model, Path(given), rows)
    if len(rows) > 1:
        name = table.places()[place] if table else f"input {place + 1}"
        notice(f"Explaining {name}, one of {len(rows):,}; --row chooses another.")
    chosen = rows[place]
    return saved(model.explain(chosen[-1] or "") if is_translator else model.explain(chosen, label), output)


def explain_query(store: Any, query: str, rank: int, output: Path | None) -> Explanation:
    from polyvec.tasks.explain.search import explain_hit

    if output:
        check_form(output)
    store.check_output(output)
    hits = store.search(query, k=max(1, rank))
    check_row(rank, len(hits), "hit")
    notice(f"Explaining hit {rank}: {hits[rank - 1].path}")
    return saved(explain_hit(store, hits[rank - 1]), output)


def place_in(table: Table, number: int) -> int:
    """A table's rows go by the numbers that reports give them, which are the file's own."""
    places = table.places()
    if (wanted := f"{table.unit} {number}") not in places:
        raise UsageError(f"No input starts at {wanted}; they run from {places[0]} to {places[-1]}.")
    return places.index(wanted)


def check_row(row: int, rows: int, noun: str) -> None:
    if not 1 <= row <= rows:
        raise UsageError(f"--row is {row}, and there {'is' if rows == 1 else 'are'} {count(rows, noun)}.")


def saved(found: Explanation, output: Path | None) -> Explanation:
    if output:
        found.save(output)
    return found
