"""What the tasks on pictures share: reading ahead while a batch runs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches, one_ahead
from polyvec.core.progress import Progress, silent
from polyvec.read.scenes import Scene, picture_inputs, scenes_of

MOST_PIXELS = 10**8  # in a batch; two are held at a time


class Looking:
    """A result has its `scene`, `to_json()` and `draw()`."""

    runtime: Any
    takes_whole_videos: ClassVar[bool] = False
    side: int | None = None  # that the model looks at, if it gives no coordinates

    def _look(self, scenes: list[Scene], **options: Any) -> Iterable[Any]:
        raise NotImplementedError

    def stream(self, inputs: Sequence[Any], progress: Progress = silent, **options: Any) -> Iterator[Any]:
        """A result for each scene, in order, or an error for a file that cannot be read."""
        most = 8 * self.runtime.threads if self.runtime.on_cpu else 64

        def cost(own: Any) -> float:
            pictures = getattr(own, "held", ())
            return sum(max(1 / most, one.width * one.height / MOST_PIXELS) for one in pictures)

        for batch in one_ahead(batches(scenes_of(inputs, self.side, self.takes_whole_videos), cost, 1)):
            scenes = [own for own in batch if isinstance(own, Scene)]
            results = iter(self._look(scenes, **options) if scenes else ())
            yield from (next(results) if isinstance(own, Scene) else own for own in batch)
            if scenes:
                progress(scenes[-1].row + 1, len(inputs))

    def _results(self, X: Any, progress: Progress = silent, **options: Any) -> list[Any]:
        results = []
        for own in self.stream(picture_inputs(X), progress, **options):
            if isinstance(own, UnreadableFile):
                raise own
            if isinstance(own.scene.source, os.PathLike):
                own.scene.held = []  # a folder of photos would fill the memory
            results.append(own)
        return results
