"""A saved model: a JSON description and a safetensors file. Loading runs no code and maps the arrays."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.core.output_checks import check_not_input
from polyvec.core.saving import ARRAYS, MODEL_MARK, PICTURES, SCRATCH, replacing, scratch_for

FORMAT = 1
MARK = MODEL_MARK
CHECKPOINT_SAVED = "Saved a checkpoint in %s. The same command carries on from it."
DAMAGE = (OSError, ValueError, KeyError, TypeError)
TYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "F16": "<f2", "U8": "u1", "BOOL": "?"}


def is_model(folder: Path) -> bool:
    return (folder / MARK).is_file()


def description_of(folder: Path) -> dict[str, Any]:
    description = json.loads((folder / MARK).read_bytes())
    if description["format"] > FORMAT:
        raise PolyvecError(
            f"The model {folder} has format {description['format']}, and this polyvec reads up to "
            f"{FORMAT}. Upgrade polyvec."
        )
    return description


def is_unfinished(folder: Path) -> bool:
    """Empty, or left by a first save that was killed. Arrays with no scratch file are someone else's."""
    names = os.listdir(folder)
    others = [name for name in names if not SCRATCH.fullmatch(name)]
    return not others or (len(others) < len(names) and all(map(ARRAYS.fullmatch, others)))


def check_writable(folder: Path) -> None:
    """Call before the slow work. A model may replace a model, and nothing else."""
    check_not_input(folder)
    if os.path.lexists(folder) and not is_model(folder) and not (folder.is_dir() and is_unfinished(folder)):
        raise PolyvecError(f"{folder} exists and is not a polyvec model. Choose another name for the model.")
    with suppress(*DAMAGE):
        description_of(folder)  # which files a newer format has, only a newer polyvec knows
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PolyvecError(f"Cannot write to {nearest}.")


def save_model(folder: Path, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """The arrays get a new file and the description then turns to it, so a crash leaves a whole model."""
    check_writable(folder)
    is_new = not folder.exists()
    tidy(folder)  # first, for the room that it makes
    numbers = (int(found[1]) for path in folder.glob("*") if (found := ARRAYS.fullmatch(path.name)))
    file = folder / f"model-{1 + max(numbers, default=0)}.safetensors"
    try:
        with replacing(folder / MARK) as mark:
            mark.write_text(as_json({"format": FORMAT, "arrays": file.name, **description}))
            with replacing(file) as scratch:
                write_arrays(scratch, arrays)
            for name in PICTURES:  # they show the model that is leaving
                (folder / name).unlink(missing_ok=True)
    finally:
        tidy(folder)
        if is_new and not is_model(folder):
            remove_model(folder)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """In safetensors' layout, since neither of its own writers will do.

    `save` holds a second copy of the model in memory. `save_file` goes through a file of a random name,
    which after a kill we could not tell from one of the user's.
    """
    codes = {np.dtype(kind): code for code, kind in TYPES.items()}
    # The widest numbers come first, so that every array is aligned.
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    entries, end = {}, 0
    for name in names:
        own = np.atleast_1d(arrays[name])
        span = [end, end := end + own.nbytes]
        entries[name] = {"dtype": codes[own.dtype], "shape": own.shape, "data_offsets": span}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for name in names:
            file.write(np.ravel(arrays[name]).data)


def tidy(folder: Path) -> None:
    """Remove the arrays that the description does not name, and then the scratch files."""
    try:
        kept = description_of(folder)["arrays"] if is_model(folder) else None
    except DAMAGE:
        return
    for path in sorted(folder.glob("*"), reverse=True):
        if path.name != kept and (ARRAYS.fullmatch(path.name) or SCRATCH.fullmatch(path.name)):
            path.unlink()


def as_json(description: Mapping[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return Path(value).name if isinstance(value, os.PathLike) else sorted(value)

    return json.dumps(description, default=plain)


def under(part: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays of one of a model's parts."""
    return {name.removeprefix(f"{part}/"): own for name, own in arrays.items() if name.startswith(f"{part}/")}


def remove_model(folder: Path) -> None:
    if is_model(folder):  # from here on, a crash leaves an unfinished folder
        (folder / MARK).replace(scratch_for(folder / MARK))
    tidy(folder)
    with suppress(OSError):  # it is absent, or holds other files
        folder.rmdir()


def open_model(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        description = description_of(folder)
        # safetensors' own NumPy loader copies; its layout is a length, a JSON header and the bytes.
        content = np.asarray(np.memmap(folder / Path(description["arrays"]).name, np.uint8, "r"))
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        return description, {
            name: content[start:][slice(*entry["data_offsets"])]
            .view(TYPES[entry["dtype"]])
            .reshape(entry["shape"])
            for name, entry in json.loads(content[8:start].tobytes()).items()
        }
    except DAMAGE as error:
        raise PolyvecError(
            f"The model {folder} is damaged ({error}). Restore it, or train it again."
        ) from error
