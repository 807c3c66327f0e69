"""From a model's name or folder to its encoder."""

from importlib import import_module
from pathlib import Path
from typing import Any

from polyvec.core.catalogue import TRAINED, look_up
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError
from polyvec.core.model_folder import is_model, open_model
from polyvec.encoders.files import ModelFiles, locate


def load(model: str | Path, *, revision: str | None = None, **settings: Any) -> Any:
    """The encoder for a catalogue name, a Hugging Face id, a model's folder or a file of word vectors.

    `settings` are `device`, `threads` and `precision`. No code that comes with a model is ever run.

    >>> load("minilm").encode(["one text", "another"]).shape
    (2, 384)
    """
    compute = Compute().set_params(**settings)  # refuse a wrong setting before any download
    path = Path(model).expanduser()
    if not (isinstance(model, str) and look_up(model)) and (path.is_file() or is_model(path)):
        encoder = load_trained(path)
        encoder.threads = compute.threads
        return encoder
    files = locate(model, revision)
    files.check_weights()
    encoder = class_at(family(files))(model, revision=revision, **settings)
    encoder.files = files
    return encoder


def class_at(place: str) -> Any:
    module, name = place.split(":")
    return getattr(import_module(f"polyvec.encoders.{module}"), name)


def trained_class(kind: str) -> Any:
    return class_at(TRAINED[kind].place)


def load_trained(path: Path) -> Any:
    if path.is_file():
        from polyvec.encoders.words.reading import read_vectors

        return read_vectors(path)
    description, arrays = open_model(path)
    if description.get("kind") not in TRAINED:
        raise PolyvecError(
            f"{path} holds a {description.get('kind')}, which this polyvec cannot use as a model."
        )
    return trained_class(description["kind"]).restore(description, arrays)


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
