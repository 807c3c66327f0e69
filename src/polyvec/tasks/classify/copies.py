"""Which rows are copies of each other, or nearly so, whatever model is to learn from them."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix, unit
from polyvec.core.neighbours import close_pairs, equal_pairs, groups_from
from polyvec.core.progress import notice
from polyvec.encoders.handmade.pictures import Thumbnail
from polyvec.read.collection import text_or_error
from polyvec.read.examples import Clip, Examples, content_key, modalities_of
from polyvec.store.record import stamp_of, status_now
from polyvec.tasks.classify.labels import key_of
from polyvec.text.tokens import ROUGH_WORD

# Cosines from which two rows are one retouched: of their vectors around the mean, wording and thumbnails.
NEAR_VECTORS, NEAR_WORDING, NEAR_THUMBNAILS = 0.98, 0.8, 0.995
OPENING, BUCKETS, SIDE = 1000, 256, 16  # characters; numbers in a text's sketch; pixels in a picture's
REMEMBERED = 2**18  # files
STRETCHES = 5  # into which a lone recording is cut


def key_for(value: Any) -> Hashable:
    """`content_key`, which reads a file once for all its rows and clips, and for both uses here."""
    if not isinstance(value, os.PathLike | Clip):
        return content_key(value)
    path = os.fspath(value.path if isinstance(value, Clip) else value)
    status = status_now(path)
    return status and file_key(path, status.st_ino, *stamp_of(status))


@lru_cache(REMEMBERED)
def file_key(path: str, *stamp: int) -> Hashable:
    return content_key(Path(path))


def row_hashes(examples: Examples) -> np.ndarray:
    """A number for each row, the same for its exact copies in any table."""
    rows = examples.rows
    if isinstance(rows, list):
        keys: Any = (
            [(key_for(own), getattr(own, "start", None)) for own in row if own is not None] for row in rows
        )
    elif hasattr(rows, "nnz"):
        keys = (
            (rows.indices[a:b].tobytes(), rows.data[a:b].tobytes())
            for a, b in zip(rows.indptr, rows.indptr[1:], strict=False)
        )
    else:
        keys = (row.tobytes() for row in rows)
    return np.frombuffer(
        b"".join(hashlib.blake2b(ascii(key).encode(), digest_size=8).digest() for key in keys), np.int64
    )


def copy_groups(
    examples: Examples, hashes: np.ndarray, sketches: Sequence[tuple[Matrix, float]] = (), classes: int = 1
) -> np.ndarray:
    """Rows are one group if they are equal, share a file or the user's group, or are near in some sketch."""
    pairs = [
        *equal_pairs(hashes.tolist()),
        *equal_pairs(key_of(own) or None for own in examples.groups or ()),
    ]
    for values in zip(*examples.rows, strict=True) if isinstance(examples.rows, list) else ():
        pairs += equal_pairs(file_keys(values))
    groups = groups_from(len(examples), pairs)
    fewest = max(groups.max() // 10, 4 * classes)
    for vectors, least in sketches:
        joined = groups_from(len(examples), chain(equal_pairs(groups.tolist()), close_pairs(vectors, least)))
        # Where whole classes lie so close, closeness is what they are made of, and no sign of copying.
        if joined.max() >= fewest:
            groups = joined
    return groups


def file_keys(values: Sequence[Any]) -> list[Any]:
    """With too few recordings to hold whole ones out, each is cut into stretches."""
    keys = [key_for(own) if isinstance(own, os.PathLike | Clip) else None for own in values]
    if len(sizes := Counter(keys)) >= STRETCHES or not all(isinstance(own, Clip) for own in values):
        return keys
    notice("Holding out stretches of the same recordings, so the score says little about new ones.")
    seen: Counter[Any] = Counter()
    for row in sorted(range(len(values)), key=lambda row: values[row].start):
        seen[key := keys[row]] += 1
        keys[row] = key, (seen[key] - 1) * STRETCHES // sizes[key]
    return keys


def sketches_of(examples: Examples, vectors: Any, pictures: Any) -> Iterator[tuple[Matrix, float]]:
    """`vectors` are a fixed encoder's, or None. `pictures` are the rows' pixels or files, or None."""
    if vectors is not None:
        yield unit(vectors), NEAR_VECTORS
    if isinstance(examples.rows, list) and len(examples.rows[0]) == 1:
        texts = [text_or_error(own) if modalities_of(own) == ("text",) else "" for [own] in examples.rows]
        if any(texts):
            yield wording([text if isinstance(text, str) else "" for text in texts]), NEAR_WORDING
    if pictures is not None and any(own is not None for own in pictures):
        found = Thumbnail(size=SIDE).encode_each([own for own in pictures if own is not None])
        small = (None if own is None else next(found) for own in pictures)
        yield (
            np.array(
                [own if isinstance(own, np.ndarray) else np.zeros(3 * SIDE**2, np.float32) for own in small]
            ),
            NEAR_THUMBNAILS,
        )


def wording(texts: Sequence[str]) -> Matrix:
    """Each text's words and pairs of words, hashed with signs, so that a cosine is their overlap."""
    numbers: defaultdict[str, int] = defaultdict()
    numbers.default_factory = numbers.__len__
    sketches = np.zeros((len(texts), BUCKETS), np.float32)
    for sketch, text in zip(sketches, texts, strict=True):
        words = np.array(
            [numbers[word] + 1 for word in ROUGH_WORD.findall(text[:OPENING].casefold())], np.uint64
        )
        codes = np.unique(np.concatenate([words, words[:-1] << 32 | words[1:]])) * np.uint64(
            0x9E3779B97F4A7C15
        )
        codes = ((codes ^ codes >> 29) * np.uint64(0xBF58476D1CE4E5B9) >> 40).astype(int)
        sketch[:] = np.bincount(codes % BUCKETS, np.where(codes & BUCKETS, 1, -1), BUCKETS)
    return unit(sketches)
