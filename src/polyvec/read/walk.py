"""Listing the files under a folder."""

import math
import os
import stat
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from polyvec.core.places import is_remote, located
from polyvec.core.saving import MODEL_MARK, STORE_MARK
from polyvec.read.blame import os_cause


@dataclass
class Listing:
    files: dict[str, os.stat_result] = field(default_factory=dict)
    closed: dict[str, str] = field(default_factory=dict)  # what could not be looked at, and why
    mounts: list[str] = field(default_factory=list)  # folders on another drive than their parent


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # "~$" marks Microsoft Office's lock files


def walk(
    root: str, most: float = math.inf, is_excluded: Callable[[str], bool] = lambda path: False
) -> Listing:
    """List up to `most` regular files at or under `root`, passing over hidden names, stores and our models.

    Links are followed. A folder reached in several ways is listed once, by its real name if it has one here.
    """
    if is_remote(root):
        return walk_bucket(root, most, is_excluded)
    listing = Listing()
    seen = set()
    waiting = deque([(root, -1)])
    while waiting and len(listing.files) < most:
        path, parent_drive = waiting.popleft()
        try:
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                listing.files[path] = status
            elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                with os.scandir(path) as found:
                    entries = sorted(found, key=lambda entry: entry.name, reverse=True)
                if any(entry.name in (STORE_MARK, MODEL_MARK) for entry in entries):
                    continue
                if parent_drive not in (-1, status.st_dev):
                    listing.mounts.append(path)
                for entry in entries:
                    # A Maildir's folders, such as .Sent, only look hidden.
                    is_shown = not is_hidden(entry.name) or os.path.isdir(os.path.join(entry.path, "cur"))
                    if is_shown and not is_excluded(entry.path):
                        (waiting.append if entry.is_symlink() else waiting.appendleft)(
                            (entry.path, status.st_dev)
                        )
        except OSError as error:
            broken_link = isinstance(error, FileNotFoundError) and os.path.islink(path)
            listing.closed[path] = "a link to nothing" if broken_link else os_cause(error)
    return listing


def walk_bucket(root: str, most: float, is_excluded: Callable[[str], bool]) -> Listing:
    """A listing that fails raises, since it cannot say which objects it has missed."""
    top: Any = located(root)
    if not top.is_dir():
        return Listing({root: top.stat()} if top.exists() else {})
    files, folders, ours = {}, set[str](), set[str]()
    for name, status in top.objects():
        path, parts = f"{root}/{name}", name.split("/")
        folders.add(folder := path.rpartition("/")[0])
        if parts[-1] in (STORE_MARK, MODEL_MARK):
            ours.add(f"{folder}/")
        elif not is_excluded(path) and not any(
            is_hidden(own) and inner not in ("cur", "new") for own, inner in pairwise([*parts, ""])
        ):
            files[path] = status
            if len(files) >= most:
                break
    passed_over = tuple(ours)
    return Listing(
        {
            path: status
            for path, status in files.items()
            if not path.startswith(passed_over) and (status.st_size or path not in folders)
        }
    )
