"""How long jobs tell the user what they are doing."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

# Notices are warnings, which Python shows even when a program has not set up logging.
notice = logging.getLogger("polyvec").warning

# Called with the number of inputs done, the number there are, and sometimes a note.
Progress: TypeAlias = Callable[..., None]


def silent(done: int, total: int, note: str = "") -> None:
    """The progress callback that shows nothing."""


@contextmanager
def gathered_notices() -> Iterator[list[str]]:
    """This thread's notices go to the list, and are not shown."""
    _gathering.notices = notices = list[str]()
    try:
        yield notices
    finally:
        del _gathering.notices


def _is_shown(record: logging.LogRecord) -> bool:
    if (notices := getattr(_gathering, "notices", None)) is not None:
        notices.append(record.getMessage())
    return notices is None


_gathering = threading.local()
logging.getLogger("polyvec").addFilter(_is_shown)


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
