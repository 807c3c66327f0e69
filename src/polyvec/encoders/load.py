"""From a model's name or folder to the model."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from polyvec.core.catalogue import FORMULAS, TRAINED, VIDEO, is_built_in, look_up
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.model_folder import is_model, open_model
from polyvec.encoders.downloading import locate
from polyvec.encoders.files import ModelFiles


def load(model: str | Path, *, revision: str | None = None, **settings: Any) -> Any:
    """The model for a catalogue name, a Hugging Face id, a model's folder or a file of word vectors.

    `settings` are `device`, `threads` and `precision`; for a hand-made encoder or "video" its own; and for
    a pretrained translator its `task`. No code that comes with a model is ever run.

    >>> load("minilm").encode(["one text", "another"]).shape
    (2, 384)
    """
    task = settings.pop("task", None)
    if (Path(model).expanduser() / "model_index.json").exists():
        opened = class_at("tasks.paint.diffusion:TextToPicture")(model, **settings)
    else:
        opened = load_any(model, revision, settings)
    head = head_of(opened)
    if head.endswith(("ForConditionalGeneration", "MTModel")) and opened.takes == {"text"}:
        return class_at("tasks.write.pretrained:PretrainedTranslator")(opened, task)
    if task:
        raise UsageError(f"task is a setting of pretrained translators, and {model} is not one.")
    if head.endswith("ForConditionalGeneration") and "vision_config" in opened.files.config:
        speaker = class_at("tasks.describe.vision_language:VisionLanguage")(model, **settings)
        speaker.files = opened.files
        return speaker
    if head.endswith("ForObjectDetection") and "text" not in opened.takes:
        return class_at("tasks.locate.pretrained:PretrainedDetector")(opened.files, opened.runtime)
    if head.endswith("ForTokenClassification") and opened.takes == {"text"}:
        return trained_class("tagger").from_encoder(opened)
    return opened


def head_of(model: Any) -> str:
    """The class that transformers saved a model as. One of sentence-transformers is only an encoder."""
    files = vars(model).get("files")
    if not files or (files.folder / "modules.json").exists():
        return ""
    return "".join(files.config.get("architectures") or ())


def load_encoder(model: str | Path, *, revision: str | None = None, **settings: Any) -> Any:
    """Like `load`, for making vectors. Of a pretrained tagger or the like, it gives the encoder inside."""
    encoder = load_any(model, revision, settings)
    if not hasattr(type(encoder), "encode"):
        command = "generate" if hasattr(type(encoder), "generate") else "predict"
        raise PolyvecError(
            f"{model} is a {encoder.kind}, which makes no vectors. Use it with `polyvec {command}`."
        )
    return encoder


def load_any(model: str | Path, revision: str | None, settings: dict[str, Any]) -> Any:
    if (name := model.lower() if isinstance(model, str) else "") in FORMULAS:
        own = {key: value for key, value in settings.items() if key not in Compute().get_params()}
        return class_at(FORMULAS[name].place)().set_params(**own)
    if name == "video":
        return class_at(VIDEO.place)().set_params(**settings)
    compute = Compute().set_params(**settings)  # refuse a wrong setting before any download
    path = Path(model).expanduser()
    if not (isinstance(model, str) and look_up(model)) and (path.is_file() or is_model(path)):
        encoder = load_trained(path)
        vars(encoder).update(
            compute.hardware if isinstance(encoder, Compute) else {"threads": compute.threads}
        )
        return encoder
    files = locate(model, revision)
    files.check_weights()
    encoder = class_at(family(files))(model, revision=revision, **settings)
    encoder.files = files
    return encoder


def name_of(encoder: Any, given: Any) -> str:
    """What stands for a model in the files that it fills."""
    if hasattr(encoder, "files"):
        return encoder.files.name
    if not isinstance(given, str | Path):
        return encoder.kind
    return str(given).lower() if is_built_in(given) else Path(given).expanduser().resolve().name


def named(encoder: Any) -> dict[str, Any]:
    """What a saved model keeps of a pretrained encoder that it leaves as it is."""
    return {
        "model": encoder.files.name,
        "revision": encoder.files.revision,
        "fingerprint": encoder.files.fingerprint,
    }


def load_named(about: dict[str, Any], hardware: dict[str, Any]) -> Any:
    encoder = load_encoder(about["model"], revision=about["revision"], **hardware)
    if encoder.files.fingerprint != about["fingerprint"]:
        raise PolyvecError(f"The model {about['model']} has changed since this one learned from it.")
    return encoder


def load_compressor(compressor: Any, encoder: Any, given: Any) -> Any:
    """A compressor or its folder, checked against the encoder that it is to follow."""
    is_saved = isinstance(compressor, str | Path) and is_model(Path(compressor).expanduser())
    opened = load_trained(Path(compressor).expanduser()) if is_saved else compressor
    if getattr(opened, "kind", None) != "compressor":
        raise PolyvecError(f"{compressor} is not a compressor. Make one with `polyvec train compressor`.")
    opened.check_takes(encoder.dim, name_of(encoder, given))
    return opened


def class_at(place: str) -> Any:
    return resolve_name(f"polyvec.{place}" if place.startswith("tasks.") else f"polyvec.encoders.{place}")


def trained_class(kind: str) -> Any:
    return class_at((TRAINED | FORMULAS)[kind].place)


def load_trained(path: Path) -> Any:
    if path.is_file():
        from polyvec.encoders.words.reading import read_vectors

        return read_vectors(path)
    description, arrays = open_model(path)
    if description.get("kind") not in TRAINED | FORMULAS:
        raise PolyvecError(
            f"{path} holds a {description.get('kind')}, which this polyvec cannot use as a model."
            + " Upgrade polyvec." * (description.get("kind") != "checkpoint")
        )
    try:
        return trained_class(description["kind"]).restore(description, arrays)
    except (KeyError, TypeError, UsageError) as error:
        raise PolyvecError(
            f"The model {path} is damaged, or a newer polyvec wrote it ({error}). Upgrade polyvec."
        ) from error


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
