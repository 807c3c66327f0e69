"""A detector that transformers saved, such as DETR (Carion et al., 2020)."""

from functools import cached_property
from typing import Any

import torch
from PIL import Image

from polyvec.core.errors import PolyvecError
from polyvec.encoders.files import ModelFiles
from polyvec.nets.backbone import fuse_resnets
from polyvec.nets.borrowed import accelerate, from_transformers
from polyvec.nets.runtime import Runtime
from polyvec.read.scenes import shrunk
from polyvec.tasks.locate.found import Found
from polyvec.tasks.locate.locating import Locating

LONGEST = 2666  # pixels, twice what such models look at
THINNEST = 64  # a picture's length in its widths; a processor would round a thinner one to nothing


class PretrainedDetector(Locating):
    usual_threshold = 0.7

    def __init__(self, files: ModelFiles, runtime: Runtime) -> None:
        self.files, self.runtime = files, runtime
        self.categories_ = [(int(id), name) for id, name in files.config["id2label"].items()]

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        network, report = from_transformers(
            "AutoModelForObjectDetection", self.files.folder, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise PolyvecError(f"{self.files.name} has no weights for {min(report['missing_keys'])}.")
        network.eval().requires_grad_(False).to(self.runtime.device)
        accelerate(network.base_model, self.runtime)  # the heads above it stay exact, and the boxes with them
        fuse_resnets(network, self.runtime)
        for module in network.modules():
            if isinstance(module, torch.nn.Conv2d) and "forward" not in vars(module):
                module.register_forward_pre_hook(
                    lambda _, inputs: inputs[0].to(torch.float32, memory_format=torch.channels_last)
                )
        return network, from_transformers("AutoImageProcessor", self.files.folder)

    def _finder(self) -> Any:
        (network, processor), names = self._parts, dict(self.categories_)

        def find(picture: Image.Image, threshold: float) -> list[Found]:
            shown, (width, height) = shrunk(picture, LONGEST), picture.size
            if max(shown.size) > THINNEST * min(shown.size):
                shown = shown.resize([max(own, max(shown.size) // THINNEST) for own in shown.size])
            inputs = processor(images=shown, return_tensors="pt", input_data_format="channels_first")
            [seen] = processor.post_process_object_detection(
                network(**inputs.to(self.runtime.device)), threshold, [(height, width)]
            )
            boxes = seen["boxes"].cpu().clamp(min=0).minimum(torch.tensor([width, height] * 2)).tolist()
            rows = zip(seen["labels"].tolist(), seen["scores"].tolist(), boxes, strict=True)
            return [Found(names[id], id, score, tuple(box)) for id, score, box in rows if names[id] != "N/A"]

        return find
