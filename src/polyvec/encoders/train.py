"""The work behind `polyvec train`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from polyvec.core.catalogue import FORMULAS, TRAINED, look_up
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.model_folder import check_writable
from polyvec.core.output_checks import check_not_input
from polyvec.encoders.load import load, trained_class
from polyvec.text.tokens import Tokens

# Weights have no meaning under other values of these.
FIXED = {"dim", "loss", "min_n", "max_n", "buckets", *Tokens().get_params()}
# Settings that may name a saved model.
MODELS = ("encoder", "tagger", "word_vectors", "text_model", "image_model")


def train_and_save(
    kind: str,
    data: Path,
    output: Path,
    settings: dict[str, Any],
    start_from: Path | None,
    progress: Callable[..., None],
    columns: dict[str, Any],
) -> Any:
    """`settings` are only those that the user gave. Checkpoints go beside the output, until it is saved."""
    model_class, options = trained_class(kind), columns | {"progress": progress}
    check_writable(output)
    check_not_input(output, [data, *folders_in(settings)])
    if not model_class.checkpoints:
        model = model_class(**settings).fit(data, **options)
        model.save(output)
        return model
    options |= {"checkpoint": f"{output.resolve()}.checkpoint", "save_to": output}
    if start_from is None:
        return model_class(**settings).fit(data, **options)
    model = load(start_from)
    if getattr(model, "kind", None) != kind:
        raise PolyvecError(f"{start_from} is not a {kind} model.")
    for name, value in settings.items():
        if name in FIXED and value != getattr(model, name):
            raise UsageError(f"{start_from} has {name} {getattr(model, name)!r}, which cannot change.")
        setattr(model, name, value)
    return model.update(data, **options)


def folders_in(settings: dict[str, Any]) -> list[Path]:
    """A name that the catalogue knows means no folder, so `--encoder tfidf -o tfidf` can run twice."""
    values = (settings.get(name) or () for name in MODELS)
    names = (str(one) for own in values for one in (own if isinstance(own, list | tuple) else [own]))
    return [Path(own).expanduser() for own in names if own not in TRAINED | FORMULAS and not look_up(own)]
