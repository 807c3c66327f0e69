"""Everything in a file, for a store: with its date, its scanned pages, and the files inside it."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile
from polyvec.read.apart import once_apart
from polyvec.read.archives import Entry, tar_entries, zip_entries
from polyvec.read.blame import reading
from polyvec.read.columns import DatedColumns
from polyvec.read.dating import date_of
from polyvec.read.files import decoded, modalities_in, read_file
from polyvec.read.formats import CONTAINERS, format_of, kind_of
from polyvec.read.item import INSIDE, Item
from polyvec.read.mail import Mail, messages_in, read_mail
from polyvec.read.member import in_memory
from polyvec.read.room import SWELLING
from polyvec.read.text import MOST_BYTES

CHANGED = "it has changed since it was indexed; run `polyvec index`"
DEEPEST = 12  # files inside files
MOST_ENTRIES = 2_000_000
SPARE = 2**29  # bytes that the members may have beyond SWELLING times the file's size
ORNAMENT = 10_000  # bytes; a smaller picture inside a message's text is a logo or an icon
# As in a folder, but for a Maildir's own dotted folders.
HIDDEN = re.compile(r"(^|/)(__MACOSX/|Thumbs\.db$|~\$|\.(?!\.?/|[^/]+/(cur|new)/))")


class TooMuch(UnreadableFile):
    """Ends the whole file, at whatever depth it is raised."""


@dataclass
class Contents:
    """Iterate once. What cannot be read is then in `problems`, by member, where "" is the file itself."""

    path: Path
    columns: DatedColumns = field(default_factory=DatedColumns)
    view: Callable[[], dict[str, Any]] = dict  # `read_file`'s options for pictures, asked for when one is met
    is_excluded: Callable[[str], bool] = lambda name: False
    only_text: bool = False  # whether to pass over pictures, sound and files of unknown types
    problems: dict[str, UnreadableFile] = field(default_factory=dict)
    has_named_members: bool = False  # so that it matters what is excluded

    def __iter__(self) -> Iterator[Item]:
        self._entries, self._inline, self._room = 0, set[bytes](), SPARE
        try:
            with reading(self.path):
                self._room += SWELLING * self.path.stat().st_size
            yield from self._file(self.path, (), None)
        except UnreadableFile as error:
            self.problems[""] = error

    def _file(self, path: Path, names: tuple[str, ...], mail: Mail | None) -> Iterator[Item]:
        """`mail` is the message that it came with."""
        form, member = format_of(path), INSIDE.join(names) or None
        modalities_in(path)
        if form in ("zip", "tar", "mbox"):
            yield from self._members(path, entries_of(path, form), names, mail)
        elif form == "eml":
            message = once_apart(path, read_mail)
            for item in message.items():
                item.member, item.kind = member, "text"
                yield item
            yield from self._members(path, message.attachments, names, message)
        else:
            kind = kind_of(path)
            how = {"columns": self.columns, **(self.view() if kind in ("image", "video") else {})}
            for item in decoded(path, dated_items, mail and mail.date, self.only_text, how):
                item.member, item.kind, item.inherited = member, kind, mail.fields if mail else None
                yield item

    def _is_left_out(self, entry: Entry, is_attached: bool) -> bool:
        if entry.is_inline and kind_of(entry.name) == "image" and self._is_ornament(entry.read()):
            return True
        self.has_named_members = True
        return (not is_attached and bool(HIDDEN.search(entry.name))) or self.is_excluded(entry.name)

    def _is_ornament(self, data: bytes) -> bool:
        is_new = (digest := hashlib.sha1(data).digest()) not in self._inline
        self._inline.add(digest)
        return len(data) < ORNAMENT or not is_new

    def _members(
        self, path: Path, entries: Iterable[Entry], names: tuple[str, ...], mail: Mail | None
    ) -> Iterator[Item]:
        form = format_of(path)
        for name, entry in named(entries, form):
            self._entries, self._room = self._entries + 1, self._room - entry.size
            if self._entries > MOST_ENTRIES or self._room < 0:
                raise TooMuch(
                    self.path, f"it unpacks to over {SWELLING} times its size or {MOST_ENTRIES:,} files"
                )
            if form != "mbox" and self._is_left_out(entry, form == "eml"):
                continue
            inner = (*names, name)
            try:
                if len(inner) > DEEPEST or entry.size > MOST_BYTES:
                    raise UnreadableFile(
                        path, f"it is over {MOST_BYTES >> 20:,} MB or {DEEPEST} files deep; unpack it"
                    )
                with reading(path):
                    member = in_memory(entry.name, entry.read())
                if entry.size and not (self.only_text and kind_of(member) != "text"):
                    yield from self._file(member, inner, mail)
            except TooMuch:
                raise
            except UnreadableFile as error:
                self.problems[INSIDE.join(inner)] = error


def dated_items(path: Path, date: str | None, only_text: bool, how: dict[str, Any]) -> Iterator[Item]:
    if format_of(path) == "pdf" and not only_text:
        from polyvec.read.pdf import pages_of

        items = pages_of(path)
    else:
        items = read_file(path, **how)
    date = date or date_of(path)
    for item in items:
        item.date = item.date or date
        yield item


def entries_of(path: Path, form: str) -> Iterator[Entry]:
    with reading(path):
        if form == "mbox":
            yield from (
                Entry.of(f"message {number}.eml", own) for number, own in enumerate(messages_in(path), 1)
            )
        elif form == "eml":
            yield from once_apart(path, read_mail).attachments
        else:
            yield from zip_entries(path) if form == "zip" else tar_entries(path)


def named(entries: Iterable[Entry], form: str | None) -> Iterator[tuple[str, Entry]]:
    """Each with its part of a member's name, which no other has."""
    seen = Counter[str]()
    for entry in entries:
        seen[entry.name] += 1
        name = entry.name.removesuffix(".eml") if form == "mbox" else entry.name
        yield name + f" ({seen[entry.name]})" * (seen[entry.name] > 1), entry


def member_at(path: Path, member: str | None) -> Path:
    """A file inside another, by the name that its items have; with none, the file itself."""
    if not member:
        return path
    if (form := format_of(path)) in CONTAINERS:
        for name, entry in named(entries_of(path, form), form):
            if (member + INSIDE).startswith(name + INSIDE) and entry.size <= MOST_BYTES:
                with reading(path):
                    inner = in_memory(entry.name, entry.read())
                if member == name or format_of(inner) in CONTAINERS:
                    return member_at(inner, member[len(name + INSIDE) :])
    raise UnreadableFile(path, CHANGED)
