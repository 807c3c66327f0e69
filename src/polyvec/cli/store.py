"""The commands that fill a store and say what it holds."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polyvec.cli import show
from polyvec.cli.opening import open_store
from polyvec.cli.options import ComputeOptions, Flag, Json, Scheduler, StorePath, given, table_options
from polyvec.core.places import is_remote
from polyvec.core.progress import count
from polyvec.read.columns import DatedColumns

if TYPE_CHECKING:
    from polyvec.store.indexing import Summary
    from polyvec.store.store import Status

TableOptions: Any = table_options(DatedColumns)


def index(
    *paths: Path,
    store: StorePath = None,
    text_model: str | None = None,
    image_model: str | None = None,
    audio_model: str | None = None,
    prune: Flag = False,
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
    show.json_line(asdict(summary)) if json else show_summary(summary)


def status(*, store: StorePath = None, json: Json = False) -> None:
    """Show what the store holds, and what was skipped and why."""
    found = open_store(store).status()
    show.json_line(asdict(found)) if json else show_status(found)


def show_summary(done: "Summary") -> None:
    counts = {"encoded": done.encoded, "moved or copied": done.reused, "unchanged": done.unchanged}
    parts = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    removed = f" Removed {done.removed:,}." * bool(done.removed)
    show.say(f"Indexed {count(sum(counts.values()), 'file')}{f': {parts}' * bool(parts)}.{removed}")
    show.problems("Skipped", done.skipped.items(), show.MOST_LISTED)
    show.problems("Could read only a part of", done.partly_read.items(), show.MOST_LISTED)
    is_long = any(
        own.count("\n") >= show.LINES_LISTED for own in (*done.skipped.values(), *done.partly_read.values())
    )
    if is_long or max(len(done.skipped), len(done.partly_read)) > show.MOST_LISTED:
        show.say("`polyvec status` lists them all.")


def show_status(found: "Status") -> None:
    kinds = ", ".join(f"{number:,} {kind}" for kind, number in found.files.items())
    show.say(f"Store    {found.path} ({found.bytes / 1e6:,.1f} MB, format {found.format})")
    for root in found.roots:
        show.say(f"Root     {root}{'' if is_remote(root) or os.path.exists(root) else ' (missing)'}")
    for name, value in (("Excluded", " ".join(found.exclude)), ("Language", found.language)):
        if value:
            show.say(f"{name} {value}")
    show.say(f"Files    {kinds or 'none'}")
    for space in found.spaces:
        search = ", approximate index" * space["approximate"]
        show.say(
            f"{space['modality'].title():8} {count(space['vectors'], 'vector')} from {space['model']}{search}"
        )
    show.problems("Skipped", found.skipped.items())
    show.problems("Could read only a part of", found.partly_read.items())
