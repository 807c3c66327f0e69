"""Working on several threads, with bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from polyvec.core.compute import usable_cores

Source = TypeVar("Source")
Piece = TypeVar("Piece")


def chain_reads(
    sources: Iterable[Source],
    read: Callable[[Source], Iterable[Piece]],
    *,
    in_pool: Callable[[Source], bool],
    threads: int,
) -> Iterator[Piece]:
    """Yield every piece of every source, in order.

    Sources that are `in_pool` are read whole, several at a time. The others are streamed.
    """
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[list[Piece]]] = deque()
        for source in sources:
            pooled = in_pool(source)
            if pooled:
                waiting.append(pool.submit(lambda source: list(read(source)), source))
            while len(waiting) > (2 * threads if pooled else 0):
                yield from waiting.popleft().result()
            if not pooled:
                yield from read(source)
        while waiting:
            yield from waiting.popleft().result()


def in_threads(work: Callable[[Source], Piece], jobs: Sequence[Source], worth_it: bool = True) -> list[Piece]:
    """Map over all cores, for work that needs no GIL."""
    if len(jobs) < 2 or not worth_it:
        return list(map(work, jobs))
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, jobs))


def batches(pieces: Iterable[Piece], cost: Callable[[Piece], float], budget: float) -> Iterator[list[Piece]]:
    """Group consecutive pieces; a group closes once its costs reach the budget."""
    batch: list[Piece] = []
    spent = 0.0
    for piece in pieces:
        batch.append(piece)
        spent += cost(piece)
        if spent >= budget:
            yield batch
            batch, spent = [], 0.0
    if batch:
        yield batch


def one_ahead(groups: Iterator[list[Piece]]) -> Iterator[list[Piece]]:
    """Make the next group on another thread while the caller works on this one."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(lambda: next(groups, None))
        while (group := coming.result()) is not None:
            coming = pool.submit(lambda: next(groups, None))
            yield group
    finally:
        pool.shutdown(wait=False)  # after Ctrl-C, the next group may be an hour of still video away
