"""Paths that may also be s3:// addresses."""

import os
from pathlib import Path

SCHEME = "s3://"


def is_remote(path: object) -> bool:
    """A `Path` that was made from an address has lost one of its slashes."""
    return str(path)[:4].lower() == "s3:/"


def located(path: str | os.PathLike[str]) -> Path:
    """Use this for `Path(path)` wherever an address may come."""
    if not is_remote(path):
        return Path(path)
    from polyvec.core.bucket import BucketPath

    return path if isinstance(path, BucketPath) else BucketPath(SCHEME + str(path)[4:].lstrip("/"))


def resolved(path: str | os.PathLike[str]) -> Path:
    return located(path) if is_remote(path) else Path(os.path.realpath(os.path.expanduser(path)))
