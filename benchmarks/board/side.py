"""One side of a feature, in a process of its own: ours|peers FEATURE INPUT [MODEL].

It prints a line when the work is first done, which is when a script would end, and then the warm seconds.
"""

import sys
import time
from importlib import import_module
from pathlib import Path

ENOUGH, MOST_TURNS = 2.0, 25  # seconds


def median_seconds(work):
    seconds = []
    while sum(seconds) < ENOUGH and len(seconds) < MOST_TURNS:
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[(len(seconds) - 1) // 2]


if __name__ == "__main__":
    side, name, *paths = sys.argv[1:]
    work = getattr(import_module(f"board.{side}"), name)(*map(Path, paths))
    work()
    print(flush=True)
    if sys.stdin.readline():
        print(median_seconds(work))
