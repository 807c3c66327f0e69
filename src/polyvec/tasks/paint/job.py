"""The work behind `generate` for pictures and `stylize`: what is written, and where."""

import secrets
from pathlib import Path
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.core.progress import Progress
from polyvec.read.collection import checked
from polyvec.read.scenes import picture_of
from polyvec.tasks.output_guard import Guard, check_folder, write_records
from polyvec.tasks.picture_outputs import Job
from polyvec.vision.overlays import FORMS, check_form, save_picture, sheet

MOST_PICTURES, MOST_ON_A_SHEET = 99_999, 1024


def generate_pictures(
    model: Any, n: int, output: Path | None, options: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    """One sheet, or a folder with a file for each. The JSON beside them has the seed, to make them again."""
    if not output:
        raise UsageError(f"Give -o: a folder, or a name that ends in one of {', '.join(FORMS)}.")
    if not (is_sheet := output.suffix.lower() in FORMS):
        check_folder(output, FORMS)
    if n > (most := MOST_ON_A_SHEET if is_sheet else MOST_PICTURES):
        raise UsageError(
            f"n is {n:,}; at most {most:,} pictures go {'on a sheet' if is_sheet else 'in a folder'}."
        )
    paths = [output] if is_sheet else [output / f"{number:05}.png" for number in range(1, n + 1)]
    record = output.with_suffix(".json") if is_sheet else output / "results.json"
    guard = Guard(output, model=model)
    for path in (record, *paths):
        guard(path)
    options = {"seed": secrets.randbelow(10**9)} | options
    pictures = model.generate(n=n, progress=progress, **options)
    for picture, path in zip(
        [sheet(pictures, 8 if options.get("interpolate") else None)] if is_sheet else pictures,
        paths,
        strict=True,
    ):
        save_picture(picture, path)
    facts = {"input": options.get("prompt", model.kind), "pictures": n} | options
    write_records(record, [facts])
    return facts


def style_job(content: Path, style: Path, output: Path) -> tuple[Job, Any]:
    """Also gives the style's picture, which is read once."""
    if output.suffix.lower() not in FORMS:
        check_folder(output, FORMS)
    return Job(content, output, {}, [style]), picture_of(checked(style))


def synthesize_texture(stylizer: Any, style: Path, output: Path, progress: Progress) -> dict[str, Any]:
    check_form(output)
    output, record = map(Guard(output, [style]), (output, output.with_suffix(".json")))
    made = stylizer.stylize(None, checked(style), progress=progress)
    save_picture(made.picture, output)
    write_records(record, [facts := {"input": str(style)} | made.to_json()])
    return facts
