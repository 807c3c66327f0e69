"""A pretrained model's files: which are needed, reading them, and telling one model from another."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError

# At the top, or in a sentence-transformers module's folder. Never Python files.
DESCRIPTIONS = re.compile(r"(\d+_\w+/)?[^/]+\.(json|txt|model)")
WEIGHTS = re.compile(r"(\d+_\w+/)?(model|pytorch_model)(-\d+(-of-\d+)?)?\.(safetensors|bin)")
CARD = "README.md"
FINGERPRINT_BLOCKS = 1024
# Families whose files do not record the prefixes they were trained with: (passage, query).
PREFIXES = {
    r"(^|[/_-])e5-(small|base|large)(?!.*instruct)": ("passage: ", "query: "),
    r"bge-(small|base|large)-en": ("", "Represent this sentence for searching relevant passages: "),
}


@dataclass
class ModelFiles:
    name: str  # a Hugging Face id, or the absolute path of a folder
    revision: str | None
    folder: Path

    def json(self, name: str | Path, default: Any = None) -> Any:
        path = self.folder / name
        if default is not None and not path.exists():
            return default
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise PolyvecError(f"{self.name} is not a whole model: cannot read {path} ({error}).") from error

    @cached_property
    def network_folder(self) -> Path:
        modules = self.json("modules.json", [])
        return self.folder / modules[0]["path"] if modules else self.folder

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json(self.network_folder / "config.json")

    @property
    def weights(self) -> Path:
        return self.network_folder / "model.safetensors"

    @cached_property
    def prefixes(self) -> tuple[str, str]:
        """What the model expects before a passage, and before a query."""
        config = self.json("config_sentence_transformers.json", {})
        prompts = config.get("prompts") or {}
        default = prompts.get(config.get("default_prompt_name"), "")
        passage = next(
            (prompts[name] for name in ("document", "passage", "corpus") if prompts.get(name)), default
        )
        if query := prompts.get("query") or default:
            return passage, query
        # A folder can have any name, but the model card still says what it is.
        card = self.folder / CARD
        titles = re.findall(r"^#+ *(\S+)", card.read_text("utf-8", "replace"), re.M) if card.exists() else []
        names = [name.lower() for name in (self.name, *titles[:1])]
        known = (pair for family, pair in PREFIXES.items() if any(re.search(family, name) for name in names))
        return next(known, (passage, ""))

    def arrays(self) -> dict[str, Any]:
        """All its weights, as float32 arrays."""
        return {name: own.float().numpy() for name, own in tensors_in(self.network_folder).items()}

    def check_weights(self) -> None:
        from safetensors import SafetensorError, safe_open

        if not any(WEIGHTS.fullmatch(path.name) for path in self.network_folder.iterdir()):
            raise PolyvecError(f"{self.name} is not a model: there are no weights in {self.network_folder}.")
        for path in self.network_folder.glob("model*.safetensors"):
            try:
                safe_open(path, "numpy")
            except SafetensorError as error:
                raise PolyvecError(f"{path} cannot be loaded ({error}). Get that file again.") from error

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the small files, and of 1,024 evenly spaced kilobytes of each large one."""
        digest = hashlib.sha256(repr(self.prefixes).encode())
        paths = [*self.folder.glob("*"), *self.folder.glob("[0-9]*/*")]
        names = needed([path.relative_to(self.folder).as_posix() for path in paths])
        for name in sorted({*names} - {CARD}):
            size = (self.folder / name).stat().st_size
            digest.update(f"{name} {size}".encode())
            with (self.folder / name).open("rb") as file:
                for offset in range(0, size, max(1024, size // FINGERPRINT_BLOCKS)):
                    file.seek(offset)
                    digest.update(file.read(1024))
        return digest.hexdigest()[:16]


def needed(names: list[str]) -> list[str]:
    weights = [name for name in names if WEIGHTS.fullmatch(name)]
    safe_folders = {os.path.dirname(name) for name in weights if name.endswith(".safetensors")}
    weights = [n for n in weights if n.endswith(".safetensors") or os.path.dirname(n) not in safe_folders]
    return [name for name in names if DESCRIPTIONS.fullmatch(name) or name == CARD] + weights


def tensors_in(folder: Path) -> dict[str, Any]:
    import torch
    from safetensors.torch import load_file

    tensors: dict[str, Any] = {}
    for name in filter(WEIGHTS.fullmatch, needed(sorted(os.listdir(folder)))):
        path = folder / name
        tensors |= torch.load(path, "cpu", weights_only=True) if path.suffix == ".bin" else load_file(path)
    return tensors
