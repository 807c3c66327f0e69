"""The `search` command."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import open_store
from polyvec.cli.options import SHEET_FORMS, ComputeOptions, Flag, Json, OnlyKind, StorePath, Under
from polyvec.core.errors import UsageError, check_k
from polyvec.core.output_checks import check_not_input
from polyvec.core.progress import count

if TYPE_CHECKING:
    from polyvec.store.hit import Hit

SNIPPET = 180  # characters
Sheet = Annotated[Path | None, Parameter(alias="-o", help=f"Write the hits to a {SHEET_FORMS} file.")]


def search(
    *query: str,
    like: Path | None = None,
    queries: Path | None = None,
    exact: Flag = False,
    k: Annotated[int | None, Parameter(name="-k")] = None,
    kind: OnlyKind = None,
    under: Under = None,
    after: str | None = None,
    before: str | None = None,
    where: list[str] | None = None,
    output: Sheet = None,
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
    after
        Only items of this day or later: 2026-01-31, 2026-01 or 2026.
    before
        Only items earlier than this day.
    where
        Only items with FIELD=VALUE, where * stands for anything; repeat it for several.
    """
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
    elif like:
        results = [opened.search(like=like, k=most, **filters)]
    else:
        results = opened.search_many(asked, k=most, **filters)
    if output:
        write_hits(output, [hit for hits in results for hit in hits[:k]])
    for hits in results:
        if json:
            for hit in hits[:k]:
                show.json_line(hit.to_json())
        elif not output:
            show_hits(hits[:k], heading=queries is not None)
    verdicts = [
        own for words, hits in zip(asked, results, strict=True) if (own := verdict(words, hits, exact))
    ]
    if verdicts and (unread := opened.unread(under)):
        verdicts.append(
            f"{count(unread, 'file')} could not be read in full; `polyvec status` says what is missing."
        )
    for line in verdicts:
        show.note(line)
    if output:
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


def show_hits(found: Sequence["Hit"], heading: bool) -> None:
    if found and heading:
        show.say(f"\n{found[0].query}")
    for hit in found:
        place = [f"record {hit.id}"] * (hit.id is not None) + [f"page {hit.page}"] * (hit.page is not None)
        if hit.start_seconds is not None:
            place.append(f"{hit.match} at {show.clock(hit.start_seconds)}")
        place += [*([hit.date[:10]] if hit.date else []), *["quoted"] * bool(hit.quoted)]
        name = show.short(hit.path) + (f" > {hit.member}" if hit.member else "")
        show.say(f"{hit.rank:>2}. {hit.score:.2f}  {'  '.join([name, *place])}")
        if (fields := hit.fields or {}).keys() >= {"from", "subject"}:
            show.say(f"          {fields['from']}: {fields['subject']}")
        if hit.text:
            show.say(f"          {snippet(hit.text, hit.query)}")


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
