"""Refusing an output that would replace an input, or a file of a model or a store."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from polyvec.core.errors import PolyvecError
from polyvec.core.places import is_remote
from polyvec.core.saving import ARRAYS, MODEL_MARK, PICTURES, STORE_MARK, check_local


def check_not_input(output: Path | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse an output that is an input by any name, a file of a model or a store, or in a bucket."""
    if output:
        output_check(inputs)(output)


def output_check(inputs: Iterable[str | Path | None]) -> Callable[[Path], None]:
    """`check_not_input` for many outputs. It looks at the inputs once, and only if some output exists."""
    identities = cache(lambda: {identity(own) for own in inputs if own and not is_remote(own)})

    def check(output: Path) -> None:
        check_local(output)
        output = Path(os.path.expanduser(output))
        if (own := identity(output)) and own in identities():
            raise PolyvecError(f"{output} is one of the inputs. Choose another name for the output.")
        # The output's own name may be a link, and both it and its target count.
        for place in {Path(os.path.realpath(output)), Path(os.path.realpath(output.parent), output.name)}:
            if owner := owner_of(place):
                raise PolyvecError(f"{output} belongs to the {owner}. Choose another name for the output.")

    return check


def identity(path: str | Path) -> object:
    """The same for every name of one file, and None if there is no file."""
    try:
        status = os.stat(os.path.expanduser(path))
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def owner_of(path: Path) -> str | None:
    """A store owns its whole folder. A model owns its files, and other files may lie among them."""

    def holds(folder: Path, *names: str) -> bool:
        return any(os.path.exists(folder / name) for name in names)

    if store := next((own for own in (path, *path.parents) if holds(own, STORE_MARK)), None):
        return f"store {store}"
    if (path.name in (MODEL_MARK, *PICTURES) or ARRAYS.fullmatch(path.name)) and holds(
        path.parent, MODEL_MARK
    ):
        return f"model {path.parent}"
    for folder in path.parents[:2] if path.suffix in (".json", ".txt", ".bin") and path.is_file() else ():
        has_weights = holds(folder, "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
        if holds(folder, "model_index.json") or (has_weights and holds(folder, "config.json")):
            return f"model {folder}"
    return None
