"""Writing files so that a failure leaves the old content in place."""

import errno
import os
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
