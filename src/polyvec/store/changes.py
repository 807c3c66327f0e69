"""Comparing the files on disk with the store's records."""

import fnmatch
import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from polyvec.core.errors import PolyvecError
from polyvec.core.places import is_remote, located
from polyvec.read.walk import Listing, is_hidden, walk
from polyvec.store.record import Record


@dataclass
class Scan:
    files: dict[str, os.stat_result] = field(default_factory=dict)
    closed: dict[str, str] = field(default_factory=dict)  # what could not be looked at, and why
    gone: list[str] = field(default_factory=list)  # to be removed from the store
    roots: list[str] = field(default_factory=list)  # for the manifest
    out_of_reach: set[str] = field(default_factory=set)  # roots and folders whose files are kept


class Exclusion:
    """Globs for a name, the end of a path or a whole one, in any letter case. A folder takes its files."""

    def __init__(self, globs: Sequence[str]) -> None:
        globs = [
            os.path.expanduser(own).replace(os.sep, "/").removeprefix("./").removeprefix("**/").rstrip("/")
            for own in globs
        ]
        self._is_empty = not globs
        self._ends = any_of([form for own in globs if not os.path.isabs(own) for form in (own, f"*/{own}")])
        self._wholes = any_of([own for own in globs if os.path.isabs(own)])

    def covers(self, name: str) -> bool:
        return bool(self._ends.match(name.replace(os.sep, "/")))

    def under(self, root: str) -> Callable[[str], bool]:
        """The folders above a root do not count, unless a glob spells out the whole path."""
        above = len(os.path.dirname(root))
        return lambda path: (
            not self._is_empty
            and (self.covers(path[above:]) or bool(self._wholes.match(path.replace(os.sep, "/"))))
        )


def any_of(globs: Sequence[str]) -> re.Pattern[str]:
    return re.compile(
        "|".join(fnmatch.translate(form) for own in globs for form in (own, f"{own}/*")) or "(?!)",
        re.IGNORECASE,
    )


def nearest_of(path: str, places: Container[str]) -> str | None:
    """The deepest of `places` that is `path` or holds it."""
    while path not in places:
        if (parent := os.path.dirname(path)) == path:
            return None
        path = parent
    return path


def exists(path: str) -> bool:
    return located(path).exists() if is_remote(path) else os.path.exists(path)


def is_within_reach(root: str) -> bool:
    """False for what an unplugged drive leaves behind: nothing, or empty folders."""
    return bool(walk(root, most=1).files)


def scan(
    given: list[str],
    known_roots: list[str],
    records: Mapping[str, Record],
    prune: bool,
    exclude: Sequence[str],
) -> Scan:
    result, exclusion = Scan(), Exclusion(exclude)
    roots = dict.fromkeys([*known_roots, *given])
    # A walk passes over hidden paths, even those that an earlier run was given outright.
    hidden = [
        root for root in known_roots if root not in given and is_hidden_in(root, nearest_of(root, given))
    ]
    for root in given + hidden:
        if exists(root):
            is_excluded = exclusion.under(root)
            listing = Listing() if is_excluded(root) else walk(root, is_excluded=is_excluded)
            result.files |= listing.files
            result.closed |= listing.closed
            roots |= dict.fromkeys(listing.mounts)
        elif root not in known_roots and not any(nearest_of(path, [root]) for path in records):
            raise PolyvecError(f"There is no file or folder {root}.")

    # A file that was named outright counts as deleted when its folder is still there.
    # A bucket that this run is not about is left alone, so the run needs neither keys nor a network.
    unasked = {root for root in roots if is_remote(root) and not nearest_of(root, given)}
    absent = unasked | {root for root in roots.keys() - unasked if not is_within_reach(root)}
    absent -= {
        root for root in absent - unasked if root in records and is_within_reach(os.path.dirname(root))
    }
    result.out_of_reach = absent | result.closed.keys()
    asked = set(given)
    for path, record in records.items():
        if exclude and path not in result.files and exclusion.under(nearest_of(path, roots) or path)(path):
            result.gone.append(path)
        elif path not in result.files and nearest_of(path, asked):
            kept = nearest_of(path, result.out_of_reach) and record.items and not prune
            if not kept and (record.items or path not in result.closed):
                result.gone.append(path)
    result.roots = [root for root in roots if root in absent or not is_plain_subfolder(root, roots)]
    return result


def is_hidden_in(path: str, root: str | None) -> bool:
    return root is not None and any(map(is_hidden, PurePath(path).relative_to(root).parts))


def is_plain_subfolder(path: str, roots: Container[str]) -> bool:
    """Whether the root around a path covers it. One on another drive can be unplugged by itself."""
    outer = nearest_of(os.path.dirname(path), roots)
    if outer is None or outer == path or is_hidden_in(path, outer):
        return False
    return is_remote(path) or not os.path.exists(path) or os.stat(path).st_dev == os.stat(outer).st_dev


def left_behind(copies: Sequence[Record], records: Mapping[str, Record], scan: Scan) -> set[str]:
    """The paths outside this run that `copies` were moved from.

    A rename keeps a file's inode, which tells a renamed folder from a copy of an unplugged drive.
    """
    digests = {record.digest for record in copies}
    inodes = {(record.digest, record.inode) for record in copies}
    moved = set()
    for path, old in records.items():
        if old.digest in digests and path not in scan.files and not is_remote(path):
            renamed = (old.digest, old.inode) in inodes
            if os.path.lexists(path):  # then it may be the same file, seen through a link
                if renamed and os.path.realpath(path) in scan.files and root_became_link(path, scan):
                    moved.add(path)
            elif renamed or not nearest_of(path, scan.out_of_reach):
                moved.add(path)
    for root in scan.out_of_reach.intersection(scan.roots):
        held = [path for path in records if nearest_of(path, scan.out_of_reach) == root]
        if 2 * len(moved.intersection(held)) > sum(records[path].items > 0 for path in held):
            moved.update(held)  # the root itself was renamed
    return moved


def root_became_link(path: str, scan: Scan) -> bool:
    """Roots are stored by their real names, so one that is now a link has been moved."""
    root = nearest_of(path, scan.roots)
    return root is not None and os.path.realpath(root) != root


def roots_in_use(roots: list[str], records: Mapping[str, Record]) -> list[str]:
    """Forget the roots that are gone from both the disk and the store."""
    there = {root for root in roots if os.path.exists(root) and os.path.realpath(root) == root}
    held = {nearest_of(path, roots) for path in records} if len(there) < len(roots) else set()
    return [root for root in roots if root in there or root in held]
