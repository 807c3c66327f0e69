"""Writing what was said in a store's recordings and videos."""

import os
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from polyvec.core.errors import PolyvecError
from polyvec.core.progress import notice
from polyvec.core.saving import write_text
from polyvec.read.subtitles import as_srt
from polyvec.store.table import Snapshot, all_of, real_path

FORMS = (".srt", ".txt")


def export_transcripts(
    snapshot: Snapshot, output: Path, where: str | None, check: Callable[[Path], None]
) -> int:
    """One goes to `output`; several go to the folder of that name without its ending. Returns the phrases."""
    condition = all_of("match = 'speech'", where)
    rows = snapshot.dataset.to_table(
        ["path", "member", "start_seconds", "end_seconds", "text"], condition, scan_in_order=True
    ).to_pylist()
    found = {
        name: [(row["start_seconds"], row["end_seconds"], row["text"]) for row in own]
        for name, own in groupby(
            rows, lambda row: real_path(row["path"]) + (f" {safe(row['member'])}" if row["member"] else "")
        )
    }
    if not found:
        raise PolyvecError("The store has no speech there.")
    top = os.path.commonpath([os.path.dirname(own) for own in found])
    paths = (
        [output.with_suffix("") / f"{os.path.relpath(own, top)}{output.suffix}" for own in found]
        if len(found) > 1
        else [output]
    )
    for path in paths:
        check(path)
    for path, cues in zip(paths, found.values(), strict=True):
        write_text(
            path,
            as_srt(cues) if output.suffix.lower() == ".srt" else "".join(f"{text}\n" for *_, text in cues),
        )
    if len(found) > 1:
        notice(f"There are {len(found):,} transcripts, so each has a file in {output.with_suffix('')}.")
    return len(rows)


def safe(member: str) -> str:
    """A name from inside an archive must not lead to another folder."""
    return "".join("_" if own in '/\\<>:"|?*\0' else own for own in member)[-100:]
