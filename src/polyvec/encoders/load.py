"""From a model's name or folder to its encoder."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError
from polyvec.encoders.files import ModelFiles, locate

if TYPE_CHECKING:
    from polyvec.encoders.pretrained import Pretrained


def load(model: str | Path, *, revision: str | None = None, **settings: Any) -> "Pretrained":
    """The encoder for a catalogue name, a Hugging Face id or a model's folder.

    `settings` are `device`, `threads` and `precision`. No code that comes with a model is ever run.

    >>> load("minilm").encode(["one text", "another"]).shape
    (2, 384)
    """
    Compute().set_params(**settings)  # refuse a wrong setting before any download
    files = locate(model, revision)
    files.check_weights()
    module, name = family(files).split(":")
    encoder = getattr(import_module(f"polyvec.encoders.{module}"), name)(model, revision=revision, **settings)
    encoder.files = files
    return encoder


def family(files: ModelFiles) -> str:
    config, folder = files.config, files.network_folder
    if own_class := config.get("auto_map", {}).get("AutoModel"):
        import transformers

        if not hasattr(transformers, own_class.rpartition(".")[2]):
            raise PolyvecError(
                f"{files.name} needs to run code from its own repository, which polyvec never does."
            )
    if "pretrained_cfg" in config:
        return "picture:TimmEncoder"
    if "model_type" not in config:
        raise PolyvecError(f"{files.name} is not a transformers, sentence-transformers or timm model.")
    in_our_format = files.weights.exists() and (files.folder / "tokenizer.json").exists()
    if config["model_type"] == "whisper":
        if not in_our_format:
            raise PolyvecError(
                f"{files.name} needs one model.safetensors and a tokenizer.json; save it again."
            )
        return "whisper:WhisperEncoder"
    if config["model_type"] == "siglip" and in_our_format:
        return "joint:SiglipEncoder"
    if "text_config" in config and "vision_config" in config:
        return "joint:JointEncoder"
    preprocessing = files.json(folder / "preprocessor_config.json", {})
    if "sampling_rate" in preprocessing:
        return "sound:SoundEncoder"
    return "picture:TransformersPictureEncoder" if preprocessing else "sentence:SentenceEncoder"
