"""Writing files so that a failure leaves the old content in place, and no input is written over."""

import errno
import os
import re
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.places import is_remote

if TYPE_CHECKING:
    import numpy as np

MODEL_MARK, STORE_MARK = "polyvec-model.json", "polyvec-store.json"
ARRAYS = re.compile(r"model-(\d+)\.safetensors")
PICTURES = ("curves.png", "confusion.png", "samples.png")  # that a model may draw in its folder
SCRATCH = re.compile(r"\.\w+\.partial\.\w+")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and those behind it: libraries wrap the system's errors in their own."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def lack_of_room(error: BaseException) -> str | None:
    """Libraries written in Rust give the system's error number only in their text."""
    for own in causes(error):
        for number in NO_ROOM:
            if getattr(own, "errno", None) == number or f"(os error {number})" in str(own):
                return os.strerror(number).lower()
    return None


def scratch_for(path: Path, tag: str = "") -> Path:
    return path.with_name(f".{zlib.crc32(os.fsencode(path.name)):08x}{tag}.partial{path.suffix}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that becomes `path` if the block succeeds.

    Its name follows from the path's, so the next writer notices what a killed one left, and removes it.
    """
    check_local(path)
    if path.is_dir():
        raise PolyvecError(f"{path} is a folder. Name a file to write.")
    scratch = usual = scratch_for(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.touch(exist_ok=False)
        except FileExistsError:  # its writer may be alive, and two must not share a file
            scratch = scratch_for(path, secrets.token_hex(4))
        yield scratch
        sync(scratch)
        scratch.replace(path)
        sync(path.parent)
    except BaseException as error:
        if os.path.exists(scratch):
            scratch.unlink()
        if (cause := lack_of_room(error)) and not isinstance(error, PolyvecError | KeyboardInterrupt):
            raise PolyvecError(
                f"Cannot write {path}: {cause}. Free some space, or write to another disk."
            ) from error
        raise
    if scratch != usual:
        for own in sorted(path.parent.glob(f"{usual.name.partition('.partial')[0]}*.partial*"), reverse=True):
            own.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def as_lines(texts: Iterable[str]) -> str:
    return "".join(" ".join(text.split()) + "\n" for text in texts)


def write_npy(
    path: Path, shape: tuple[int, ...], parts: Iterable["np.ndarray"], kind: type | str = "float32"
) -> None:
    """Write a matrix from its rows, or runs of rows, without holding it in memory."""
    import numpy as np

    with replacing(path) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": np.dtype(kind).str, "fortran_order": False, "shape": shape}
        )
        for part in parts:
            file.write(part.astype(kind).tobytes())


def check_local(output: Path) -> None:
    if is_remote(output):
        raise UsageError(
            "Outputs and models are written on this machine, and only sources and stores may be in a bucket. "
            f"Give a local name for {output.name}, and copy it there afterwards."
        )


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
