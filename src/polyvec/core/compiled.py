"""Numba's compiler, with a cache on the disk wherever there is room for one."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core.event import Listener, register

from polyvec.core.progress import notice

notice_once = cache(notice)


def compiled(**options: Any) -> Callable[[Any], Any]:
    """Like `njit(cache=True, nogil=True)`, which fails if neither the install nor the home is writable."""

    def compile(function: Any) -> Any:
        kernel = njit(nogil=True, **options)(function)
        try:
            kernel.enable_caching()
        except RuntimeError:
            notice_once("Each run has to compile its code anew. Set NUMBA_CACHE_DIR to a folder.")
        return kernel

    return compile


class Compiling(Listener):
    def on_start(self, event: Any) -> None:
        if sys.stderr and sys.stderr.isatty() and event.data["dispatcher"].__module__.startswith("polyvec"):
            notice_once("Compiling for this machine, which only the first run has to do.")

    def on_end(self, event: Any) -> None:
        pass


register("numba:compile", Compiling())
