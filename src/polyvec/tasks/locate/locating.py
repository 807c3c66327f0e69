"""Using a detector, trained here or elsewhere: tiles, thresholds and categories."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from PIL import Image

from polyvec.core.errors import UsageError
from polyvec.core.progress import Progress, notice, silent
from polyvec.read.coco import Annotated, Coco, read_coco
from polyvec.read.scenes import Scene
from polyvec.tasks.locate.found import Detections, Found
from polyvec.tasks.locate.scores import coco_scores
from polyvec.tasks.locate.settings import Finding
from polyvec.tasks.locate.tiles import joined, windows_of
from polyvec.tasks.looking import Looking


class Locating(Looking):
    kind = "detector"
    usual_threshold: ClassVar[float]
    has_masks_: bool = False
    tile_: int | None = None
    categories_: list[tuple[int, str]]

    def _finder(self) -> Any:
        """Load the network, and give the function from a picture and a threshold to its objects."""
        raise NotImplementedError

    def predict(
        self, X: Any, *, threshold: float | None = None, tile: int | None = None, progress: Progress = silent
    ) -> list[Detections]:
        """For each picture, page or second of video. `X` is one, a list, a folder or a table."""
        return self._results(X, progress, threshold=threshold, tile=tile)

    def _look(self, scenes: list[Scene], **options: Any) -> list[Detections]:
        return self._detect(self._finder(), scenes, **options)

    def _detect(self, find: Any, scenes: list[Scene], **options: Any) -> list[Detections]:
        how = Finding(**options)
        least = self.usual_threshold if how.threshold is None else how.threshold
        tile = self.tile_ if how.tile is None else how.tile
        windows = [windows_of(own.size, tile) for own in scenes]

        def run(job: tuple[Image.Image, Any]) -> list[Found]:
            picture, window = job
            return find(picture if window == (0, 0, *picture.size) else picture.crop(window), least)

        seen = iter(
            self.runtime.map(
                run, [(scene.held[0], one) for scene, own in zip(scenes, windows, strict=True) for one in own]
            )
        )
        return [
            Detections(scene, joined(own, [next(seen) for _ in own]), self.has_masks_)
            for scene, own in zip(scenes, windows, strict=True)
        ]

    def evaluate(self, X: Any, y: Any = None, *, tile: int | None = None) -> dict[str, Any]:
        """pycocotools' mean average precisions, on a `Path` to COCO annotations. Categories go by name."""
        coco = read_coco(X, "test")
        assert coco
        self._check_categories(coco)
        return self._scores(
            self._finder(), coco.pictures, coco.categories, self.has_masks_ and coco.has_masks, tile
        )

    def _check_categories(self, coco: Coco) -> None:
        used = {coco.categories[one["category_id"]] for own in coco.pictures for one in own.annotations}
        known = {name.casefold() for _, name in self.categories_}
        if unknown := sorted(name for name in used if name.casefold() not in known):
            if len(unknown) == len(used):
                raise UsageError(f"The detector knows none of these categories, such as {unknown[0]!r}.")
            notice(f"The detector does not know {', '.join(unknown[:10])}, and misses them all.")

    def _scores(
        self,
        find: Any,
        pictures: Sequence[Annotated],
        categories: dict[Any, str],
        masks: bool,
        tile: int | None = None,
    ) -> dict[str, Any]:
        def detections() -> Iterator[Detections]:
            for first in range(0, len(pictures), step := 8 * self.runtime.threads):
                shown = [own.picture() for own in pictures[first : first + step]]
                scenes = [Scene(row, one, [0], one.size, held=[one]) for row, one in enumerate(shown, first)]
                yield from self._detect(find, scenes, threshold=0, tile=tile)

        return coco_scores(pictures, detections(), categories, masks)
