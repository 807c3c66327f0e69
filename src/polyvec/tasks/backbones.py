"""From a model's name to a backbone with its weights."""

from typing import Any

from safetensors import safe_open

from polyvec.core.errors import UsageError
from polyvec.encoders.downloading import locate
from polyvec.nets.backbone import Backbone


def pretrained_backbone(name: str, least_stride: int = 1) -> tuple[dict[str, Any], Backbone]:
    """The arguments that build it again, and itself."""
    if name.lower() == "none":
        raise UsageError("Only a segmenter can do without a pretrained network.")
    files = locate(name)
    if "pretrained_cfg" not in files.config or not files.weights.exists():
        raise UsageError(f"{name} is not one of timm's models, such as resnet18 or timm/resnet50.a1_in1k.")
    told = files.config["pretrained_cfg"]
    recipe = {
        "architecture": files.config["architecture"],
        "mean": told["mean"],
        "std": told["std"],
        "least_stride": least_stride,
    }
    backbone = Backbone(**recipe)
    if len(set(backbone.strides)) < 3:
        raise UsageError(
            f"{name} has no maps of several sizes; a convolutional network such as resnet18 has."
        )
    with safe_open(files.weights, "pt") as file:
        # Taking out the features turns the dots of some names to underscores.
        names = {own.replace(".", "_"): own for own in file.keys()}  # noqa: SIM118
        wanted = backbone.network.state_dict()
        if lost := [own for own in wanted if own.replace(".", "_") not in names]:
            raise UsageError(f"{name} has no weights for {lost[0]}.")
        backbone.network.load_state_dict(
            {own: file.get_tensor(names[own.replace(".", "_")]) for own in wanted}
        )
    return recipe, backbone
