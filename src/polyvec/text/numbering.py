"""From UTF-8 text to token ids, with the tokeniser called once for each distinct stretch between spaces."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from polyvec.core.arrays import objects, with_room
from polyvec.text.tokens import Tokens

END = -1  # of a line, document or basket
# Loading Numba takes 100 MB, and as long as the dictionary needs for about 30 MB of text. So a program
# loads it for a corpus that outweighs it, or when it goes on to read another.
LARGE_CORPUS, EARLIER_CORPORA = 2**26, 2**20  # bytes
WORTH_A_TABLE = 2**13  # bytes in one block
LETTER, SPACE, MARK, WIDE = range(4)
KINDS = bytes(
    WIDE if byte > 127 else LETTER if chr(byte).isalnum() else SPACE if byte == 32 else MARK
    for byte in range(256)
)


class Stretches(NamedTuple):
    numbers: np.ndarray  # 0 is a line feed
    first_new: int
    new: bytes  # those from `first_new` on, each followed by a space


class Dictionary(defaultdict[bytes, int]):
    """Numbers stretches as `interning.Table` does: five times slower, but with nothing to load."""

    def number(self, block: bytes) -> Iterator[Stretches]:
        first = self.setdefault(b"\xff", 0) + len(self)
        self.default_factory = self.__len__
        stretches = block.replace(b"\n", b" \xff ").split()
        numbers = np.fromiter(map(self.__getitem__, stretches), np.int32, len(stretches))
        self.default_factory = None
        yield Stretches(numbers, first, b" ".join([*islice(self, first, None), b""]))


class Runs:
    """For each number, a run of any count of ids."""

    def __init__(self) -> None:
        self._ids, self._starts = np.array([END], np.int32), np.array([0, 1])

    def put(self, first: int, sizes: np.ndarray, ids: np.ndarray) -> None:
        """Set the runs from number `first` on."""
        used = self._starts[first]
        self._starts = with_room(self._starts, first + 1 + len(sizes))
        self._starts[first + 1 : first + 1 + len(sizes)] = used + sizes.cumsum()
        self._ids = with_room(self._ids, used + len(ids))
        self._ids[used : used + len(ids)] = ids

    def expand(self, numbers: np.ndarray, by_kernel: bool) -> np.ndarray:
        if by_kernel:
            from polyvec.text.interning import expand

            return expand(numbers, self._starts, self._ids)
        starts = self._starts.take(numbers)
        sizes = self._starts[1:].take(numbers) - starts
        if sizes.max(initial=0) <= 1:
            return self._ids.take(starts.compress(sizes > 0))
        places = np.repeat(starts + sizes - sizes.cumsum(), sizes)
        return self._ids.take(places + np.arange(len(places)))


class Numbering:
    bytes_read = 0

    def __init__(self, settings: Tokens, token_id: Callable[[str], int]) -> None:
        self._settings, self._token_id = settings, token_id
        self._stretches: Any = Dictionary()
        self._runs = Runs()
        self._earlier_bytes = Numbering.bytes_read

    def ids(self, blocks: Iterable[bytes]) -> Iterator[np.ndarray]:
        """The ids of blocks that have been through the byte table and end with a space or line feed."""
        waiting: Sequence[Stretches] = ()
        with ThreadPoolExecutor(1) as pool:
            for block in blocks:
                Numbering.bytes_read += len(block)
                if not self._has_kernel and len(block) >= WORTH_A_TABLE and self._is_worth_loading():
                    from polyvec.text.interning import Table

                    self._stretches = Table()
                numbered = self._stretches.number(block)
                in_parallel = waiting and self._has_kernel  # the kernel needs no GIL
                coming = pool.submit(lambda parts: list(parts), numbered) if in_parallel else None
                yield from map(self._ids_of, waiting)
                waiting = coming.result() if coming else list(numbered)
        yield from map(self._ids_of, waiting)

    @property
    def _has_kernel(self) -> bool:
        return not isinstance(self._stretches, Dictionary)

    def _is_worth_loading(self) -> bool:
        is_large = Numbering.bytes_read - self._earlier_bytes >= LARGE_CORPUS
        return is_large or self._earlier_bytes >= EARLIER_CORPORA or "numba" in sys.modules

    def _ids_of(self, stretches: Stretches) -> np.ndarray:
        if stretches.new:
            self._learn(stretches.first_new, stretches.new)
        return self._runs.expand(stretches.numbers, self._has_kernel)

    def _learn(self, first: int, new: bytes) -> None:
        """Plain ASCII words are tokens as they stand. Other ASCII is split apart from the rest, for speed."""
        stretches = objects(new.decode().split(" ")[:-1])
        text = np.frombuffer(new.translate(KINDS), np.uint8)
        ends = np.flatnonzero(text == SPACE)
        kinds = np.where(np.diff(ends, prepend=-1) > 2, LETTER, MARK)
        sizes, pieces = np.ones(len(ends), int), {}
        for kind in (MARK, WIDE):
            kinds[ends.searchsorted(np.flatnonzero(text == kind))] = kind
        for kind in (MARK, WIDE):
            found = objects(self._settings.split("\n".join([*stretches[kinds == kind].tolist(), ""])))
            is_end = found == "\n"
            sizes[kinds == kind] = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
            pieces[kind] = found[~is_end]
        tokens = np.repeat(stretches, sizes)
        for kind, own in pieces.items():
            tokens[np.repeat(kinds == kind, sizes)] = own
        self._runs.put(first, sizes, np.fromiter(map(self._token_id, tokens.tolist()), np.int32, len(tokens)))
