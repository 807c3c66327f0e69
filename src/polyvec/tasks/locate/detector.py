"""Faster R-CNN or Mask R-CNN, trained on COCO's format."""

from typing import Any

import numpy as np
import torch
from PIL import Image

from polyvec.core.errors import PolyvecError
from polyvec.core.parallel import chain_reads
from polyvec.core.progress import notice
from polyvec.nets.backbone import Backbone, as_tensor
from polyvec.nets.trainable.dense import rcnn
from polyvec.nets.trainable.loop import Habits, seeded
from polyvec.read.coco import read_coco
from polyvec.read.examples import content_key
from polyvec.read.scenes import shrunk
from polyvec.tasks.backbones import pretrained_backbone
from polyvec.tasks.holding import held_out, parted
from polyvec.tasks.locate.found import Found
from polyvec.tasks.locate.locating import Locating
from polyvec.tasks.locate.settings import DetectorSettings
from polyvec.tasks.locate.views import suited_tile, views_of
from polyvec.tasks.task import NetworkTask

MOST_HELD = 100  # pictures; each validation runs the whole detector


class Detector(DetectorSettings, Locating, NetworkTask):
    """Learns boxes, and masks too if every object has one.

    >>> [found] = Detector().fit(Path("instances.json")).predict(Path("shelf.jpg"))
    >>> found.objects[0].label, found.objects[0].bbox
    ('bottle', [12.5, 40.0, 31.0, 88.25])
    """

    usual_threshold = 0.5
    _FACTS = ("backbone_", "categories_", "has_masks_", "tile_", "scores_", "curves_")

    backbone_: dict[str, Any]

    def _build(self, backbone: Backbone | None = None) -> Any:
        return rcnn(
            backbone or Backbone(**self.backbone_), len(self.categories_), self.has_masks_, self.runtime.dtype
        )

    def _learn(self, X: Any, y: Any, running: dict[str, Any], validation: Any = None) -> None:  # type: ignore[override]
        coco = read_coco(X, "train")
        assert coco
        checks = read_coco(validation, "any") if validation else read_coco(X, "dev")
        taught, held = coco.pictures, checks.pictures if checks else []
        if not checks:
            taught, held = parted(
                taught, held_out([content_key(own.path) for own in taught], self.seed, MOST_HELD)
            )
        used = {one["category_id"] for own in coco.pictures for one in own.annotations}
        numbers = {id: number for number, id in enumerate((id for id in coco.categories if id in used), 1)}
        self.categories_ = [
            (id if isinstance(id, int) else number, coco.categories[id]) for id, number in numbers.items()
        ]
        self.has_masks_, self.tile_ = (
            coco.has_masks,
            suited_tile(taught, self.size) if self.tile is None else self.tile,
        )
        if self.tile_ and self.tile is None:
            notice(f"The objects are small, so the detector also looks at tiles of {self.tile_} pixels.")
        if checks:
            self._check_categories(checks)
        for own in held:
            own.picture()  # a fault in one should not wait for the first validation
        views = list(
            chain_reads(
                taught,
                lambda own: views_of(own, numbers, self.size, self.tile_, self.has_masks_),
                in_pool=bool,
                threads=self.runtime.threads,
            )
        )
        if not any(len(own.boxes) for own in views):
            raise PolyvecError("No training picture has an object of a pixel or more.")
        with seeded(self.seed):
            self.backbone_, backbone = pretrained_backbone(self.backbone, least_stride=4)
            network = self._build(backbone)

        def loss(batch: np.ndarray) -> torch.Tensor:
            flips = torch.rand(len(batch)) < 0.5 * (self.augment == "flip")
            pictures, targets = zip(
                *(
                    views[place].tensors(bool(flip), self.runtime.device)
                    for place, flip in zip(batch, flips, strict=True)
                ),
                strict=True,
            )
            with torch.autocast(self.runtime.device.type, enabled=False):
                return torch.stack([*network(list(pictures), list(targets)).values()]).sum()

        told = checks or coco
        masks = self.has_masks_ and told.has_masks

        def validate() -> tuple[float, None]:
            return self._scores(self._finder(network), held[:MOST_HELD], told.categories, False)["map"], None

        habits = Habits(1e-3, 8 if self.runtime.on_cpu else 16, 5, 400, 0.05, True)
        loop = self._loop(network, habits, (part for own in views for part in own[:3]), running)
        shapes = np.array(
            [own.pixels.shape[0] / own.pixels.shape[1] for own in views]
        )  # alike, they need less padding
        self.curves_ = loop.run(shapes, loss, validate if held else None)
        self._keep(network)
        self.scores_ = {"read": len(taught) + len(held), "trained_on": len(taught)}
        self.scores_ |= self._scores(self._finder(), held, told.categories, masks) if held else {}

    def _finder(self, network: Any = None) -> Any:
        network = network or self._network

        def find(picture: Image.Image, threshold: float) -> list[Found]:
            shown = shrunk(picture, self.size)
            [seen] = network([as_tensor(shown, self.runtime.device)])
            boxes = seen["boxes"].cpu() * torch.tensor(
                [picture.width / shown.width, picture.height / shown.height] * 2
            )
            shapes = seen["masks"][:, 0].cpu().numpy() if self.has_masks_ else [None] * len(boxes)
            rows = zip(seen["labels"].tolist(), seen["scores"].tolist(), boxes.tolist(), shapes, strict=True)
            return [
                Found(
                    self.categories_[number - 1][1], self.categories_[number - 1][0], score, tuple(box), shape
                )
                for number, score, box, shape in rows
                if score >= threshold
            ]

        return find
