"""Networks that transformers or timm build, with our linear layers put inside."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from polyvec.core.errors import PolyvecError
from polyvec.nets.linear import Linear
from polyvec.nets.padding import padded
from polyvec.nets.runtime import Runtime

LENGTH_STEP = 4  # oneDNN compiles, and keeps, a kernel for each shape that it meets
UNUSED = ("pooler.", "masked_spec_embed", "mask_token")  # often absent from a checkpoint, and never read


@contextmanager
def quietly() -> Iterator[Any]:
    """The transformers module, without its progress bars and loading reports."""
    import transformers

    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def from_transformers(auto_class: str, folder: Path, **options: Any) -> Any:
    with quietly() as transformers:
        loader = getattr(transformers, auto_class)
        return loader.from_pretrained(folder, trust_remote_code=False, local_files_only=True, **options)


def auto_class_for(model_type: str) -> str:
    """Models in T5's family are saved for embedding without their decoder."""
    return "AutoModelForTextEncoding" if "t5" in model_type else "AutoModel"


def pooled(output: Any) -> Tensor:
    """A picture network's pooled output or, where no pooler was trained, its class token."""
    vectors = getattr(output, "pooler_output", None)
    return output.last_hidden_state[:, 0] if vectors is None else vectors.flatten(1)


def transformers_network(folder: Path, runtime: Runtime) -> Any:
    auto_class = auto_class_for(from_transformers("AutoConfig", folder).model_type)
    network, report = from_transformers(auto_class, folder, dtype=torch.float32, output_loading_info=True)
    if missing := sorted(name for name in report["missing_keys"] if not any(part in name for part in UNUSED)):
        raise PolyvecError(
            f"The model in {folder} has no weights for {missing[0]}; its vectors would be random."
        )
    if any(name.startswith("pooler.") for name in report["missing_keys"]):
        network.pooler = None
    return accelerate(network, runtime)


def accelerate(network: nn.Module, runtime: Runtime) -> Any:
    """Run the linear layers at the runtime's precision. The rest, where rounding adds up, stays float32."""
    network = network.eval().requires_grad_(False).to(runtime.device)
    for module in network.modules():
        if type(module) is nn.Linear:
            fast = Linear(module.weight.data, None if module.bias is None else module.bias.data, runtime)

            def forward(input: Tensor, fast: Linear = fast) -> Tensor:
                return fast(input).to(input.dtype)

            # The module itself stays, because some networks read its weight.
            module.forward = forward  # type: ignore[method-assign]
    return network


class PackedStates(nn.Module):
    """A text network of transformers, called as our BERT is: from token ids to (tokens, dim)."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, sequences: Sequence[Sequence[int]], use_kernel: bool) -> Tensor:
        step = LENGTH_STEP if self.training and max(map(len, sequences)) < 100 else 1  # far from any limit
        ids = padded(sequences, self.network.device, -1, step)
        mask, filler = ids >= 0, getattr(self.network.config, "pad_token_id", 0) or 0
        output = self.network(input_ids=ids.where(mask, filler), attention_mask=mask.long())
        return output.last_hidden_state[mask]


def to_train(folder: Path) -> Any:
    """A pretrained network without dropout; of a model for pictures and texts, the picture tower."""
    config = from_transformers("AutoConfig", folder)
    for part in filter(None, (config, getattr(config, "vision_config", None))):
        part.update(
            {name: 0.0 for name, value in part.to_dict().items() if "drop" in name and type(value) is float}
        )
    network = from_transformers(auto_class_for(config.model_type), folder, config=config, dtype=torch.float32)
    if not hasattr(network, "vision_model"):
        return network
    tower = from_config(config_of(network.vision_model))
    tower.load_state_dict(network.vision_model.state_dict())
    return tower


def config_of(network: Any) -> dict[str, Any]:
    described = json.loads(network.config.to_json_string(use_diff=False))
    return {
        name: value
        for name, value in described.items()
        if name not in ("_name_or_path", "id2label", "label2id")
    }


def from_config(config: dict[str, Any]) -> Any:
    with quietly() as transformers:
        loader = getattr(transformers, auto_class_for(config["model_type"]))
        return loader.from_config(
            transformers.AutoConfig.for_model(**config), trust_remote_code=False
        ).float()
