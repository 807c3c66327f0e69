"""Settings declared once, as typed keyword-only fields with a line of help."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, get_args, get_origin

from polyvec.core.errors import UsageError


def setting(default: Any, help: str, *, least: float | None = None) -> Any:
    return field(default=default, kw_only=True, metadata={"help": help, "least": least})


@dataclass(eq=False)
class Settings:
    """Checks its fields on construction and gives them scikit-learn's `get_params` protocol."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, least = getattr(self, declared.name), declared.metadata.get("least")
            if get_origin(declared.type) is Literal and value not in get_args(declared.type):
                choices = ", ".join(map(str, get_args(declared.type)))
                raise UsageError(f"{declared.name} is {value!r}; choose one of {choices}.")
            if least is not None and value is not None and value < least:
                raise UsageError(f"{declared.name} is {value!r}; it must be at least {least}.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change settings, and forget whatever was loaded or learned under the old ones."""
        known = self.get_params()
        if unknown := params.keys() - known.keys():
            raise UsageError(
                f"{type(self).__name__} has no setting {min(unknown)}; it has {', '.join(known)}."
            )
        self.__dict__ = type(self)(**known | params).__dict__
        return self
