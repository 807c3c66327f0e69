"""What the commands print. Results go to standard output, and everything else to standard error."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polyvec.core.catalogue import Entry, Method
from polyvec.core.places import is_remote
from polyvec.core.progress import count, silent

if TYPE_CHECKING:
    from polyvec.encoders.embed.result import Embedded
    from polyvec.store.hit import Hit
    from polyvec.store.indexing import Summary
    from polyvec.store.store import Status

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
SNIPPET = 180  # characters
MOST_LISTED, LINES_LISTED = 10, 3


def say(text: object = "", stream: Any = None) -> None:
    """Print a line. Names and contents of files must not be able to steer the terminal."""
    stream = stream or sys.stdout
    line = CONTROLS.sub("?", str(text))
    print(line.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8"), file=stream)


def error(problem: object) -> None:
    say(f"polyvec: {problem}", sys.stderr)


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
            say(record.getMessage(), sys.stderr)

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


def snippet(text: str, query: str) -> str:
    """The stretch of a passage that holds most of the query's words."""
    text = " ".join(text.split())
    stems = {re.escape(word[:6]) for word in re.findall(r"\w{4,}|\w*\d\w*", query)}
    found = list(re.finditer(rf"\b({'|'.join(stems)})", text, re.IGNORECASE)) if stems else []

    def words_from(start: int) -> int:
        return len({match[0].lower() for match in found if start <= match.start() < start + SNIPPET - 10})

    start = max([0, *(text.rfind(" ", 0, max(0, match.start() - 30)) + 1 for match in found)], key=words_from)
    end = start + SNIPPET
    shown = text[start:] if end >= len(text) else text[start:end].rsplit(" ", 1)[0] + " ..."
    return "... " * (start > 0) + shown


def hits(found: Sequence["Hit"], heading: bool) -> None:
    if found and heading:
        say(f"\n{found[0].query}")
    for hit in found:
        place = [f"row {hit.id}"] * (hit.id is not None) + [f"page {hit.page}"] * (hit.page is not None)
        if hit.start_seconds is not None:
            place.append(f"{hit.match} at {clock(hit.start_seconds)}")
        place += [*([hit.date[:10]] if hit.date else []), *["quoted"] * bool(hit.quoted)]
        name = short(hit.path) + (f" > {hit.member}" if hit.member else "")
        say(f"{hit.rank:>2}. {hit.score:.2f}  {'  '.join([name, *place])}")
        if (fields := hit.fields or {}).keys() >= {"from", "subject"}:
            say(f"          {fields['from']}: {fields['subject']}")
        if hit.text:
            say(f"          {snippet(hit.text, hit.query)}")


def problems(heading: str, causes: Mapping[str, str], most: int | None = None) -> None:
    if causes:
        say(f"{heading} {count(len(causes), 'file')}:")
        for path, cause in list(causes.items())[:most]:
            if len(lines := cause.split("\n")) > LINES_LISTED and most:
                lines[LINES_LISTED:] = ["..."]
            say(f"  {short(path)}: " + "\n      ".join(lines))
        if most and len(causes) > most:
            say(f"  and {len(causes) - most:,} more")


def summary(done: "Summary") -> None:
    counts = {"encoded": done.encoded, "moved or copied": done.reused, "unchanged": done.unchanged}
    parts = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    removed = f" Removed {done.removed:,}." * bool(done.removed)
    say(f"Indexed {count(sum(counts.values()), 'file')}{f': {parts}' * bool(parts)}.{removed}")
    problems("Skipped", done.skipped, MOST_LISTED)
    problems("Could read only a part of", done.partly_read, MOST_LISTED)
    is_long = any(
        own.count("\n") >= LINES_LISTED for own in (*done.skipped.values(), *done.partly_read.values())
    )
    if is_long or max(len(done.skipped), len(done.partly_read)) > MOST_LISTED:
        say("`polyvec status` lists them all.")


def status(found: "Status") -> None:
    kinds = ", ".join(f"{number:,} {kind}" for kind, number in found.files.items())
    say(f"Store    {found.path} ({found.bytes / 1e6:,.1f} MB, format {found.format})")
    for root in found.roots:
        say(f"Root     {root}{'' if is_remote(root) or os.path.exists(root) else ' (missing)'}")
    for name, value in (("Excluded", " ".join(found.exclude)), ("Language", found.language)):
        if value:
            say(f"{name} {value}")
    say(f"Files    {kinds or 'none'}")
    for space in found.spaces:
        search = ", approximate index" * space["approximate"]
        say(
            f"{space['modality'].title():8} {count(space['vectors'], 'vector')} from {space['model']}{search}"
        )
    problems("Skipped", found.skipped)
    problems("Could read only a part of", found.partly_read)


