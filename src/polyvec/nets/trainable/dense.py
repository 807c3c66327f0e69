"""Networks that find where things are: a U-Net, and torchvision's R-CNNs on a small pyramid."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from polyvec.nets.backbone import Backbone

PYRAMID = 64  # channels; torchvision's 256 would take a CPU sixteen times as long
ANCHOR_STRIDES = 5  # an anchor's side, in its level's cells
MOST_OBJECTS = 100


def convolved(before: int, after: int) -> list[nn.Module]:
    return [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]


class Contraction(nn.ModuleList):
    """A U-Net's own way down, where there is no pretrained one."""

    widths = (16, 32, 64, 128, 256)

    def __init__(self) -> None:
        pairs = zip((3, *self.widths), self.widths, strict=False)
        super().__init__(
            nn.Sequential(*convolved(before, after), *convolved(after, after)) for before, after in pairs
        )

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = [self[0](2 * pixels - 1)]
        for stage in list(self)[1:]:
            maps.append(stage(max_pool2d(maps[-1], 2, ceil_mode=True)))
        return maps


class UNet(nn.Module):
    """Each step up joins the map of that size from the way down (Ronneberger et al., 2015)."""

    def __init__(self, down: Any, classes: int) -> None:
        super().__init__()
        self.down, self.narrow, self.join, below = down, nn.ModuleList(), nn.ModuleList(), down.widths[-1]
        for level, width in reversed(list(enumerate(down.widths[:-1]))):
            after = 16 << min(level, 3)
            self.narrow.append(nn.Conv2d(below, after, 1, bias=False))
            self.join.append(nn.Sequential(*convolved(after + width, after)))
            below = after
        self.classes = nn.Conv2d(below, classes, 1)
        self.to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> Self:
        """A pretrained way down keeps its statistics, which a few small batches would only blur."""
        super().train(mode)
        if isinstance(self.down, Backbone):
            self.down.eval()
        return self

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, 3, height, width) of any size to (batch, classes, ...) at the size of the finest map."""
        *skips, x = self.down(pixels.contiguous(memory_format=torch.channels_last))
        for narrow, join, skip in zip(self.narrow, self.join, reversed(skips), strict=True):
            x = join(torch.cat([interpolate(narrow(x), skip.shape[2:]), skip], 1))
        return self.classes(x).float()


class Pyramid(nn.Module):
    """The only part of an R-CNN in reduced precision, which would round the coordinates of boxes."""

    out_channels = PYRAMID

    def __init__(self, backbone: Backbone, dtype: torch.dtype) -> None:
        from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelMaxPool

        super().__init__()
        self.backbone, self.dtype = backbone, dtype
        self.pyramid = FeaturePyramidNetwork(backbone.widths, PYRAMID, LastLevelMaxPool())

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        with torch.autocast(pixels.device.type, self.dtype, self.dtype != torch.float32):
            maps = self.pyramid({str(level): own for level, own in enumerate(self.backbone(pixels))})
        return {
            name: own.to(torch.float32, memory_format=torch.contiguous_format) for name, own in maps.items()
        }


def rcnn(backbone: Backbone, classes: int, has_masks: bool, dtype: torch.dtype) -> Any:
    """Faster R-CNN (Ren et al., 2015) or Mask R-CNN (He et al., 2017). It resizes no picture."""
    from torchvision.models.detection import anchor_utils, faster_rcnn, mask_rcnn
    from torchvision.ops import MultiScaleRoIAlign

    strides: Sequence[int] = [*backbone.strides, 2 * backbone.strides[-1]]
    levels = [str(level) for level in range(len(backbone.strides))]
    options = {
        "image_mean": [0, 0, 0],
        "image_std": [1, 1, 1],
        "rpn_anchor_generator": anchor_utils.AnchorGenerator(
            [[ANCHOR_STRIDES * own] for own in strides], [[0.5, 1, 2]] * len(strides)
        ),
        "rpn_pre_nms_top_n_train": 200,
        "rpn_post_nms_top_n_train": 200,
        "rpn_pre_nms_top_n_test": 300,
        "rpn_post_nms_top_n_test": 200,
        "box_roi_pool": MultiScaleRoIAlign(levels, 7, 1),
        "box_head": faster_rcnn.TwoMLPHead(PYRAMID * 7**2, 256),
        "box_predictor": faster_rcnn.FastRCNNPredictor(256, classes + 1),
        "box_batch_size_per_image": 48,
        "box_detections_per_img": MOST_OBJECTS,
    }
    if has_masks:
        options["mask_roi_pool"] = MultiScaleRoIAlign(levels, 14, 1)
        options["mask_head"] = mask_rcnn.MaskRCNNHeads(PYRAMID, [PYRAMID // 2] * 3, 1)
        options["mask_predictor"] = mask_rcnn.MaskRCNNPredictor(PYRAMID // 2, PYRAMID // 4, classes + 1)
    network = (mask_rcnn.MaskRCNN if has_masks else faster_rcnn.FasterRCNN)(
        Pyramid(backbone, dtype), **options
    )
    network.transform.resize = lambda picture, target=None: (picture, target)
    network.transform.postprocess = lambda found, *sizes: found  # a mask stays a square over its box
    return network
