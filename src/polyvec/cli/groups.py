"""The commands that group what a store holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import open_store
from polyvec.cli.options import (
    LIST_FORMS,
    SHEET_FORMS,
    ComputeOptions,
    Json,
    OnlyKind,
    StorePath,
    Under,
    listed,
)
from polyvec.core.compute import Compute
from polyvec.core.output_checks import check_not_input

EXAMPLES = 3  # of a cluster's members
Members = Annotated[Path | None, Parameter(alias="-o", help=f"Write every member to a {SHEET_FORMS} file.")]


def cluster(
    *,
    count: Annotated[
        int | None, Parameter(alias="-k", help="Groups for each kind; by default, as many as suit it.")
    ] = None,
    labels: Annotated[
        str, Parameter(help=f"Name each group by the nearest of these, {LIST_FORMS}.", show_default=False)
    ] = "",
    output: Members = None,
    kind: OnlyKind = None,
    under: Under = None,
    store: StorePath = None,
    json: Json = False,
    compute: ComputeOptions = None,
) -> None:
    """Group the store's files and rows by what they are about."""
    from polyvec.tasks.cluster import find_clusters

    check_not_input(output, [labels])
    found = find_clusters(
        store_to_group(store, output, compute), count, labels=listed(labels), kind=kind, under=under
    )
    report([asdict(own) for own in found], "cluster", output, json)


def duplicates(
    *,
    threshold: Annotated[
        float | None, Parameter(help="The cosine from which two are near copies; by default, by their kind.")
    ] = None,
    output: Members = None,
    kind: OnlyKind = None,
    under: Under = None,
    store: StorePath = None,
    json: Json = False,
) -> None:
    """List exact and near copies in the store. It deletes nothing."""
    from polyvec.tasks.duplicates import find_duplicates

    found = find_duplicates(store_to_group(store, output), threshold=threshold, kind=kind, under=under)
    report([asdict(own) for own in found], "group", output, json)


def store_to_group(store: Path | None, output: Path | None, compute: Compute | None = None) -> Any:
    """The output is checked first, since grouping a large store takes minutes."""
    from polyvec.core.sheets import check_sheet

    check_not_input(output)
    if output:
        check_sheet(output)
    opened = open_store(store, compute)
    opened.check_output(output)
    return opened


def report(found: Sequence[Mapping[str, Any]], noun: str, output: Path | None, as_json: bool) -> None:
    if output:
        write_members(output, found, noun)
    for number, own in enumerate(found, 1):
        if as_json:
            show.json_line({noun: number, "size": len(own["members"]), **own})
        else:
            show_group(number, own)
    if not found:
        show.note("Nothing found.")
    if output:
        show.wrote(output)


def write_members(output: Path, found: Sequence[Mapping[str, Any]], noun: str) -> None:
    from polyvec.core.sheets import write_sheet

    about, details = ("name", "text") if noun == "cluster" else ("exact", "cosine")
    rows = [
        [number, own[about], member["path"], member.get("member"), member.get("id"), member.get(details)]
        for number, own in enumerate(found, 1)
        for member in own["members"]
    ]
    write_sheet(output, [noun, about, "path", "member", "id", details], rows)


def show_group(number: int, group: Mapping[str, Any]) -> None:
    title = group.get("name") or ("exact copies" if group.get("exact") else "near copies")
    show.say(f"{number:>3}. {title} ({len(group['members']):,})")
    for member in group["members"][: EXAMPLES if "name" in group else None]:
        place = show.short(member["path"]) + (f" > {member['member']}" if "member" in member else "")
        place += f" record {member['id']}" if "id" in member else ""
        cosine = "" if group.get("exact") else member.get("cosine", "")
        show.say(f"       {place}  {show.one_line(member.get('text', '')) or cosine}".rstrip())
