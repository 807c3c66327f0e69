"""Keeping the pictures and JSON that a command writes off its inputs and other people's files."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.output_checks import output_check
from polyvec.core.saved import Saved
from polyvec.core.saving import write_text
from polyvec.read.formats import kind_of
from polyvec.vision.overlays import MAKER, SOFTWARE


class Guard:
    """The file that the user named may replace another. One that comes with it replaces only our own."""

    def __init__(self, named: Path | None, inputs: Iterable[Path] = (), model: Any = None) -> None:
        self._named, self._check, self.model = named, output_check(inputs), model

    def __call__(self, path: Path) -> Path:
        self._check(path)
        if file := next((own for own in path.parents if own.is_file()), None):
            raise PolyvecError(f"{file} is a file, not a folder. Choose another name for the output.")
        if path.is_file() and not is_ours(path):
            if path != self._named:
                raise PolyvecError(f"Writing {self._named} would also replace {path}. Choose another name.")
            if isinstance(self.model, Saved):
                self.model._output(path)
        return path


def is_ours(path: Path) -> bool:
    with suppress(OSError, ValueError), path.open("rb") as file:
        if path.suffix.lower() == ".json":
            return file.read(12) in (b'[\n{"input": ', b"[\n\n]\n")
        return Image.open(file).getexif().get(SOFTWARE) == MAKER
    return False


def write_records(path: Path, records: Iterable[dict[str, Any]]) -> None:
    """Each begins with its `input`, by which `is_ours` knows the file."""
    write_text(
        path, "[\n" + ",\n".join(json.dumps({"input": own["input"]} | own) for own in records) + "\n]\n"
    )


def check_folder(output: Path, forms: Iterable[str]) -> None:
    """An output with none of the known endings names a folder, unless it looks like a file."""
    is_named_so = bool(output.suffix and kind_of(output)) or output.suffix.lower() == ".npy"
    if output.is_file() or (is_named_so and not output.is_dir()):
        raise UsageError(f"The output is a folder, or ends in one of {', '.join(forms)}.")
