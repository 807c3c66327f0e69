"""Narrowing a search before anything is ranked: by kind, folder, date and field."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, get_args

from polyvec.core.errors import UsageError
from polyvec.core.places import is_remote, located
from polyvec.core.progress import notice
from polyvec.read.item import Kind
from polyvec.read.rows import as_text
from polyvec.read.text import well_formed
from polyvec.store.table import Snapshot, at_or_under, literal

DAY = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")
NAME, ADDRESS = re.compile(r"^([^<]+) <"), re.compile(r"[^\s<>,;]+@[^\s<>,;]+")
RECIPIENTS = ("to", "cc", "bcc")
LONGEST_VALUE = 1000  # characters that a filter can tell apart


def plain(value: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", as_text(value)).casefold().split())[:LONGEST_VALUE]


def tags_of(fields: Mapping[str, Any]) -> str:
    """A line for each value of each field. Someone in a mail's header goes by name and by address."""

    def tags() -> Iterator[str]:
        for name, values in fields.items():
            names = (plain(name), *["recipient"] * (name in RECIPIENTS))
            for value in map(plain, values if isinstance(values, list) else [values]):
                parts = NAME.findall(value) + ADDRESS.findall(value) if name in ("from", *RECIPIENTS) else []
                yield from (f"{field}={own}" for own in dict.fromkeys([value, *parts]) for field in names)

    return "\n".join(tags())


@dataclass
class Filters:
    """`after` includes its day, and `before` does not. A year or a month stands for its first day."""

    kind: Kind | None = None
    under: str | Path | None = None
    after: str | date | None = None
    before: str | date | None = None
    # Every field must have one of the values given for it, in any letter case. * stands for anything.
    where: Mapping[str, Any] | Sequence[str] | None = None

    def condition(self) -> str | None:
        if self.kind is not None and self.kind not in get_args(Kind):
            raise UsageError(f"kind is {self.kind!r}; choose one of {', '.join(get_args(Kind))}.")
        parts = [f"kind = {literal(self.kind)}"] if self.kind else []
        parts += [self._folder()] if self.under is not None else []
        after, before = (None if own is None else first_day(own) for own in (self.after, self.before))
        if after and before and after >= before:
            raise UsageError(f"No day is both from {self.after} on and before {self.before}.")
        parts += [f"`date` {sign} '{day}'" for sign, day in ((">=", after), ("<", before)) if day]
        return " AND ".join(parts + [matching(*own) for own in self._fields().items()]) or None

    def _folder(self) -> str:
        """As typed too, since files behind a link are stored under the link's name."""
        if is_remote(typed := os.path.expanduser(str(self.under))):
            return at_or_under(str(located(typed)))
        return f"({' OR '.join(map(at_or_under, {os.path.realpath(typed), os.path.abspath(typed)}))})"

    def _fields(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        if isinstance(self.where, Mapping):
            pairs = [
                (name, one)
                for name, own in self.where.items()
                for one in (own if isinstance(own, list | tuple | set) else [own])
            ]
        else:
            given = [self.where] if isinstance(self.where, str) else self.where or ()
            if odd := [own for own in given if not re.match(r"[^=]+=.", own)]:
                raise UsageError(f"A filter is FIELD=VALUE, such as from=ann@example.com; not {odd[0]!r}.")
            pairs = [own.partition("=")[::2] for own in given]
        for name, value in pairs:
            found.setdefault(plain(name), []).append(plain(value))
        return found

    def explain(self, snapshot: Snapshot) -> None:
        """Tell the user of what a filter leaves out in a way that they may not expect."""

        def has(condition: str) -> bool:
            return bool(len(snapshot.dataset.to_table(["kind"], condition, 1)))

        if self.under is not None and not has(self._folder()):
            notice(f"Nothing under {self.under} is in the store.")
        if (self.after or self.before) and has("`date` IS NULL AND match IS NOT NULL"):
            notice("Items without a date are left out.")
        for name in self._fields():
            if not has(matching(name, ["*"])):
                notice(f"Nothing in the store has the field {name!r}.")


def first_day(given: Any) -> str:
    """As short as it can be written, so that a date that is only a year or month also compares rightly."""
    try:
        found = DAY.fullmatch(given.isoformat()[:10] if isinstance(given, date) else str(given).strip())
        day = date(*(int(own or 1) for own in found.groups()))  # type: ignore[union-attr]
    except (AttributeError, ValueError):
        raise UsageError(f"Write a date as 2026-01-31, 2026-01 or 2026; not {given!r}.") from None
    return re.sub(r"(-01){1,2}$", "", day.isoformat())


def matching(name: str, values: Sequence[str]) -> str:
    def spelled(text: str) -> str:
        return "".join(own if own.isalnum() else f"\\x{{{ord(own):x}}}" for own in well_formed(text))

    choices = "|".join(".*".join(map(spelled, own.split("*"))) for own in values)
    return f"regexp_like(tags, {literal(f'(?m)^{spelled(name)}=(?:{choices})$')})"
