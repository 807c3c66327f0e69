"""Command-line options made from a class of settings."""

from dataclasses import field, fields, make_dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from polyvec.core.settings import Settings


def as_options(settings: type[Settings], heading: str) -> Any:
    """The annotation for a parameter that takes each setting as an option, with the setting's own help."""
    options = [
        (
            declared.name,
            Annotated[
                declared.type, Parameter(help=declared.metadata["help"], show_default=bool(declared.default))
            ],
            field(default=declared.default, kw_only=True),
        )
        for declared in fields(settings)
    ]
    with_help = make_dataclass(settings.__name__, options, bases=(settings,), eq=False)
    return Annotated[with_help | None, Parameter(name="*", group=Group(heading, sort_key=heading))]
