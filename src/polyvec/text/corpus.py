"""A corpus read once into token ids, which wait in a temporary file."""

import mmap
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np

from polyvec.core.arrays import with_room
from polyvec.core.errors import UsageError
from polyvec.core.parallel import batches
from polyvec.read.text import sections
from polyvec.text.interning import END, Interner
from polyvec.text.tokens import Token, Tokens

SPAN = 4096  # ids in a stretch that one thread trains on without a pause
BLOCK = 2**21  # bytes of text, or tokens, read at once


class Corpus:
    """Sequences of ids, each followed by END. Ids count tokens in order of first appearance."""

    def __init__(self, tokens: Tokens) -> None:
        self.size = 0  # ids, with the ENDs
        self.sequences = 0
        self.longest = 0
        self.checksum = 0
        self.names: list[str] | None = None  # of the sequences, if they have any
        self._counts = np.zeros(1, np.int64)  # of END, then of each id
        self._ids: defaultdict[Any, int] = defaultdict()
        self._ids.default_factory = self._ids.__len__
        self._interner = Interner(tokens.tokenize, self._ids.__getitem__)
        self._ends_by_span: list[tuple[int, np.ndarray]] = []
        self._last_end = -1
        self._file = tempfile.TemporaryFile(prefix="polyvec-")  # noqa: SIM115  (closed with the corpus)

    def close(self) -> None:
        self._file.close()

    @property
    def counts(self) -> np.ndarray:
        return self._counts[1 : len(self._ids) + 1]

    @property
    def tokens(self) -> list[Token]:
        return [token if type(token) is str else as_token(token) for token in self._ids]

    def ids(self) -> np.ndarray:
        """A new view of the file. Drop it soon, and the pages that were read stop counting as memory."""
        return np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), np.int32)

    def first_sequences(self) -> np.ndarray:
        """For each span, the number of the sequence that it begins in."""
        ends = np.zeros(self.size // SPAN + 2, np.int64)
        for first, counts in self._ends_by_span:
            ends[first + 1 : first + 1 + len(counts)] += counts
        return ends.cumsum()[: -(-self.size // SPAN)]

    def add_lines(self, text: Iterable[str]) -> None:
        """A sequence for each line that is not empty. The text may come cut anywhere."""
        at_line_start = True
        for block in whole_words(chain(text, ["\n"])):
            for numbers in self._interner.stretches(block):
                if len(numbers):
                    ends = numbers == END
                    empty = ends & np.concatenate([[at_line_start], ends[:-1]])
                    at_line_start = ends[-1]
                    self._append(self._interner.expand(numbers[~empty] if empty.any() else numbers))

    def add_sequences(self, sequences: Iterable[str | Iterable[Token]]) -> None:
        """A sequence for each text or list of tokens, even an empty one."""
        for are_texts, run in groupby(sequences, key=lambda sequence: isinstance(sequence, str)):
            (self._add_texts if are_texts else self._add_token_lists)(run)

    def _add_texts(self, texts: Iterable[Any]) -> None:
        lines = (text.replace("\n", " ").replace("\r", " ") + "\n" for text in texts)
        parts = (part for line in lines for _, part in sections(line))
        for block in whole_words(map("".join, batches(parts, len, BLOCK))):
            for numbers in self._interner.stretches(block):
                self._append(self._interner.expand(numbers))

    def _add_token_lists(self, lists: Iterable[Any]) -> None:
        tokens: list[Any] = []
        ends = []
        for sequence in chain(lists, [END_OF_INPUT]):
            if sequence is not END_OF_INPUT:
                tokens += sequence if type(sequence) is list else as_token_list(sequence)
                ends.append(len(tokens))
            if sequence is END_OF_INPUT or len(tokens) + len(ends) >= BLOCK // 8:
                try:
                    ids = np.fromiter(map(self._ids.__getitem__, tokens), np.int32, len(tokens))
                except TypeError as error:
                    raise UsageError(f"A token is a string or an integer ({error}).") from error
                self._append(np.insert(ids, ends, END))
                tokens, ends = [], []

    def _append(self, ids: np.ndarray) -> None:
        self._counts = with_room(self._counts, len(self._ids) + 1)
        np.add.at(self._counts, ids + 1, 1)
        if len(ends := self.size + np.flatnonzero(ids == END)):
            self.longest = max(self.longest, int(np.diff(ends, prepend=self._last_end).max()) - 1)
            self._ends_by_span.append((ends[0] // SPAN, np.bincount(ends // SPAN - ends[0] // SPAN)))
            self._last_end = ends[-1]
        self.size += len(ids)
        self.sequences += len(ends)
        self.checksum = zlib.crc32(ids.data, self.checksum)
        self._file.write(ids.data)
        self._file.flush()


END_OF_INPUT = object()


def whole_words(text: Iterable[str]) -> Iterator[bytes]:
    """UTF-8 blocks that end with white space."""
    held: list[bytes] = []
    for part in text:
        block = part.encode(errors="replace")
        if cut := max(block.rfind(space) for space in (b" ", b"\n", b"\t", b"\r")) + 1:
            yield b"".join([*held, block[:cut]])
            held = []
        held.append(block[cut:])


def as_token_list(sequence: Any) -> Sequence[Any]:
    if isinstance(sequence, np.ndarray) and sequence.ndim == 1:
        return sequence.tolist()
    if isinstance(sequence, bytes) or not isinstance(sequence, Iterable):
        raise UsageError(f"A corpus holds strings or lists of tokens, not {sequence!r:.60}.")
    return list(sequence)


def as_token(token: Any) -> Token:
    if isinstance(token, str):
        return str(token)
    if isinstance(token, int | np.integer):
        return int(token)
    raise UsageError(f"A token is a string or an integer, not {token!r:.60}.")
