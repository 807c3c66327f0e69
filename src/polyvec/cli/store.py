"""The commands that fill and search a store."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.options import ComputeOptions, Json, Scheduler, StorePath, given, open_store, table_options
from polyvec.core.errors import UsageError, check_k
from polyvec.core.progress import count
from polyvec.read.columns import DatedColumns
from polyvec.read.item import Kind

TableOptions: Any = table_options(DatedColumns)


def index(
    *paths: Path,
    store: StorePath = None,
    text_model: str | None = None,
    image_model: str | None = None,
    audio_model: str | None = None,
    prune: Annotated[bool, Parameter(show_default=False)] = False,
    exclude: list[str] | None = None,
    language: str | None = None,
    scheduler: Scheduler = None,
    json: Json = False,
    columns: TableOptions = None,
    compute: ComputeOptions = None,
) -> None:
    """Add files and folders to the store, or bring it up to date.

    Parameters
    ----------
    paths
        Files, folders and s3:// addresses; with none, all that the store was ever given.
    text_model
        The model for text and transcripts: a name from `polyvec models`, a Hugging Face id or a folder.
    image_model
        The model for pictures and video frames.
    audio_model
        The model for speech and sound.
    prune
        Also remove the files of a path that is missing or empty.
    exclude
        Leave out names or paths like this glob, now and later; repeat it for several. !GLOB takes one back.
    language
        The language of speech and scans, now and later; auto detects it.
    """
    models = {"text_model": text_model, "image_model": image_model, "audio_model": audio_model}
    with show.progress_bar("Indexing") as progress:
        summary = open_store(store, compute).index(
            *paths,
            prune=prune,
            exclude=exclude or (),
            language=language,
            scheduler=scheduler,
            progress=progress,
            **models,
            **given(columns),
        )
    show.json_line(asdict(summary)) if json else show.summary(summary)


def search(
    *query: str,
    like: Path | None = None,
    queries: Path | None = None,
    exact: Annotated[bool, Parameter(show_default=False)] = False,
    k: Annotated[int | None, Parameter(name="-k")] = None,
    kind: Kind | None = None,
    under: Path | None = None,
    after: str | None = None,
    before: str | None = None,
    where: list[str] | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    store: StorePath = None,
    json: Json = False,
    compute: ComputeOptions = None,
) -> None:
    """Find files and table rows by words, or by example.

    Parameters
    ----------
    query
        What to look for. Words in double quotes must stand there as written.
    like
        Find things like this file.
    queries
        A file with one query on each line.
    exact
        List and count every place where just these words stand.
    k
        How many hits to show; by default 10, or with --exact all.
    kind
        Only files of this kind.
    under
        Only files under this folder.
    after
        Only items of this day or later: 2026-01-31, 2026-01 or 2026.
    before
        Only items earlier than this day.
    where
        Only items with FIELD=VALUE, where * stands for anything; repeat it for several.
    output
        Write the hits to a .csv, .xlsx, .tsv, .parquet or .jsonl file.
    """
    from polyvec.core.saving import check_not_input
    from polyvec.core.sheets import check_sheet
    from polyvec.read.inputs import read_lines
    from polyvec.store.hit import write_hits

    if bool(query) + (like is not None) + (queries is not None) != 1 or (like and exact):
        raise UsageError("Give one of: words to search for, --like FILE (never exact), or --queries FILE.")
    check_k(most := 10 if k is None else k)
    opened = open_store(store, compute)
    if output:
        check_sheet(output)
        check_not_input(output, filter(None, (like, queries)))
        opened.check_output(output)
    filters = {"kind": kind, "under": under, "after": after, "before": before, "where": where}
    asked = [str(like)] if like else read_lines(queries) if queries else [" ".join(query)]
    if exact:
        results = [opened.find(own, **filters) for own in asked]
    else:
        results = (
            [opened.search(like=like, k=most, **filters)]
            if like
            else opened.search_many(asked, k=most, **filters)
        )
    for hits in results:
        if json:
            for hit in hits[:k]:
                show.json_line(hit.to_json())
        elif not output:
            show.hits(hits[:k], heading=queries is not None)
    verdicts = [
        own for words, hits in zip(asked, results, strict=True) if (own := verdict(words, hits, exact))
    ]
    if verdicts and (unread := opened.unread(under)):
        verdicts.append(
            f"{count(unread, 'file')} could not be read in full; `polyvec status` says what is missing."
        )
    for line in verdicts:
        show.say(line, sys.stderr)
    if output:
        write_hits(output, [hit for hits in results for hit in hits[:k]])
        show.wrote(output)


def verdict(query: str, hits: list[Any], is_exact: bool) -> str | None:
    from polyvec.store.calibration import POOR

    if not hits:
        return f"Nothing found for {query}."
    if not is_exact:
        return f"Nothing matches {query} well; these are only the nearest." if hits[0].score < POOR else None
    items, files = len({(own.path, own.member, own.id) for own in hits}), len({own.path for own in hits})
    places = f"{count(items, 'item')} of " * (items > files) + count(files, "file")
    quoted = (
        f" Replies quote {number:,} of them." if (number := sum(bool(own.quoted) for own in hits)) else ""
    )
    return f"{len(hits):,} match{'es' * (len(hits) > 1)} for {query} in {places}.{quoted}"


def status(*, store: StorePath = None, json: Json = False) -> None:
    """Show what the store holds, and what was skipped and why."""
    found = open_store(store).status()
    show.json_line(asdict(found)) if json else show.status(found)
