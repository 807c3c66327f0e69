"""A column of dates as people write them. The whole column decides whether the day or month comes first."""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from polyvec.core.errors import PolyvecError

DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(?:\d\d){1,2}\b(?!:)")
YEAR = re.compile(r"(\d{4})(?:\.0)?")
UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")
MISSING = {"", "na", "n/a", "nan", "nat", "null", "none", "-", "?", "unknown"}


def read_dates(cells: Sequence[str], order: str | None = None, faults: list[str] | None = None) -> list[str]:
    """ISO days, or months or years where no more was written; an empty string for a missing date.

    Given `faults`, a cell that is no date counts as missing, and is told of there.
    """
    distinct = dict.fromkeys(cells)
    day_first = order == "day-first" if order else is_day_first(distinct)
    dates = dict.fromkeys(distinct, "")
    for cell in distinct:
        try:
            dates[cell] = as_iso(cell, day_first)
        except PolyvecError as error:
            if faults is None:
                raise
            faults.append(str(error))
    return [dates[cell] for cell in cells]


def is_day_first(cells: Iterable[str], advice: str = "Give --date-order.") -> bool:
    dates = [found for cell in cells if (found := DAY_AND_MONTH.search(cell))]
    days_first, months_first = (next((d[0] for d in dates if int(d[part]) > 12), None) for part in (1, 3))
    if days_first and months_first:
        raise PolyvecError(
            f"The dates mix two orders, as in {days_first} and {months_first}. Write 2026-01-31."
        )
    doubtful = next((found[0] for found in dates if found[2] != "." and int(found[1]) != int(found[3])), None)
    if doubtful and not (days_first or months_first):
        raise PolyvecError(f"The date {doubtful} could begin with its day or its month. {advice}")
    return not months_first


def as_iso(cell: str, day_first: bool) -> str:
    if cell.casefold() in MISSING:
        return ""
    if found := YEAR.fullmatch(cell):
        return found[1]
    if found := UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(found[1]), UTC).date().isoformat()
    with suppress(ValueError):
        return datetime.fromisoformat(cell).date().isoformat()
    if written := as_written(cell, day_first):
        time, length = written
        return time.date().isoformat()[:length]
    raise PolyvecError(f"{cell[:60]!r} is not a date. Write dates as 2026-01-31, or leave the cell empty.")


def as_written(cell: str, day_first: bool) -> tuple[datetime, int] | None:
    """A date with a year, in any spelling, and how many characters of its ISO day were given."""
    from dateutil.parser import parse

    # A part that was not written follows the default, so two defaults tell which parts were.
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        order = day_first and bool(DAY_AND_MONTH.search(cell))
        one, other = (parse(cell, default=datetime(n, n, n), dayfirst=order) for n in (1, 3))
        if one.year == other.year and not cell.isdigit():
            if one.year > datetime.now().year + 5 and str(one.year) not in cell:  # '65 is 1965
                one, other = (own.replace(year=own.year - 100) for own in (one, other))
            return one, 10 if one == other else 7 if one.month == other.month else 4
    return None


def seconds_in(clock: str) -> float:
    """Of 75, 1:15 or 00:01:15,000; NaN for anything else."""
    try:
        parts = [float(part) for part in clock.replace(",", ".").split(":")]
    except ValueError:
        return math.nan
    return round(sum(part * 60**power for power, part in enumerate(reversed(parts))), 6)
