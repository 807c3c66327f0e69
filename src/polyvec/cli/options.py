"""Options that commands of several kinds take."""

from dataclasses import field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.text.tokens import Tokens

Json = Annotated[bool, Parameter(help="Print JSON Lines.", show_default=False)]
Data = Annotated[
    Path, Parameter(help="A text file (a sentence or document on each line), a table or a folder.")
]
ModelOutput = Annotated[Path, Parameter(alias="-o", help="The folder to save the model in.")]

TEXT_SETTINGS = {declared.name for declared in fields(Tokens)}


def table_options(columns: type) -> Any:
    return Annotated[columns | None, Parameter(name="*", group="Tables", show_default=False)]


def as_typed(settings: type, heading: str = "Settings") -> Any:
    """The annotation for options made from a class of settings. `typed` then gives those on the line."""

    def option(declared: Any) -> tuple[str, Any, Any]:
        parameter = Parameter(
            group="Text" if declared.name in TEXT_SETTINGS else heading,
            negative=[f"--no-{declared.name.replace('_', '-')}"] * (declared.default is True),
            show_default=declared.default is not None and declared.default is not False,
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
