"""A table of events as sequences of items: baskets, sessions or playlists."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import count, notice
from polyvec.read.columns import CorpusColumns
from polyvec.read.dates import as_written, is_day_first
from polyvec.read.grid import Table
from polyvec.read.inputs import only_table
from polyvec.read.rows import as_text, find, require
from polyvec.read.splits import chosen_split

DECIMAL_COMMA = re.compile(r"[-+]?\d+,(?!\d{3}$)\d+")  # 1,200 could be either


def read_baskets(path: Path, columns: CorpusColumns) -> dict[str, list[str]]:
    """Each group's items, by the order column or else as the rows come."""
    table = chosen_split(only_table(path, columns), columns.split, "train")
    group = require(table.columns, columns.group_column or "")
    order = require(table.columns, columns.order_column) if columns.order_column else None
    item = item_place(table, columns, {group, order})
    day_first = order is not None and is_day_first_in(table, order)
    events: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
    incomplete = 0
    for row in table.rows():
        if all(as_text(row[place]) for place in (group, item, order) if place is not None):
            events[as_text(row[group])].append(
                (0 if order is None else moment(row[order], day_first), as_text(row[item]))
            )
        else:
            incomplete += 1
    if incomplete:
        notice(f"Passed over {count(incomplete, 'row')} with no group, item or order.")
    return {
        name: [item for _, item in sorted(own, key=lambda event: event[0])] for name, own in events.items()
    }


def item_place(table: Table, columns: CorpusColumns, taken: set[int | None]) -> int:
    if len(columns.text_column) == 1:
        return require(table.columns, columns.text_column[0])
    others = [place for place in range(len(table.columns)) if place not in taken]
    named = [place for name in ("item", "text") if (place := find(table.columns, name)) in others]
    if not columns.text_column and (found := named or others * (len(others) == 1)):
        return found[0] or 0
    if not others:
        raise UsageError(f"it has no column of items, only {', '.join(map(repr, table.columns))}")
    raise UsageError(
        f"give --text-column for the items: one of {', '.join(table.columns[p] for p in others)}"
    )


def is_day_first_in(table: Table, place: int) -> bool:
    try:
        return is_day_first((as_text(row[place]) for row in table.rows()), "Write dates as 2026-01-31.")
    except PolyvecError as error:
        raise UsageError(f"its order column is unclear. {str(error).rstrip('.')}") from None


def moment(cell: Any, day_first: bool) -> float:
    if DECIMAL_COMMA.fullmatch(text := as_text(cell)):
        return float(text.replace(",", "."))
    for parse in (int, float, lambda text: with_zone(datetime.fromisoformat(text)).timestamp()):
        try:
            if (value := parse(text)) == value:  # not NaN
                return value
        except ValueError:
            continue
    if (written := as_written(text, day_first)) and written[1] == len("2026-01-31"):
        return with_zone(written[0]).timestamp()
    raise UsageError(f"its order column holds {text!r}; write numbers, or dates as 2026-01-31 14:05")


def with_zone(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
