"""Listing the files under a folder."""

import math
import os
import stat
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from polyvec.core.model_folder import MARK as MODEL_MARK

STORE_MARK = "polyvec-store.json"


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


def os_cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
