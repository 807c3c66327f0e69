"""How the commands print. Results go to standard output, and everything else to standard error."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from polyvec.core.progress import count, silent

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MOST_LISTED, LINES_LISTED = 10, 3


def say(text: object = "", stream: Any = None) -> None:
    """Print a line. Names and contents of files must not be able to steer the terminal."""
    stream = stream or sys.stdout
    line = CONTROLS.sub("?", str(text))
    print(line.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8"), file=stream)


def note(text: object) -> None:
    say(text, sys.stderr)


def error(problem: object) -> None:
    note(f"polyvec: {problem}")


def json_line(value: Mapping[str, Any]) -> None:
    print(json.dumps(value))


@cache
def terminal_bar() -> Any:
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.TextColumn("{task.fields[note]}"))
    return progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=2
    )


@contextmanager
def notices() -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if sys.stderr.isatty():
                terminal_bar().stop()  # until its next report, which leaves room for a download's own bar
            note(record.getMessage())

    logger, handler = logging.getLogger("polyvec"), Handler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """A bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    bar = terminal_bar()
    task = bar.add_task(title, note="")

    def report(done: int, total: int, note: str = "") -> None:
        bar.update(task, completed=done, total=total, note=note or f"{done:,} of {total:,}")
        bar.start()

    try:
        yield report
    finally:
        bar.stop()
        bar.remove_task(task)


def short(path: str | Path) -> str:
    """Relative to the working folder, if it lies under it."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def one_line(text: str, length: int = 70) -> str:
    text = " ".join(short(text).split())
    return text if len(text) <= length else text[: length - 3] + "..."


def problems(
    heading: str,
    causes: Collection[tuple[str, str]],
    most: int | None = None,
    noun: str = "file",
    stream: Any = None,
) -> None:
    """`causes` are pairs of a name and what went wrong with it."""
    if causes:
        say(f"{heading} {count(len(causes), noun)}:", stream)
        for name, cause in islice(causes, most):
            if len(lines := cause.split("\n")) > LINES_LISTED and most:
                lines[LINES_LISTED:] = ["..."]
            say(f"  {short(name)}: " + "\n      ".join(lines), stream)
        if most and len(causes) > most:
            say(f"  and {len(causes) - most:,} more", stream)


def name_of(record: Mapping[str, Any]) -> str:
    """Of the input in a prediction's JSON. A file keeps its whole name, and a text only its opening."""
    given = record["input"]
    name = record.get("id") or (short(given) if os.path.lexists(given) else one_line(given))
    at = f" at {clock(record['start_seconds'])}" if "start_seconds" in record else ""
    return f"{name}{at}" + (f" page {record['page']}" if "page" in record else "")


def answer(record: Mapping[str, Any], found: object) -> None:
    """A prediction's line: its input, a tab, and what was found or why nothing was."""
    cause = f": {record['error']}" if "error" in record else ""
    say(f"{name_of(record)}\t{found or 'none'}{cause}")


def answered(inputs: int, records: Iterable[Mapping[str, Any]], outputs: Iterable[Path | None]) -> None:
    """How every command that predicts ends. Of the `records`, those with an error are listed."""
    note(f"Read {count(inputs, 'input')}.")
    failed = [(name_of(own) or "(empty)", own["error"]) for own in records if "error" in own]
    problems("No answer for", failed, MOST_LISTED, "input", sys.stderr)
    for output in filter(None, outputs):
        wrote(output)


def wrote(output: Path) -> None:
    note(f"Wrote {output}.")
