"""What only a network of our own can show: its gradients, its attention, its filters."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from polyvec.encoders.networks.texts import TOKENS, WordsBody

MOST_TILES = 64


@contextmanager
def listening(modules: list[nn.Module]) -> Iterator[list[tuple[nn.Module, Tensor]]]:
    heard: list[tuple[nn.Module, Tensor]] = []
    hooks = [
        module.register_forward_hook(lambda own, _, output: heard.append((own, output))) for module in modules
    ]
    try:
        yield heard
    finally:
        for hook in hooks:
            hook.remove()


def attention(body: Any, text: str) -> list[tuple[str, float]]:
    """The weight of each token in the network's last mean."""
    if not isinstance(body, WordsBody) or not hasattr(body.network.pool, "share"):
        return []
    share: Any = body.network.pool.share
    with listening([share]) as heard, torch.no_grad():
        for piece in (pieces := next(body.pieces([text]))):  # type: ignore[union-attr]
            body(body.collate([piece.data]))
    weights = torch.cat([own[0, : len(piece.data)] for (_, own), piece in zip(heard, pieces, strict=True)])  # type: ignore[arg-type]
    return [
        (f"{word} ", weight) for word, weight in zip(TOKENS.tokenize(text), weights.tolist(), strict=False)
    ]


def look_inside(
    body: Any, pixels: np.ndarray, direction: np.ndarray
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Maps of what raises the vector along a direction, and sheets of the first filters and their maps."""
    from captum.attr import LayerGradCam, Saliency

    def score(batch: Tensor) -> Tensor:
        return body(batch) @ body.placed(direction)

    batch = body.collate([body.shrink(Image.fromarray(pixels))]).requires_grad_()
    kinds = nn.Conv2d | nn.ReLU | nn.LeakyReLU | nn.Tanh | nn.Sigmoid | nn.SiLU | nn.BatchNorm2d
    with listening([own for own in body.modules() if isinstance(own, kinds)]) as heard, torch.no_grad():
        score(batch)
    heard = [(module, own) for module, own in heard if own.ndim == 4 and min(own.shape[2:]) > 1]
    with warnings.catch_warnings(action="ignore"):
        maps = {"Saliency": Saliency(score).attribute(batch)[0].amax(0)}
        if len(heard) > 1:  # a vision Transformer has just the one convolution that cuts its patches
            maps["Grad-CAM"] = LayerGradCam(score, heard[-1][0]).attribute(batch, relu_attributions=True)[
                0, 0
            ]
    sheets = {}
    if heard and isinstance(first := heard[0][0], nn.Conv2d):
        sheets["First filters"] = sheet(first.weight.permute(0, 2, 3, 1))
        sheets["First feature maps"] = sheet(heard[0][1][0, ..., None].expand(-1, -1, -1, 3))
    return {name: own.detach().cpu().numpy() for name, own in maps.items()}, sheets


def sheet(tiles: Tensor) -> np.ndarray:
    """(tiles, height, width, 3), each stretched to fill the range, in a square with white gaps."""
    own = tiles[:MOST_TILES].detach().cpu().numpy()
    own = own - own.min((1, 2, 3), keepdims=True)
    own = own / np.maximum(own.max((1, 2, 3), keepdims=True), 1e-9)
    across = math.ceil(math.sqrt(len(own)))
    own = np.pad(own, ((0, -len(own) % across), (0, 1), (0, 1), (0, 0)), constant_values=1)
    return (np.vstack([np.hstack(list(row)) for row in np.split(own, len(own) // across)]) * 255).astype(
        np.uint8
    )
