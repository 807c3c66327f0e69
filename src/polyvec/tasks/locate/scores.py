"""COCO's mean average precisions, by pycocotools."""

import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from polyvec.read.coco import Annotated, mask_of
from polyvec.tasks.locate.found import Detections, run_lengths


def coco_scores(
    pictures: Sequence[Annotated],
    detections: Iterable[Detections],
    categories: Mapping[Any, str],
    masks: bool,
) -> dict[str, Any]:
    """`detections` has one for each picture. `categories` are the annotations' own, and go by name."""
    ids = {name.casefold(): number for number, name in enumerate(categories.values(), 1)}
    right, found, sizes = list[Any](), list[Any](), []
    for row, (picture, own) in enumerate(zip(pictures, detections, strict=True)):
        width, height = size = own.scene.size
        found += replace(own, has_masks=masks).to_coco(row, ids)
        sizes.append({"id": row, "width": width, "height": height})
        for one in picture.annotations:
            entry = {"iscrowd": 0, "area": one["bbox"][2] * one["bbox"][3]} | one
            category = ids[categories[one["category_id"]].casefold()]
            entry |= {"id": len(right) + 1, "image_id": row, "category_id": category}
            if masks:
                entry["segmentation"] = run_lengths(mask_of(one, size, (0, 0, width, height)))
            right.append(entry)
    listed = [{"id": own} for own in set(ids.values())]
    truth = {"info": {}, "images": sizes, "annotations": right, "categories": listed}
    scores = {"pictures": len(pictures), "objects": len(right)} | precisions(truth, found, "bbox", "")
    return scores | (precisions(truth, found, "segm", "mask_") if masks else {})


def precisions(truth: dict[str, Any], found: list[Any], kind: str, prefix: str) -> dict[str, float]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    numbers = [0.0] * 3
    if found:
        with redirect_stdout(io.StringIO()):
            (coco := COCO()).dataset = truth
            coco.createIndex()
            judge = COCOeval(coco, coco.loadRes([dict(own) for own in found]), kind)
            judge.evaluate()
            judge.accumulate()
            judge.summarize()
        numbers = [max(0.0, float(own)) for own in judge.stats[:3]]
    return {prefix + name: own for name, own in zip(("map", "ap50", "ap75"), numbers, strict=True)}
