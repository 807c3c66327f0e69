"""Opening the store or model that a command names, and refusing options that do not suit it."""

import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from polyvec.cli.options import given
from polyvec.core.catalogue import FORMULAS, look_up
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.read.columns import ScoredColumns

TEXT_KINDS = ("tagger", "parser", "grammar", "translator", "language-model")
PICTURE_KINDS = ("vision-language", "captioner", "detector", "segmenter", "gan")


def open_store(path: Path | None, compute: Compute | None = None) -> Any:
    from polyvec.store.store import Store

    return Store(path, **(compute or Compute()).get_params())


def is_hub_id(name: str | Path) -> bool:
    """A name that begins with one of the folders here is a mistyped path, and is not sent anywhere."""
    from polyvec.encoders.downloading import HUB_ID

    return (
        isinstance(name, str)
        and "/" in name
        and bool(HUB_ID.fullmatch(name))
        and not Path(name).parent.exists()
    )


def open_model(
    name: str | Path,
    what: str,
    compute: Compute | None = None,
    *,
    methods: tuple[str, ...] = (),
    kinds: tuple[str, ...] = (),
    from_hub: bool = False,
    task: str | None = None,
) -> Any:
    """A model that has one of the `methods` or is of one of the `kinds`. `what` says the same in words."""
    from polyvec.encoders.load import load

    is_here = Path(name).exists()
    if not is_here and (look_up(str(name)) or name in FORMULAS):
        raise PolyvecError(f"{name} is an encoder, and this takes {what}.")
    if not is_here and not (from_hub and is_hub_id(name)):
        raise PolyvecError(f"There is no model or file {name}.")
    model = load(Path(name) if is_here else name, task=task, **given(compute))
    kind = getattr(model, "kind", "pretrained")
    if kind not in kinds and not any(hasattr(model, method) for method in methods):
        raise PolyvecError(f"{name} is a {kind} model, and this takes {what}.")
    return model


def refuse_options(options: Iterable[str], what: str) -> None:
    for name in options:
        raise UsageError(
            f"{'-k' if name == 'k' else '--' + name.replace('_', '-')} does not apply to {what}."
        )


def check_options(model: Any, options: Iterable[str], method: Any = None) -> None:
    """Refuse an option that the model's method would pass over."""
    taken = inspect.signature(method).parameters if method else {}
    others = (
        own
        for own in options
        if own not in taken and not ("columns" in taken and hasattr(ScoredColumns, own))
    )
    refuse_options(others, f"a {model.kind} model")
