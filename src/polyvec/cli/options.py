"""Options that commands of several kinds take."""

from typing import Annotated, Any

from cyclopts import Parameter

Json = Annotated[bool, Parameter(help="Print JSON Lines.", show_default=False)]


def as_typed(settings: type, heading: str) -> Any:
    """The annotation for options made from a class of settings. The value's `typed` has those on the line."""

    def remember(self: Any, **typed: Any) -> None:
        self.typed = typed

    recorder = type(settings.__name__, (settings,), {"__init__": remember})
    return Annotated[recorder | None, Parameter(name="*", group=heading)]
