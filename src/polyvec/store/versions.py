"""The versions of a Lance table, and finding the newest that a power cut has left whole."""

import re
from pathlib import Path
from typing import Any

import lance

from polyvec.core.errors import is_interruption
from polyvec.core.places import is_remote

FAILURES = (OSError, ValueError, RuntimeError)  # all that Lance raises
COUNTDOWN = 2**64 - 1


def check_interruption(error: Exception) -> None:
    """Or Ctrl-C would pass for damage."""
    if is_interruption(error):
        raise KeyboardInterrupt from error


def is_of_storage(error: Exception) -> bool:
    """Lance's errors have no classes of their own, but they name the Rust file that raised them."""
    return bool(re.search(r"\.rs:\d|\(os error \d|^LanceError", str(error)))


def address_of(table: Path) -> dict[str, Any]:
    """The table's place, as Lance's functions take it."""
    if not is_remote(table):
        return {"uri": table}
    from urllib.parse import quote

    from polyvec.core.bucket import settings

    return {"uri": quote(str(table), "/:"), "storage_options": settings()}


def manifests_of(table: Path) -> list[Path]:
    """The newest first, since their names count down."""
    try:
        return sorted(own for own in (table / "_versions").iterdir() if own.name.endswith(".manifest"))
    except (FileNotFoundError, NotADirectoryError):
        return []


def number_of(manifest: Path) -> int:
    return COUNTDOWN - int(manifest.stem)


def is_whole(table: Path, manifest: Path) -> bool:
    """Lance never waits for the disk, so the files of a committed version can be empty or short."""
    try:
        dataset = lance.dataset(table, version=number_of(manifest))
        dataset.validate()
        sizes = [
            (sum(file.stat().st_size for file in (table / "_indices" / own.uuid).rglob("*")), own.size_bytes)
            for index in dataset.describe_indices()
            for own in index.segments
        ]
    except FAILURES as error:
        check_interruption(error)
        return False
    return all(found >= (told or 1) for found, told in sizes)


def opens(table: Path, manifest: Path) -> bool:
    try:
        lance.dataset(table, version=number_of(manifest)).describe_indices()
    except FAILURES as error:
        check_interruption(error)
        return False
    return True


def remove_torn(table: Path) -> None:
    """Files reach the disk in any order, so an older manifest can be short too, which stops cleanups."""
    for manifest in torn(table):
        manifest.unlink()
    for manifest in () if is_remote(table) else manifests_of(table)[1:]:
        if not opens(table, manifest):
            manifest.unlink()


def torn(table: Path) -> list[Path]:
    """The manifests that are newer than the newest whole one.

    Upkeep removes the older versions only when the newest is on the disk, so a lone version needs no check,
    unless it is the first. Neither does a bucket, which takes an object whole or not at all.
    """
    manifests = manifests_of(table)
    if is_remote(table) or (len(manifests) == 1 and number_of(manifests[0]) > 1):
        return []
    for place, manifest in enumerate(manifests):
        if is_whole(table, manifest):
            return manifests[:place]
    return manifests if len(manifests) == 1 else []