def embedded(done: "Embedded", output: Path) -> None:
    rows = "each" if done.rows == done.inputs else f"each of {count(done.rows, 'row')}"
    say(
        f"Read {count(done.inputs, 'input')}; wrote {done.dim} numbers for {rows} to {output} ({done.model})."
    )
    problems("Wrote a null and its cause for", done.unreadable, MOST_LISTED)


def filtered(done: Any, output: Path) -> None:
    say(f"Filtered {count(done.pictures, 'picture')} to {output}.")
    problems("Skipped", done.skipped, MOST_LISTED)


def exported(rows: int, output: Path) -> None:
    say(f"Wrote {count(rows, 'row')} to {output}.")


def catalogue(
    entries: Sequence[Entry], formulas: Mapping[str, Method], video: Method, trainable: Mapping[str, Method]
) -> None:
    for entry in entries:
        say(f"{entry.name:20} {entry.about}")
        say(f"{'':20} {entry.source}: {entry.dim} numbers, {entry.megabytes:,} MB, {entry.licence}")
    for name, method in formulas.items():
        say(f"{name:20} {method.about}; hand-made, with no download")
    say(f"{'video':20} {video.about}")
    for kind, method in trainable.items():
        say(f"{kind:20} {method.about}, from your own data with `polyvec train {kind}`")


def trained(model: Any, output: Path) -> None:
    facts = model.summary()
    if "examples" in facts:
        scores(facts)
        return say(f"Saved {output}, with curves.png. The scores are on examples that were held out.")
    if model.kind == "compressor":
        say(f"Read {count(facts['vectors'], 'vector')} of {facts['input_dim']:,} numbers.")
        return say(
            f"{facts['bytes']:,} bytes keep {facts['variance_kept']:.1%} of the variance. Saved {output}."
        )
    noun = "sequence" if "sequences" in facts else "document"
    read = f"{count(facts['tokens'], 'token')} in {count(facts[noun + 's'], noun)}"
    noun = "word" if "words" in facts else "term"
    say(f"Read {read}; the vocabulary has {count(facts[noun + 's'], noun)}.")
    if "losses" in facts:
        say(f"Loss by epoch: {' '.join(f'{loss:.3f}' for loss in facts['losses'])}")
    if "topics" in facts:
        for run in facts["comparison"]:
            say(f"{run['topics']:>4} topics: {topic_scores(run)}")
        topics(model, model.topic_words(), as_json=False)
        say(f"{count(facts['topics'], 'topic')}: {topic_scores(facts)}.")
    seconds = facts.get("training_seconds")
    say(f"Saved {output}." if seconds is None else f"Trained for {seconds:.1f} s, and saved {output}.")


def topic_scores(run: Mapping[str, Any]) -> str:
    perplexity = f", held-out perplexity {run['perplexity']:,.0f}" if run["perplexity"] else ""
    return f"coherence {run['coherence']:.3f}{perplexity}"


def topics(model: Any, words: Sequence[Sequence[tuple[Any, float]]], as_json: bool) -> None:
    for number, (own, share, coherence) in enumerate(
        zip(words, model.shares_, model.coherences_, strict=True), 1
    ):
        names = [word for word, _ in own]
        if as_json:
            facts = {"topic": number, "share": round(share, 6), "coherence": round(coherence, 6)}
            json_line(facts | {"words": names, "chances": [round(chance, 8) for _, chance in own]})
        else:
            say(f"{number:>4}. {share:6.1%}  {' '.join(map(str, names))}")


def wrote(output: Path) -> None:
    say(f"Wrote {output}.", sys.stderr)


def scored(key: str, found: Sequence[tuple[Any, float]], as_json: bool) -> None:
    for rank, (name, score) in enumerate(found, 1):
        json_line({"rank": rank, key: name, "score": round(score, 6)}) if as_json else say(
            f"{score:6.3f}  {name}"
        )


def neighbours(words: Sequence[Any], places: Any, scores: Any, as_json: bool) -> None:
    for word, near, how_near in zip(words, places.tolist(), scores.tolist(), strict=True):
        names = [words[place] for place in near]
        if as_json:
            json_line({"word": word, "neighbours": names, "scores": [round(score, 6) for score in how_near]})
        else:
            say("\t".join(map(str, [word, *names])))


def scores(found: Mapping[str, Any], indent: str = "") -> None:
    for name, value in found.items():
        if isinstance(value, Mapping):
            say(name)
            scores(value, indent + "  ")
        elif value is not None:
            say(f"{indent + name:32}{value:>9{'.3f' if isinstance(value, float) else ','}}")
