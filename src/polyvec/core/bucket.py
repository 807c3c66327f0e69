"""Objects in S3 buckets, as paths that readers and the store can use."""

import errno
import hashlib
import io
import os
import posixpath
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from polyvec.core.errors import PolyvecError
from polyvec.core.places import SCHEME

try:
    from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
    from obstore.store import S3Store
except ImportError as error:
    raise PolyvecError('An s3:// address needs polyvec\'s extra: pip install ".[s3]".') from error

BLOCK = 2**22  # bytes in one request
RETRIES: Any = {"max_retries": 5, "retry_timeout": timedelta(seconds=60)}
REASON = re.compile(r"<Message>(.*?)</Message>")


def settings() -> dict[str, str]:
    """With keys, region and endpoint all given, a client never asks a cloud's metadata service."""
    told = os.environ.get
    if not (told("AWS_ACCESS_KEY_ID") and told("AWS_SECRET_ACCESS_KEY")):
        raise PolyvecError("An s3:// address needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Set both.")
    region = told("AWS_REGION") or told("AWS_DEFAULT_REGION") or "us-east-1"
    endpoint = told("AWS_ENDPOINT_URL_S3") or told("AWS_ENDPOINT_URL") or f"https://s3.{region}.amazonaws.com"
    return {
        "aws_access_key_id": os.environ["AWS_ACCESS_KEY_ID"],
        "aws_secret_access_key": os.environ["AWS_SECRET_ACCESS_KEY"],
        "aws_region": region,
        "aws_endpoint": endpoint.rstrip("/"),
        "allow_http": str(endpoint.startswith("http:")).lower(),
    } | ({"aws_session_token": token} if (token := told("AWS_SESSION_TOKEN")) else {})


@cache
def client(bucket: str, allow_http: Any, **config: Any) -> Any:
    return S3Store(bucket, client_options={"allow_http": allow_http}, retry_config=RETRIES, **config)


class Status(NamedTuple):
    """What polyvec uses of `os.stat_result`."""

    st_mode: int
    st_size: int = 0
    st_mtime_ns: int = 0
    tag: str = ""  # changes with the content
    st_ino: int = 0
    st_dev: int = 0

    @classmethod
    def of(cls, told: Any) -> "Status":
        seconds = int(told["last_modified"].timestamp())  # a listing can be more exact than a header
        return cls(stat.S_IFREG, told["size"], seconds * 10**9, (told["e_tag"] or "").strip('"'))

    @property
    def st_ctime_ns(self) -> int:
        """The tag does for an object what the change time does for a file."""
        return int.from_bytes(hashlib.sha256(self.tag.encode()).digest()[:7])


class BucketPath(type(Path())):  # type: ignore[misc]
    """It keeps its first status, so that a reader sees one version of the object."""

    _status: Status | None = None

    def __reduce__(self) -> Any:
        return BucketPath, (str(self),), vars(self)

    def __str__(self) -> str:
        return f"{SCHEME}{self.parts[1] if self.parts[1:] else ''}/{self.key}".rstrip("/")

    @property
    def key(self) -> str:
        return posixpath.normpath("/" + "/".join(self.parts[2:]))[1:]

    @contextmanager
    def bucket(self) -> Iterator[Any]:
        """The client, with the errors that a disk would raise."""
        try:
            yield client("".join(self.parts[1:2]), **settings())
        except FileNotFoundError as error:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self)) from error
        except (AlreadyExistsError, PreconditionError) as error:
            raise FileExistsError(errno.EEXIST, "It has changed meanwhile", str(self)) from error
        except (BaseError, ValueError) as error:
            reason = found[1] if (found := REASON.search(str(error))) else str(error).partition("\n")[0]
            advice = "check the address, the keys, AWS_REGION and AWS_ENDPOINT_URL"
            raise OSError(errno.EIO, f"{reason.rstrip('.')}; {advice}", str(self)) from error

    def objects(self) -> Iterator[tuple[str, Status]]:
        """Everything under this prefix, by the rest of its key."""
        with self.bucket() as bucket:
            for page in bucket.list(self.key or None, chunk_size=1000):
                for own in page:
                    if rest := own["path"][len(self.key) :].lstrip("/"):
                        yield rest, Status.of(own)

    def iterdir(self) -> Iterator["BucketPath"]:
        return (self / name for name in {name.partition("/")[0] for name, _ in self.objects()})

    def stat(self, **_: Any) -> Status:
        self._status = self._status or self._look()
        return self._status

    def _look(self) -> Status:
        found = None
        with suppress(FileNotFoundError), self.bucket() as bucket:
            found = Status.of(bucket.head(self.key)) if self.key else None
        # Some programs mark a folder with an empty object.
        if not (found and found.st_size) and next(self.objects(), None):
            return Status(stat.S_IFDIR)
        if not found:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        return found

    def _mode(self) -> int:
        try:
            return self.stat().st_mode
        except FileNotFoundError:
            return 0

    def exists(self, **_: Any) -> bool:
        return bool(self._mode())

    def is_dir(self, **_: Any) -> bool:
        return self._mode() == stat.S_IFDIR

    def is_file(self, **_: Any) -> bool:
        return self._mode() == stat.S_IFREG

    def absolute(self) -> "BucketPath":
        return self

    def open(self, mode: str = "rb", *_: Any, **__: Any) -> io.BufferedReader:
        if mode != "rb":
            raise io.UnsupportedOperation(f"{self} can only be opened to read bytes.")
        return io.BufferedReader(Download(self), max(1, min(BLOCK, self.stat().st_size)))

    def put(self, data: bytes, instead_of: str | None = None) -> str:
        """Replace it, and give its new tag. `instead_of` is the tag that it must have, or "" for none."""
        mode = "overwrite" if instead_of is None else {"e_tag": f'"{instead_of}"'} if instead_of else "create"
        self._status = None
        with self.bucket() as bucket:
            return bucket.put(self.key, data, mode=mode, use_multipart=False)["e_tag"].strip('"')

    def unlink(self, missing_ok: bool = False) -> None:
        with self.bucket() as bucket:
            bucket.delete(self.key)


class Download(io.RawIOBase):
    def __init__(self, path: BucketPath) -> None:
        self._path, self._place = path, 0
        self._failure: OSError | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = max(0, (0, self._place, self._path.stat().st_size)[whence] + offset)
        return self._place

    def readall(self) -> bytes:
        return self._take(self._path.stat().st_size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        status = self._path.stat()
        if (end := min(self._place + most, status.st_size)) <= self._place:
            return b""
        try:
            with self._path.bucket() as bucket:
                options = {"range": (self._place, end), "if_match": f'"{status.tag}"'}
                data = bytes(bucket.get(self._path.key, options=options).bytes())
        except OSError as error:
            self._failure = error
            raise
        self._place = end
        return data

    def close(self) -> None:
        """A decoder may take a failed request for damage, which would never be tried again."""
        super().close()
        if failure := self._failure:
            self._failure = None
            raise failure
