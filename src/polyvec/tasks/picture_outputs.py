"""The work behind `caption`, `ask`, `detect` and `segment`: results, their JSON and pictures."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.output_checks import check_not_input
from polyvec.core.progress import Progress
from polyvec.core.sheets import SHEETS, write_sheet
from polyvec.read.coco import is_coco, read_coco
from polyvec.read.formats import kind_of
from polyvec.read.scenes import Scene, picture_inputs
from polyvec.tasks.output_guard import Guard, check_folder, is_ours, write_records
from polyvec.vision.overlays import FORMS, save_picture


@dataclass
class Job:
    """Pictures are written as their results come, and the JSON or table at the end."""

    source: Path
    output: Path | None
    columns: dict[str, Any]
    others: Sequence[Path] = ()  # inputs besides the source
    written: list[Path] = field(default_factory=list)  # what to tell the user of

    def __post_init__(self) -> None:
        """Everything is checked before a model is loaded."""
        check_not_input(self.output)
        self._ids: list[Any] = []
        if is_coco(self.source) and (coco := read_coco(self.source, "any", None)):
            if self.columns:
                raise UsageError("The column options are for a table, not for COCO annotations.")
            self.inputs, self._ids = [own.path for own in coco.pictures], [own.id for own in coco.pictures]
            self._categories = {name.casefold(): id for id, name in coco.categories.items()}
        else:
            self.inputs, self._categories = picture_inputs(self.source, **self.columns), {}
        self._is_one = self.source.is_file() and kind_of(self.source) != "text"
        self._pictures: Path | None = None
        self._record: Path | None = None
        if self.output:
            self._plan(self.output)
        files = (Path(getattr(own, "path", own)) for own in (self.source, *self.inputs, *self.others))
        self._free = Guard(self.output, files if self.output else ())
        self.written = list(map(self._free, filter(None, (self._record, self._pictures))))
        stems = [getattr(own, "stem", "") for own in self.inputs]
        is_numbered = all(own.isdecimal() for own in stems) and len({*map(int, stems)}) == len(stems)
        self._ids = self._ids or list(map(int, stems) if is_numbered else range(1, len(stems) + 1))

    def _plan(self, output: Path) -> None:
        """Where the JSON or table goes, and the picture or the folder of pictures."""
        form = output.suffix.lower()
        if form in FORMS and not self._is_one:
            raise UsageError(f"For several inputs, name a folder or a .json file; not {output}.")
        if form in FORMS:
            self._pictures, self._record = output, output.with_suffix(".json")
        elif form == ".json":
            self._pictures, self._record = output.with_suffix(".png" if self._is_one else ""), output
        elif form in SHEETS:
            self._record = output
        else:
            check_folder(output, (*FORMS, ".json", *SHEETS))
            self._pictures, self._record, self._is_one = output, output / "results.json", False
        if self.source.is_dir():
            folder = (self._pictures or self._record).resolve()
            inside = {own for own in self.inputs if folder in own.resolve().parents}
            if not all(map(is_ours, inside)) or len(inside) == len(self.inputs):
                raise UsageError(
                    f"Name an output folder that does not hold the pictures; not {self._pictures}."
                )
            self.inputs = [own for own in self.inputs if own not in inside]

    def run(self, model: Any, progress: Progress, **options: Any) -> Iterator[Any]:
        """Gives each result, and the error of each file that is skipped. If all are, the last is raised."""
        self._free.model = model
        for path in self.written:
            self._free(path)
        records, rows, last, is_any_done = list[Any](), list[Any](), None, False
        is_sheet = bool(self._record and self._record.suffix.lower() in SHEETS)
        for own in model.stream(self.inputs, progress, **options):
            if isinstance(own, UnreadableFile):
                rows.append({"input": str(own.path), "error": own.cause})
                yield (last := own)
                continue
            is_any_done = True
            if self._pictures:
                path = self._path_of(own.scene, self._pictures)
                if hasattr(own, "mask_picture") and (mask := own.mask_picture()):
                    save_picture(mask, beside := self._free(path.with_suffix(".mask.png")))
                    self.written += [beside] * (path == self._pictures)
                save_picture(own.draw(), path)
            if is_sheet:
                rows += [own.scene.place() | cells for cells in own.rows() or [{}]]
            elif self._record:
                records += (
                    own.to_coco(self._id_of(own.scene), self._categories)
                    if hasattr(own, "to_coco")
                    else [own.to_json()]
                )
            yield own
        if last and not is_any_done:
            raise last
        if is_sheet and self._record:
            names = sorted({name: None for row in rows for name in row}, key=lambda name: name == "error")
            write_sheet(self._record, names, [list(map(row.get, names)) for row in rows])
        elif self._record:
            write_records(self._record, records)

    def _id_of(self, scene: Scene) -> Any:
        return f"{self._ids[scene.row]}.{scene.places[0] + 1}" if scene.places[0] else self._ids[scene.row]

    def _path_of(self, scene: Scene, pictures: Path) -> Path:
        part = f".{scene.places[0] + 1}" if scene.places[0] and len(scene.places) == 1 else ""
        if self._is_one:
            return self._free(pictures.with_suffix(part + pictures.suffix))
        source = Path(os.path.abspath(getattr(scene.source, "path", scene.source)))
        name = f"{scene.row + 1}-{source.name}"
        with suppress(ValueError):  # a table may name files from anywhere, and a clip several times
            top = os.path.abspath(self.source if self.source.is_dir() else self.source.parent)
            name = str(source.relative_to(top)) if isinstance(scene.source, Path) else name
        return self._free(pictures / f"{name}{part}.png")
