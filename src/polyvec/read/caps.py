"""The caps that a decoding process puts on itself. They hold even while compiled code has the GIL."""

import faulthandler
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

GAVE_UP = 1  # faulthandler's exit status


class Watchdog:
    """Ends the process, unless it is armed again or rests within `patience` seconds."""

    patience = armed_at = 0.0

    def arm(self) -> None:
        faulthandler.dump_traceback_later(self.patience, exit=True)
        self.armed_at = time.monotonic()

    def rest(self) -> None:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def memory_capped(more: int) -> Iterator[None]:
    """Allow `more` bytes than are in use. Only Linux enforces such a cap."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(OSError):  # no /proc
        most = more + int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        if soft == resource.RLIM_INFINITY or most < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


@contextmanager
def time_capped(seconds: float) -> Iterator[None]:
    """End the process after so much processor time, which a busy machine does not use up."""
    if sys.platform == "win32":
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def leave_no_core_dump() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
