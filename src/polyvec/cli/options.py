"""Options that commands of several kinds take."""

from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from polyvec.core.compute import Compute
from polyvec.core.schedule import Schedule
from polyvec.core.settings import Settings, setting
from polyvec.encoders.networks.settings import PictureShape
from polyvec.read.columns import PredictColumns
from polyvec.read.item import Kind
from polyvec.text.tokens import Tokens

Flag = Annotated[bool, Parameter(show_default=False)]
Json = Annotated[bool, Parameter(help="Print JSON Lines.", show_default=False)]
StorePath = Annotated[
    Path | None,
    Parameter(help="The store's folder or s3:// address; by default $POLYVEC_STORE, else .polyvec."),
]
OnlyKind = Annotated[Kind | None, Parameter(help="Only files of this kind.")]
Under = Annotated[Path | None, Parameter(help="Only this file, or the files under this folder.")]
AnyModel = Annotated[
    str, Parameter(help="A saved model's folder, or the Hugging Face id of a pretrained one.")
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

SHEET_FORMS = ".csv, .tsv, .xlsx, .parquet or .jsonl"
LIST_FORMS = "with commas between, or a .txt file with one on each line"
HEADINGS: dict[str, Any] = {
    "Text": Tokens,
    "Hardware": Compute,
    "Training a network": Schedule,
    "A network's shape": PictureShape,
}


@dataclass(eq=False)
class SourceColumns(PredictColumns):
    source_column: str | None = setting(None, "Another name for --text-column.")


@dataclass(eq=False)
class Translation(Settings):
    beams: int | None = setting(None, "How many texts a translator weighs at once; by default 4.")
    task: str | None = setting(
        None,
        "For a pretrained one: its task, such as translation_en_to_de or summarization, or an instruction.",
    )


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
    """The table or hardware options that were used."""
    return {name: value for name, value in columns.get_params().items() if value} if columns else {}


def input_columns(columns: SourceColumns | None) -> dict[str, Any]:
    options = given(columns)
    if source := options.pop("source_column", None):
        options["text_column"] = [source]
    return options


def used(**options: Any) -> dict[str, Any]:
    """Those that were not left at None or False."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def listed(labels: str) -> list[str]:
    """What an option in one of the `LIST_FORMS` lists."""
    from polyvec.read.inputs import read_lines

    if labels.lower().endswith(".txt"):
        return read_lines(Path(labels))
    return [label.strip() for label in labels.split(",") if label.strip()]
