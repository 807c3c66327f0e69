"""One writer at a time."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError
from polyvec.core.places import is_remote

NAME = "writer.lock"
RENEWAL, EXPIRY = 2.0, 30.0  # seconds


@contextmanager
def writing(store: Path) -> Iterator[Callable[[], None]]:
    """Hold the store's lock. Call what this gives before each change: it raises if the lock was lost."""
    from filelock import FileLock, Timeout

    lock = Lease(store) if is_remote(store) else FileLock(store / NAME, blocking=False)
    try:
        lock.acquire()
    except (Timeout, FileExistsError):
        raise PolyvecError(f"Another `polyvec index` is writing to {store}. Wait for it to end.") from None
    except PermissionError:
        raise PolyvecError(f"You may not write to the store {store}. Give --store another folder.") from None
    try:
        yield lock.renew if isinstance(lock, Lease) else lambda: None
    finally:
        lock.release()


class Lease:
    """A bucket has no locks. The writer keeps rewriting an object, and one that stays the same was left by
    a writer that died. Each write names the version that it replaces, and no two clocks are compared."""

    def __init__(self, store: Any) -> None:
        self._store, self._tag = store, ""
        self._released, self._turn = threading.Event(), threading.Lock()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def acquire(self) -> None:
        first = self._tag = self._holder()
        until = time.monotonic() + EXPIRY
        while self._tag and time.monotonic() < until:
            time.sleep(RENEWAL / 4)
            self._tag = self._holder()
            if self._tag not in ("", first):
                raise FileExistsError
        self._put()
        self._keeper.start()

    def renew(self) -> None:
        try:
            self._put()
        except (FileExistsError, FileNotFoundError):
            raise PolyvecError(
                f"This run was held up, and another took over {self._store}. Run `polyvec index` again."
            ) from None

    def release(self) -> None:
        self._released.set()
        self._keeper.join()
        with suppress(OSError):  # then it is another's, or it will expire
            self._put()
            (self._store / NAME).unlink()

    def _holder(self) -> str:
        return path.stat().tag if (path := self._store / NAME).exists() else ""

    def _put(self) -> None:
        with self._turn:
            self._tag = (self._store / NAME).put(secrets.token_bytes(16), instead_of=self._tag)

    def _keep(self) -> None:
        while not self._released.wait(RENEWAL):
            with suppress(OSError):
                self._put()
