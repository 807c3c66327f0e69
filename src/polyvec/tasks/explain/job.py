"""The work behind `polyvec explain`."""

import os
from pathlib import Path
from typing import Any

from polyvec.core.charts import check_picture_form
from polyvec.core.errors import UsageError
from polyvec.core.progress import count, notice
from polyvec.read.formats import format_of
from polyvec.tasks.explain.explanation import Explanation, check_form
from polyvec.tasks.predictions import check_output
from polyvec.tasks.text_predictions import examples_for


def explain_input(
    model: Any, given: str, row: int, label: Any, output: Path | None, columns: dict[str, Any]
) -> Explanation:
    """`given` is a path if there is one or it looks like one, and else a text."""
    is_translator = model.kind == "translator"
    if output:
        (check_picture_form if is_translator else check_form)(output)
    rows: list[tuple[Any, ...]] = [(given,)]
    if os.path.exists(given) or (format_of(given) and "." in given and (" " not in given or os.sep in given)):
        rows = examples_for(model, Path(given), columns).rows
    check_row(row, len(rows), "input")
    check_output(output, model, Path(given), rows)
    if len(rows) > 1:
        notice(f"Explaining row {row} of {len(rows):,}; --row chooses another.")
    chosen = rows[row - 1]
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


def check_row(row: int, rows: int, noun: str) -> None:
    if not 1 <= row <= rows:
        raise UsageError(f"--row is {row}, and there {'is' if rows == 1 else 'are'} {count(rows, noun)}.")


def saved(found: Explanation, output: Path | None) -> Explanation:
    if output:
        found.save(output)
    return found
