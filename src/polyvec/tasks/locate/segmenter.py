"""A U-Net that gives each pixel a class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import cross_entropy, interpolate

from polyvec.core.parallel import chain_reads
from polyvec.core.progress import Progress, silent
from polyvec.nets.backbone import Backbone, as_tensor
from polyvec.nets.trainable.dense import Contraction, UNet
from polyvec.nets.trainable.loop import Habits, autocast, seeded
from polyvec.read.examples import content_key
from polyvec.read.masks import Masked, masked_from
from polyvec.read.scenes import Scene, shrunk
from polyvec.tasks.backbones import pretrained_backbone
from polyvec.tasks.holding import held_out, parted
from polyvec.tasks.locate.legend import IGNORED, Legend
from polyvec.tasks.locate.segments import Segments
from polyvec.tasks.locate.settings import SegmenterSettings
from polyvec.tasks.looking import Looking
from polyvec.tasks.task import NetworkTask

CROP = 224  # pixels along what a step sees of a picture
ZOOM = 0.4  # the natural logarithm of the most that training enlarges or shrinks
MOST_HELD = 200
Example = tuple[Image.Image, np.ndarray]


class Segmenter(SegmenterSettings, Looking, NetworkTask):
    """Learns from pictures and masks, or from COCO's outlines.

    >>> [found] = Segmenter().fit(Path("roads/")).predict(Path("street.jpg"))
    >>> found.mask.shape, found.shares
    ((480, 640), {'background': 0.71, 'foreground': 0.29})
    """

    kind = "segmenter"
    _FACTS = ("backbone_", "values_", "classes_", "scores_", "curves_")

    backbone_: dict[str, Any] | None
    values_: list[int]  # that stand for the classes in a mask
    classes_: list[str]

    def _build(self, down: Any = None) -> UNet:
        return UNet(
            down or (Backbone(**self.backbone_) if self.backbone_ else Contraction()), len(self.classes_)
        )

    def _learn(self, X: Any, y: Any, running: dict[str, Any], validation: Any = None) -> None:  # type: ignore[override]
        given = [self.classes] if isinstance(self.classes, str) else self.classes
        names = [name.strip() for own in given for name in own.split(",") if name.strip()]
        data = masked_from(X, y, "train", [name for name in names if name != "background"])
        taught = self._read(data)
        self.values_, self.classes_ = legend = Legend.of([mask for _, mask in taught], data.names, names)
        checks = masked_from(validation or X, None, "any" if validation else "dev", self.classes_[1:])
        taught, held = (
            [(picture, legend.numbered(mask, bool(source.names))) for picture, mask in own]
            for own, source in ((taught, data), (self._read(checks), checks))
        )
        if not held:
            taught, held = parted(
                taught, held_out([content_key(picture) for picture, _ in taught], self.seed, MOST_HELD)
            )
        with seeded(self.seed):
            self.backbone_, down = (
                (None, None) if self.backbone.lower() == "none" else pretrained_backbone(self.backbone)
            )
            network = self._build(down)
        side = min(CROP, max(32, round(np.median([max(picture.size) for picture, _ in taught]))))

        def loss(batch: np.ndarray) -> Tensor:
            # Batch normalisation needs two, even if there is one picture.
            pictures, masks = zip(
                *(
                    varied(taught[place], side, self.augment == "flip")
                    for place in np.resize(batch, max(2, len(batch)))
                ),
                strict=True,
            )
            scores = network(as_tensor(np.stack(pictures), self.runtime.device))
            return overlap_loss(
                interpolate(scores, side, mode="bilinear"),
                torch.from_numpy(np.stack(masks)).to(scores.device).long(),
            )

        habits = Habits(3e-3, 8, 10, 300 if down else 400, 0.05, gentle=down)
        loop = self._loop(network, habits, (np.asarray(part) for own in taught for part in own), running)
        validate = (lambda: (self._scores(network, held)["mean_iou"], None)) if held else None
        # A few held-out pictures choose among epochs by luck.
        self.curves_ = loop.run(np.zeros(len(taught)), loss, validate, stop_early=len(held) >= 50)
        self._keep(network)
        self.scores_ = {"read": len(taught) + len(held), "trained_on": len(taught)} | (
            self._scores(network, held) if held else {}
        )

    def _read(self, data: Masked) -> list[Example]:
        def read(place: int) -> list[Example]:
            picture, mask = data.read(place)
            shown = shrunk(picture, self.size)
            return [(shown, resized(mask, shown.size))]

        return list(
            chain_reads(range(data.count), read, in_pool=lambda _: True, threads=self.runtime.threads)
        )

    def _classes_of(self, network: UNet, picture: Image.Image, size: tuple[int, int]) -> np.ndarray:
        """A class at a time, so that a large picture needs no more memory for many."""
        with autocast(self.runtime):
            [scores] = network(as_tensor(shrunk(picture, self.size), self.runtime.device)[None])
        best = torch.full(size[::-1], -torch.inf, device=scores.device)
        numbers = torch.zeros_like(best, dtype=torch.uint8)
        for number in scores.argmax(0).unique().tolist():
            own = interpolate(scores[None, None, number], size[::-1], mode="bilinear")[0, 0]
            numbers.masked_fill_(own > best, number)
            best = torch.maximum(best, own)
        return numbers.cpu().numpy()

    def predict(self, X: Any, *, progress: Progress = silent) -> list[Segments]:
        """For each picture, page or second of video. `X` is one, a list, a folder or a table."""
        return self._results(X, progress)

    def _look(self, scenes: list[Scene]) -> list[Segments]:  # type: ignore[override]
        network = self._network
        masks = self.runtime.map(lambda own: self._classes_of(network, own.held[0], own.size), scenes)
        return [
            Segments(scene, mask, self.classes_, self.values_)
            for scene, mask in zip(scenes, masks, strict=True)
        ]

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        """Each class's intersection over union, counted over all pixels of the masks at their own size."""
        data, network = masked_from(X, y, "test", self.classes_[1:]), self._network

        def read(place: int) -> Example:
            picture, mask = data.read(place)
            return picture, Legend(self.values_, self.classes_).numbered(mask, bool(data.names))

        return self._scores(network, range(data.count), read)

    def _scores(self, network: UNet, examples: Sequence[Any], read: Any = lambda own: own) -> dict[str, Any]:
        size = len(self.classes_)

        def counted(example: Any) -> np.ndarray:
            picture, right = read(example)
            pairs = right.astype(np.int32) * size + self._classes_of(network, picture, right.shape[::-1])
            return np.bincount(pairs[right != IGNORED], minlength=size**2).reshape(size, size)

        counts = sum(self.runtime.map(counted, examples), np.zeros((size, size), int))
        unions = counts.sum(0) + counts.sum(1) - counts.diagonal()
        iou = {
            name: float(counts[at, at] / unions[at]) for at, name in enumerate(self.classes_) if unions[at]
        }
        return {
            "pictures": len(examples),
            "mean_iou": float(np.mean([*iou.values()])),
            "pixel_accuracy": float(counts.trace() / counts.sum()),
            "iou": iou,
        }


