"""The work behind `polyvec explain`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polyvec.core.charts import check_picture_form
from polyvec.core.errors import UsageError
from polyvec.core.progress import count, notice
from polyvec.core.saved import Saved
from polyvec.core.saving import check_not_input
from polyvec.read.examples import examples_from
from polyvec.read.formats import format_of
from polyvec.tasks.explain.explanation import Explanation, check_form


def explain_input(
    model: Any, given: str, row: int, label: Any, output: Path | None, columns: dict[str, Any]
) -> Explanation:
    """`given` is a path if there is one or it looks like one, and else a text."""
    rows: list[tuple[Any, ...]] = [(given,)]
    if os.path.exists(given) or (format_of(given) and "." in given and (" " not in given or os.sep in given)):
        rows = examples_from(Path(given), columns, labelled=False, split="all", usual=model.columns_).rows
    check_row(row, len(rows), "input")
    if len(rows) > 1:
        notice(f"Explaining row {row} of {len(rows):,}; --row chooses another.")
    files = (getattr(own, "path", own) for cells in rows for own in cells)
    inputs = [Path(given), *(own for own in files if isinstance(own, Path))]
    if model.kind == "translator":
        if label is not None:
            raise UsageError("--label does not apply to a translator.")
        check_output(output, inputs, model, check_picture_form)
        return saved(model.explain(rows[row - 1][-1] or ""), output)
    check_output(output, inputs, model)
    return saved(model.explain(rows[row - 1], label), output)


def explain_query(store: Any, query: str, rank: int, output: Path | None) -> Explanation:
    from polyvec.tasks.explain.search import explain_hit

    check_output(output, [])
    store.check_output(output)
    hits = store.search(query, k=max(1, rank))
    check_row(rank, len(hits), "hit")
    notice(f"Explaining hit {rank}: {hits[rank - 1].path}")
    return saved(explain_hit(store, hits[rank - 1]), output)


def check_row(row: int, rows: int, noun: str) -> None:
    if not 1 <= row <= rows:
        raise UsageError(f"--row is {row}, and there {'is' if rows == 1 else 'are'} {count(rows, noun)}.")


def check_output(
    output: Path | None, inputs: list[Path], model: Any = None, check: Callable[[Path], None] = check_form
) -> None:
    if output:
        check(output)
        check_not_input(output, inputs)
        if isinstance(model, Saved):
            model._output(output)


def saved(found: Explanation, output: Path | None) -> Explanation:
    if output:
        found.save(output)
    return found
