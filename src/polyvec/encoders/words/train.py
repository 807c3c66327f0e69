"""The work behind `polyvec train word2vec|fasttext|doc2vec`."""

from pathlib import Path
from typing import Any

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.model_folder import check_writable
from polyvec.encoders.load import load, trained_class
from polyvec.encoders.words.settings import Learning
from polyvec.read.columns import CorpusColumns

# Weights have no meaning under other values of these.
FIXED = {"dim", "loss", "tokenizer", "lowercase", "min_n", "max_n", "buckets"}


def train_and_save(
    kind: str,
    data: Path,
    output: Path,
    settings: Learning,
    columns: CorpusColumns,
    start_from: Path | None,
    progress: Any,
) -> Any:
    """Checkpoints go in a folder beside the output, until the model is saved."""
    check_writable(output)
    options = {"checkpoint": f"{output.resolve()}.checkpoint", "progress": progress, **columns.get_params()}
    if start_from is None:
        model = trained_class(kind)(**settings.get_params()).fit(data, **options)
    else:
        model = load(start_from)
        if getattr(model, "kind", None) != kind:
            raise PolyvecError(f"{start_from} is not a {kind} model.")
        defaults = type(settings)().get_params()
        for name, value in settings.get_params().items():
            if value != defaults[name] and value != getattr(model, name):
                if name in FIXED:
                    raise UsageError(
                        f"{start_from} has {name} {getattr(model, name)!r}, which cannot change."
                    )
                setattr(model, name, value)
        model.update(data, **options)
    model.save(output)
    return model
