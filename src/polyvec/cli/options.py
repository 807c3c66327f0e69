"""Options that commands of several kinds take."""

import inspect
from collections.abc import Iterable
from dataclasses import field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.schedule import Schedule
from polyvec.encoders.networks.settings import PictureShape
from polyvec.read.columns import ScoredColumns
from polyvec.text.tokens import Tokens

Json = Annotated[bool, Parameter(help="Print JSON Lines.", show_default=False)]
Data = Annotated[
    Path, Parameter(help="A text file (a sentence or document on each line), a table or a folder.")
]
ModelOutput = Annotated[Path, Parameter(alias="-o", help="The folder to save the model in.")]
StorePath = Annotated[
    Path | None,
    Parameter(help="The store's folder or s3:// address; by default $POLYVEC_STORE, else .polyvec."),
]
Scheduler = Annotated[
    str | None,
    Parameter(
        group="Hardware",
        help="Read and encode on the workers of this Dask scheduler; local starts some on this machine.",
    ),
]
# Each field of a settings class becomes an option, with the field's own help.
ComputeOptions = Annotated[Compute | None, Parameter(name="*", group="Hardware")]

HEADINGS: dict[str, Any] = {
    "Text": Tokens,
    "Hardware": Compute,
    "Training a network": Schedule,
    "A network's shape": PictureShape,
}


def open_store(path: Path | None, compute: Compute | None = None) -> Any:
    from polyvec.store.store import Store

    return Store(path, **(compute or Compute()).get_params())


def table_options(columns: type) -> Any:
    return Annotated[
        columns | None,
        Parameter(
            name="*",
            group="Tables" if hasattr(columns, "sheet") or hasattr(columns, "vector_column") else "Data",
            show_default=False,
        ),
    ]


def as_typed(settings: type, heading: str = "Settings") -> Any:
    """The annotation for options made from a class of settings. `typed` then gives those on the line."""

    def option(declared: Any) -> tuple[str, Any, Any]:
        owners = (
            name
            for name, own in HEADINGS.items()
            if issubclass(settings, own) and hasattr(own, declared.name)
        )
        parameter = Parameter(
            group=next(owners, heading),
            negative=[f"--no-{declared.name.replace('_', '-')}"] * (declared.default is True),
            show_default=declared.default not in (None, ()) and declared.default is not False,
            converter=count_or_share if declared.name.endswith("_df") else None,
        )
        kind = str | None if declared.type is Any else declared.type
        return (
            declared.name,
            Annotated[kind, parameter],
            field(default=declared.default, metadata=declared.metadata),
        )

    def remember(self: Any, **given: Any) -> None:
        self.given = given

    options = make_dataclass(settings.__name__, map(option, fields(settings)), kw_only=True)
    recorder = type(settings.__name__, (options,), {"__init__": remember})
    return Annotated[recorder | None, Parameter(name="*")]


def count_or_share(kind: type, tokens: Any) -> float:
    """1 is one document, and 1.0 is all of them."""
    [token] = tokens
    return int(token.value) if token.value.isdecimal() else float(token.value)


def typed(options: Any) -> dict[str, Any]:
    return options.given if options else {}


def given(columns: Any) -> dict[str, Any]:
    """The table options that were used."""
    return {name: value for name, value in columns.get_params().items() if value} if columns else {}


def open_trained(name: str | Path, needs: tuple[str, ...], what: str, compute: Any = None, **own: Any) -> Any:
    """A saved model that has one of the methods which a command `needs`. An id with a slash is looked up."""
    from polyvec.encoders.files import HUB_ID
    from polyvec.encoders.load import load

    path = Path(name)
    is_id = isinstance(name, str) and "/" in name and HUB_ID.fullmatch(name) and not path.parent.exists()
    if not path.exists() and not (is_id and {"predict", "evaluate", "explain"} & set(needs)):
        raise PolyvecError(f"There is no model or file {name}.")
    model = load(path if path.exists() else name, **given(compute), **own)
    if not any(hasattr(model, method) for method in needs):
        raise PolyvecError(
            f"{name} is a {getattr(model, 'kind', 'pretrained')} model, and this takes {what}."
        )
    return model


def check_options(model: Any, options: Iterable[str], method: Any = None) -> None:
    """Refuse an option that the model's method would pass over."""
    taken = inspect.signature(method).parameters if method else {}
    for name in options:
        if name not in taken and not ("columns" in taken and hasattr(ScoredColumns, name)):
            raise UsageError(f"--{name.replace('_', '-')} does not apply to a {model.kind} model.")


def listed(labels: str) -> list[str]:
    from polyvec.read.inputs import read_lines

    if labels.lower().endswith(".txt"):
        return read_lines(Path(labels))
    return [label.strip() for label in labels.split(",") if label.strip()]
