"""From a pretrained model's name to its files, which are downloaded once."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polyvec.core.catalogue import FORMULAS, TRAINED, look_up
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import notice
from polyvec.core.saving import causes, lack_of_room
from polyvec.encoders.files import WEIGHTS, ModelFiles, needed

HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def locate(model: str | Path, revision: str | None = None) -> ModelFiles:
    """Find a catalogue name, a folder or a Hugging Face id. The network is used only for missing files."""
    if isinstance(model, str) and model.lower() in FORMULAS:
        formula = ModelFiles(model.lower(), "built-in", Path())
        formula.fingerprint = hashlib.sha256(formula.name.encode()).hexdigest()[:16]
        return formula
    if isinstance(model, str) and model.lower() == "video":
        raise UsageError(
            "A store takes a picture and a sound model by themselves; video is for `polyvec embed`."
        )
    entry, folder = look_up(str(model)), Path(model).expanduser()
    if entry and isinstance(model, str):
        model, revision = entry.source, revision or entry.revision
    elif folder.is_dir() and revision is None:
        return ModelFiles(str(folder.resolve()), None, folder.resolve())
    elif folder.is_file():
        raise PolyvecError(
            f"A store needs a model's folder. Make one with `polyvec export {model} -o FOLDER`."
        )
    if model in TRAINED:
        raise UsageError(
            f"{model} learns from your data. Run `polyvec train {model} DATA -o MODEL`, and give MODEL."
        )
    if not isinstance(model, str) or not HUB_ID.fullmatch(model):
        raise PolyvecError(
            f"There is no model folder {model}. `polyvec models` lists the models known by name."
        )
    folder = downloaded(model, revision) or download(model, revision)
    return ModelFiles(model, folder.name, folder)


def downloaded(source: str, revision: str | None) -> Path | None:
    """The model's folder in the Hugging Face cache, if every file we need is there."""
    import huggingface_hub as hub

    try:
        names = needed([file.path for file in hub.get_cached_repo_tree(source, revision=revision)])
    except hub.errors.CachedRepoTreeNotFoundError:
        return None
    found = [hub.try_to_load_from_cache(source, name, revision=revision) for name in names]
    if not names or not all(isinstance(path, str) for path in found):
        return None
    return Path(str(found[-1])).parents[names[-1].count("/")]


def download(source: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    try:
        with no_telemetry():
            return fetch(source, revision)
    except PolyvecError:
        raise
    except Exception as error:
        # Another library may have cached it. Without one of these files we could not tell that its
        # pooling or preprocessing came too.
        for name in ("modules.json", "preprocessor_config.json"):
            path = hub.try_to_load_from_cache(source, name, revision=revision)
            if isinstance(path, str) and has_all_weights(Path(path).parent):
                return Path(path).parent
        raise failed_download(source, error) from error


def fetch(source: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    listing = hub.list_repo_tree(source, recursive=True, revision=revision)
    sizes = {file.path: getattr(file, "size", 0) for file in listing}
    names = needed(list(sizes))
    if not any(WEIGHTS.fullmatch(name) for name in names):
        raise PolyvecError(f"{source} has no weights in a format that transformers or timm reads.")
    absent = [name for name in names if not hub.try_to_load_from_cache(source, name, revision=revision)]
    megabytes = sum(sizes[name] for name in absent) / 1e6
    notice(f"Downloading {source} ({megabytes:,.0f} MB) from Hugging Face; after this it works offline.")
    # The main weights come last, so that a download which broke off never looks like a whole model.
    if first := [name for name in names if "/" in name or not WEIGHTS.fullmatch(name)]:
        revision = Path(str(hub.snapshot_download(source, revision=revision, allow_patterns=first))).name
    return Path(str(hub.snapshot_download(source, revision=revision, allow_patterns=names)))


def has_all_weights(folder: Path) -> bool:
    names = [name for name in os.listdir(folder) if WEIGHTS.fullmatch(name)]
    shards = [int(found[1]) for name in names if (found := re.search(r"-of-(\d+)", name))]
    return len(names) >= max(shards, default=1)


@contextmanager
def no_telemetry() -> Iterator[None]:
    """The hub's client reads its environment only on import, which the caller may have done long ago."""
    from huggingface_hub import constants

    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before


def failed_download(source: str, error: Exception) -> PolyvecError:
    from huggingface_hub import constants

    answers = (getattr(getattr(own, "response", None), "status_code", 0) for own in causes(error))
    status = next(filter(None, answers), 0)
    if cause := lack_of_room(error):
        advice = f"{cause}. Free some space in {constants.HF_HUB_CACHE}, or set HF_HOME to another disk"
    elif constants.is_offline_mode():
        advice = "offline mode is on. Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE for one run"
    elif status in (401, 404):  # without a login, the hub answers 401 for a name that it lacks
        advice = (
            "the hub does not show it. Check its name (see `polyvec models`), "
            "or if it is private or gated run `hf auth login`"
        )
    elif status == 403:
        advice = (
            "access is refused. Accept the terms on its page and run `hf auth login`, or ask about your proxy"
        )
    elif status == 429 or status >= 500:
        advice = f"the hub answered with error {status}. Try again later"
    else:
        root = [*causes(error)][-1]
        advice = f"{first_line(root)}. " + (
            f"Make {constants.HF_HUB_CACHE} writable, or set HF_HOME to another folder"
            if getattr(root, "filename", None)
            else "Check the connection, and try again"
        )
    return PolyvecError(
        f"Could not download the model {source}: {advice}. Or give the folder of a model you already have."
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
