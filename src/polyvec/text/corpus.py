"""A corpus read once into token ids, which wait in a temporary file."""

import mmap
import tempfile
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np

from polyvec.core.arrays import with_room
from polyvec.core.errors import UsageError
from polyvec.core.parallel import batches
from polyvec.read.collection import whole_lines
from polyvec.text.numbering import END, Numbering
from polyvec.text.tokens import Token, Tokens

SPAN = 4096  # ids in a stretch that one thread trains on without a pause
BLOCK = 2**20  # bytes of text read at once
IDS_AT_ONCE = 2**16
IN_MEMORY = 2**23  # bytes of ids; more go to the disk
# UTF-8 has no byte 255, so it can mark the end of a text, whose own line breaks are then spaces.
TEXT_ENDS = bytes.maketrans(b"\r\n\xff", b"  \n")
LINE_ENDS = bytes.maketrans(b"\r", b"\n")


class Corpus:
    """Sequences of ids, each followed by END. An id is a place in `tokens`."""

    def __init__(self, settings: Tokens) -> None:
        self.settings = settings
        self.names: list[str] | None = None  # of the sequences, if they have any
        self._ids: defaultdict[Any, int] = defaultdict()
        self._ids.default_factory = self._ids.__len__
        self.only_strings = True
        self._lock = threading.Lock()
        self._start_empty()

    def _start_empty(self) -> None:
        self.size = 0  # ids, with the ENDs
        self.sequences = 0
        self.longest = 0
        self.checksum = 0
        self._counts = np.zeros(1, np.int64)  # of END, then of each id
        self._numbering = Numbering(self.settings, self._ids.__getitem__)
        self._ends_by_span: list[tuple[int, np.ndarray]] = []
        self._last_end = -1
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY, prefix="polyvec-")  # noqa: SIM115

    def close(self) -> None:
        self._file.close()
        self._ids.default_factory = None  # a cycle, which would keep the tokens until the collector ran

    @property
    def counts(self) -> np.ndarray:
        return self._counts[1 : len(self._ids) + 1]

    @property
    def tokens(self) -> list[Token]:
        """Some no longer occur, once the corpus has been rewritten."""
        if self.only_strings:
            return list(self._ids)
        return [token if type(token) is str else as_token(token) for token in self._ids]

    def ids(self) -> np.ndarray:
        """A new view of the file. Drop it soon, and the pages that were read stop counting as memory."""
        with self._lock:
            self._file.rollover()
            self._file.flush()
        return np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), np.int32)

    def blocks(self) -> Iterator[np.ndarray]:
        """The ids, in runs of whole sequences."""
        return whole_sequences(self._file)

    def first_sequences(self) -> np.ndarray:
        """For each span, the number of the sequence that it begins in."""
        ends = np.zeros(self.size // SPAN + 2, np.int64)
        for first, counts in self._ends_by_span:
            ends[first + 1 : first + 1 + len(counts)] += counts
        return ends.cumsum()[: -(-self.size // SPAN)]

    def id_of(self, token: Token) -> int:
        """A new token gets the next id."""
        return self._ids[token]

    def rewrite(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        """Pass each of the `blocks` through `change`."""
        with self._file as earlier:
            self._start_empty()
            for block in whole_sequences(earlier):
                self._append(change(block))

    def add_lines(self, text: Iterable[str]) -> None:
        """A sequence for each line that has a token. The text may come cut anywhere."""
        at_line_start = True
        if self.settings.tagger:
            text = (line + "\n" for line in self._lemmatized(whole_lines(text)))
        for ids in self._read((part.encode(errors="replace") for part in chain(text, ["\n"])), LINE_ENDS):
            if len(ids):
                ends = ids == END
                empty = ends & np.concatenate([[at_line_start], ends[:-1]])
                at_line_start = ends[-1]
                self._append(ids[~empty] if empty.any() else ids)

    def add_sequences(self, sequences: Iterable[str | Iterable[Token]]) -> None:
        """A sequence for each text or list of tokens, even an empty one."""
        if self.settings.join_hyphens:
            sequences = (self.settings.mend(own) if isinstance(own, str) else own for own in sequences)
        for kind, run in groupby(
            self._lemmatized(sequences) if self.settings.tagger else sequences, key=type
        ):
            (self._add_texts if issubclass(kind, str) else self._add_token_lists)(run)

    def _lemmatized(self, sequences: Iterable[Any]) -> Iterator[Any]:
        if not hasattr(self.settings.tagger, "lemmatize"):
            raise UsageError(f"tagger is {self.settings.tagger!r:.60}; give a trained Tagger or Parser.")
        whole = (own if isinstance(own, str) else as_token_list(own) for own in sequences)
        return chain.from_iterable(map(self.settings.tagger.lemmatize, batches(whole, len, BLOCK // 4)))

    def _add_texts(self, texts: Iterable[Any]) -> None:
        joined = (
            b"\xff".join([text.encode("utf-8", "replace") for text in [*batch, ""]])
            for batch in batches(texts, len, BLOCK // 2)
        )
        for ids in self._read(joined, TEXT_ENDS):
            self._append(ids)

    def _read(self, text: Iterable[bytes], ends: bytes) -> Iterator[np.ndarray]:
        table = self.settings.byte_table().translate(ends)
        parts = (part[at : at + BLOCK].translate(table) for part in text for at in range(0, len(part), BLOCK))
        return self._numbering.ids(whole_words(parts))

    def _add_token_lists(self, lists: Iterable[Any]) -> None:
        self.only_strings = False
        tokens: list[Any] = []
        ends = []
        for sequence in chain(lists, [END_OF_INPUT]):
            if sequence is not END_OF_INPUT:
                tokens += sequence if type(sequence) is list else as_token_list(sequence)
                ends.append(len(tokens))
            if sequence is END_OF_INPUT or len(tokens) + len(ends) >= BLOCK // 4:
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


END_OF_INPUT = object()


def whole_words(text: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end with white space."""
    held: list[bytes] = []
    for block in text:
        if cut := max(block.rfind(b" "), block.rfind(b"\n")) + 1:
            yield b"".join([*held, block[:cut]])
            held = []
        held.append(block[cut:])


def whole_sequences(file: Any) -> Iterator[np.ndarray]:
    file.seek(0)
    held: list[np.ndarray] = []
    while len(ids := np.frombuffer(file.read(4 * IDS_AT_ONCE), np.int32)):
        if len(ends := np.flatnonzero(ids == END)):
            yield np.concatenate([*held, ids[: ends[-1] + 1]])
            held, ids = [], ids[ends[-1] + 1 :]
        held.append(ids)


def as_token_list(sequence: Any) -> Sequence[Any]:
    if isinstance(sequence, np.ndarray) and sequence.ndim == 1:
        return sequence.tolist()
    if isinstance(sequence, bytes | Mapping) or not isinstance(sequence, Iterable):
        raise UsageError(f"A corpus holds strings or lists of tokens, not {sequence!r:.60}.")
    return list(sequence)


def as_token(token: Any) -> Token:
    if isinstance(token, str):
        return str(token)
    if isinstance(token, int | np.integer):
        return int(token)
    raise UsageError(f"A token is a string or an integer, not {token!r:.60}.")