def resized(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    small = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
    return small.astype(np.uint8) if small.min() >= 0 and small.max() < 256 else small


def varied(example: Example, side: int, flips: bool) -> tuple[np.ndarray, np.ndarray]:
    """A square from anywhere, at another scale and brightness. What lies outside the picture has no class."""
    (picture, mask), (zoom, across, down, flip, light) = example, torch.rand(5).tolist()
    span = side * np.exp(ZOOM * (2 * zoom - 1))
    left, top = across * (picture.width - span), down * (picture.height - span)
    edges = (
        [left + span, top, left, top + span] if flips and flip < 0.5 else [left, top, left + span, top + span]
    )
    shown = picture.transform((side, side), Image.Transform.EXTENT, edges, Image.Resampling.BILINEAR)
    marked = Image.fromarray(mask).transform((side, side), Image.Transform.EXTENT, edges, fillcolor=IGNORED)
    return np.asarray(shown.point(lambda level: round(level * (0.8 + 0.4 * light)))), np.asarray(marked)


def overlap_loss(scores: Tensor, right: Tensor) -> Tensor:
    """Cross-entropy, and the Dice loss (Milletari et al., 2016), for which a rare class counts as much."""
    is_known = right != IGNORED
    chances = scores.softmax(1) * is_known[:, None]
    hits = chances.gather(1, (right * is_known)[:, None]).flatten()
    agreed = torch.zeros(scores.shape[1], device=scores.device).index_add(
        0, (right * is_known).flatten(), hits
    )
    sizes = torch.bincount(right[is_known], minlength=scores.shape[1])
    dice = (2 * agreed + 1) / (chances.sum((0, 2, 3)) + sizes + 1)
    entropy = cross_entropy(scores, right, ignore_index=IGNORED, reduction="sum") / sizes.sum().clamp(min=1)
    return entropy + ((1 - dice) * (sizes > 0)).sum() / (sizes > 0).sum().clamp(min=1)
