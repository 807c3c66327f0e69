"""Everything in a store at one moment, held in memory, and what is worked out from all of it."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from polyvec.store.wholes import Wholes

Made = TypeVar("Made")
BRIEF, REST = 1.0, 4  # seconds of work; and after longer work, how many times as long its result is kept


class Atlas:
    def __init__(self, store: Any) -> None:
        self.store, self.snapshot = store, store.snapshot()
        # Pictures last: a photo with words on it then counts as a picture.
        self.wholes: list[Wholes] = sorted(store.wholes(), key=lambda own: own.modality != "text")
        self.places = {place["key"]: (own, at) for own in self.wholes for at, place in enumerate(own.places)}

    def by_modality(self) -> Iterator[tuple[list[str], Wholes]]:
        """Each thing once, with its key."""
        for wholes in self.wholes:
            if mine := {key: at for key, (own, at) in self.places.items() if own is wholes}:
                yield list(mine), wholes.take(list(mine.values()))


class Views:
    """Keeps what is made of the atlas. While `index` writes, remaking takes a fifth of the time at most."""

    def __init__(self, store: Any) -> None:
        self._store = store
        self._kept: dict[Any, tuple[Any, Any, float]] = {}  # its source, itself, and until when it may be old
        self._locks: dict[Any, threading.Lock] = {}

    def atlas(self, *, fresh: bool = False) -> Atlas:
        return self._keep(Atlas, self._store.snapshot, lambda _: Atlas(self._store), fresh)

    def of(self, make: Callable[[Atlas], Made], *, fresh: bool = False) -> Made:
        return self._keep(make, lambda: self.atlas(fresh=fresh), make, fresh)

    def _keep(self, name: Any, source: Callable[[], Any], make: Callable[[Any], Made], fresh: bool) -> Made:
        with self._locks.setdefault(name, threading.Lock()):
            before, made, until = self._kept.get(name, (None, None, 0.0))
            if (fresh or time.monotonic() >= until) and (now := source()) is not before:
                start, made = time.monotonic(), make(now)
                took = time.monotonic() - start
                self._kept[name] = now, made, time.monotonic() + REST * took * (took > BRIEF)
            return made
