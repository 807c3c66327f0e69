"""How long jobs tell the user what they are doing."""

import logging
from collections.abc import Callable
from typing import TypeAlias

# Notices are warnings, which Python shows even when a program has not set up logging.
notice = logging.getLogger("polyvec").warning

# Called with the number of inputs done, the number there are, and sometimes a note.
Progress: TypeAlias = Callable[..., None]


def silent(done: int, total: int, note: str = "") -> None:
    """The progress callback that shows nothing."""


def count(number: int, noun: str) -> str:
    """`count(1200, "file")` is "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def pages_named(pages: list[int]) -> str:
    """As "pages 1-3, 7"."""
    runs: list[list[int]] = []
    for page in pages:
        if runs and runs[-1][-1] == page - 1:
            runs[-1][1:] = [page]
        else:
            runs.append([page])
    return f"page{'s' * (len(pages) > 1)} {', '.join('-'.join(map(str, own)) for own in runs)}"
