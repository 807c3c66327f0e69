"""Comparing the files on disk with the store's records."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from polyvec.core.errors import PolyvecError
from polyvec.read.walk import is_hidden, walk
from polyvec.store.record import Record, stamp_of


@dataclass
class Scan:
    stamps: dict[str, list[int]] = field(default_factory=dict)  # of the files that are there
    closed: dict[str, str] = field(default_factory=dict)  # what could not be looked at, and why
    gone: list[str] = field(default_factory=list)  # to be removed from the store
    offline: dict[str, int] = field(default_factory=dict)  # roots out of reach, with the files kept for each
    roots: list[str] = field(default_factory=list)  # for the manifest


def nearest_of(path: str, places: Iterable[str] | Mapping[str, object]) -> str | None:
    """The deepest of `places` that is `path` or holds it."""
    while path not in places:
        if (parent := os.path.dirname(path)) == path:
            return None
        path = parent
    return path


def is_within_reach(root: str) -> bool:
    """False for what an unplugged drive leaves behind: nothing, or an empty folder."""
    try:
        return os.path.isfile(root) or any(not is_hidden(name) for name in os.listdir(root))
    except OSError:
        return False


def scan(given: list[str], known_roots: list[str], records: Mapping[str, Record], prune: bool) -> Scan:
    result = Scan()
    roots = dict.fromkeys([*known_roots, *given])
    # A walk passes over hidden paths, even those that an earlier run was given outright.
    inner = [
        root
        for root in known_roots
        if root not in given and nearest_of(root, given) and has_hidden_part(root)
    ]
    for root in given + inner:
        if os.path.exists(root):
            listing = walk(root)
            result.stamps |= {path: stamp_of(status) for path, status in listing.files.items()}
            result.closed |= listing.closed
            roots |= dict.fromkeys(listing.mounts)
        elif root not in known_roots and not any(nearest_of(path, [root]) for path in records):
            raise PolyvecError(f"There is no file or folder {root}.")

    # A root is also out of reach when only empty folders are left in it, as mount points are.
    folders = {os.path.dirname(path) for path in result.stamps}
    occupied = {*result.stamps, *folders, *(str(up) for folder in folders for up in PurePath(folder).parents)}
    unreachable = {root for root in roots.keys() - occupied if not is_file_root(root, records)}
    asked = set(given)
    for path, record in records.items():
        if path in result.stamps or nearest_of(path, asked) is None:
            continue
        blocked = nearest_of(path, unreachable) or nearest_of(path, result.closed)
        if blocked and record.items and not prune:
            result.offline[blocked] = result.offline.get(blocked, 0) + 1
        elif path not in result.closed or record.items:
            result.gone.append(path)
    result.roots = [root for root in roots if not (prune and nearest_of(root, asked)) or root in occupied]
    return result


def has_hidden_part(path: str) -> bool:
    return any(map(is_hidden, PurePath(path).parts))


def is_file_root(root: str, records: Mapping[str, Record]) -> bool:
    """A file that was named outright counts as deleted when its folder is still there."""
    return root in records and is_within_reach(os.path.dirname(root))


def has_moved_away(path: str, roots: Iterable[str]) -> bool:
    """Whether a file outside this run's paths is really gone from a root that is still there."""
    root = nearest_of(path, roots)
    if root is None or os.path.lexists(path):
        return False
    return is_within_reach(os.path.dirname(root) if root == path else root)
