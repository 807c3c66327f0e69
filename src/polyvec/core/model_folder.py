"""A saved model: a JSON description and a safetensors file. Loading runs no code and maps the arrays."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.core.saving import replacing

FORMAT = 1
MARK = "polyvec-model.json"
ARRAYS = re.compile(r"model-(\d+)\.safetensors")
OURS = re.compile(rf"{MARK}|{ARRAYS.pattern}|\.\w+\.partial\.\w+")
TYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8"}


def is_model(folder: Path) -> bool:
    return (folder / MARK).is_file()


def check_writable(folder: Path) -> None:
    """Call before the slow work. A model may replace a model, and nothing else."""
    if (
        folder.exists()
        and not is_model(folder)
        and (folder.is_file() or not all(map(OURS.fullmatch, os.listdir(folder))))
    ):
        raise PolyvecError(f"{folder} exists and is not a polyvec model. Choose another name for the model.")
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PolyvecError(f"Cannot write to {nearest}.")


def save_model(folder: Path, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """The arrays get a new file and the description then turns to it, so a crash leaves a whole model."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    check_writable(folder)
    earlier = [path for path in folder.glob("*") if OURS.fullmatch(path.name) and path.name != MARK]
    number = 1 + max((int(found[1]) for path in earlier if (found := ARRAYS.fullmatch(path.name))), default=0)
    with replacing(file := folder / f"model-{number}.safetensors") as scratch:
        try:
            save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, scratch)
        except SafetensorError as error:
            raise PolyvecError(f"Cannot write the model to {folder} ({error}).") from error
        scratch.chmod(folder.stat().st_mode & 0o666)  # safetensors makes its files private
    with replacing(folder / MARK) as scratch:
        scratch.write_text(as_json({"format": FORMAT, "arrays": file.name, **description}))
    for path in earlier:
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
    for path in sorted(folder.glob("*"), key=lambda path: path.name != MARK):
        if OURS.fullmatch(path.name):
            path.unlink()
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def open_model(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        description = json.loads((folder / MARK).read_bytes())
        if description["format"] > FORMAT:
            raise PolyvecError(
                f"The model {folder} has format {description['format']}, and this polyvec reads up to "
                f"{FORMAT}. Upgrade polyvec."
            )
        # safetensors' own NumPy loader copies; its layout is a length, a JSON header and the bytes.
        content = np.asarray(np.memmap(folder / Path(description["arrays"]).name, np.uint8, "r"))
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        return description, {
            name: content[start:][slice(*entry["data_offsets"])]
            .view(TYPES[entry["dtype"]])
            .reshape(entry["shape"])
            for name, entry in json.loads(content[8:start].tobytes()).items()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PolyvecError(f"The model {folder} is damaged ({error}).") from error
