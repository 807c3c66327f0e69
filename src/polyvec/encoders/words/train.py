"""The work behind `polyvec train word2vec|fasttext|doc2vec`."""

from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.encoders.load import load, trained_class

# Weights have no meaning under other values of these.
FIXED = {"dim", "loss", "tokenizer", "lowercase", "min_n", "max_n", "buckets"}


def train_and_save(
    kind: str, data: Path, output: Path, settings: dict[str, Any], start_from: Path | None, **options: Any
) -> Any:
    """`settings` are only those that the user gave. Checkpoints go beside the output, until it is saved."""
    options |= {"checkpoint": f"{output.resolve()}.checkpoint", "save_to": output}
    if start_from is None:
        return trained_class(kind)(**settings).fit(data, **options)
    model = load(start_from)
    if getattr(model, "kind", None) != kind:
        raise PolyvecError(f"{start_from} is not a {kind} model.")
    for name, value in settings.items():
        if name in FIXED and value != getattr(model, name):
            raise UsageError(f"{start_from} has {name} {getattr(model, name)!r}, which cannot change.")
        setattr(model, name, value)
    return model.update(data, **options)
