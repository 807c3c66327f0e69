"""Settings declared once, as typed keyword-only fields with a line of help."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args, get_origin

from polyvec.core.errors import UsageError

NUMBERS: dict[Any, Any] = {int: Integral, int | None: Integral | None, float: Real, float | None: Real | None}


def setting(default: Any, help: str, *, least: float | None = None) -> Any:
    return field(default=default, kw_only=True, metadata={"help": help, "least": least})


def changed_default(owner: Any, name: str, default: Any) -> Any:
    """A setting of a base class, with its help and limit but another default."""
    return field(default=default, kw_only=True, metadata=owner.__dataclass_fields__[name].metadata)


def choices_of(kind: Any) -> tuple[Any, ...]:
    """The values of a Literal, optional or not; nothing for other types."""
    if get_args(kind)[1:] == (type(None),) and (choices := choices_of(get_args(kind)[0])):
        return (*choices, None)
    return get_args(kind) if get_origin(kind) is Literal else ()


@dataclass(eq=False)
class Settings:
    """Checks its fields on construction and gives them scikit-learn's `get_params` protocol."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, least = getattr(self, declared.name), declared.metadata.get("least")
            if (choices := choices_of(declared.type)) and value not in choices:
                listed = ", ".join(str(choice) for choice in choices if choice is not None)
                raise UsageError(f"{declared.name} is {value!r}; choose one of {listed}.")
            if (kind := NUMBERS.get(declared.type)) and (not isinstance(value, kind) or value != value):
                whole = "" if isinstance(0.5, kind) else "whole "
                raise UsageError(f"{declared.name} is {value!r}; it must be a {whole}number.")
            if least is not None and value is not None and not value >= least:
                raise UsageError(f"{declared.name} is {value!r}; it must be at least {least}.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def __sklearn_clone__(self) -> Self:
        """By default, scikit-learn would untrain a model that was given as a setting."""
        return type(self)(**self.get_params())

    def forget(self) -> None:
        """Drop what cached properties hold. Other attributes may be a caller's, as scikit-learn's are."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    def set_params(self, **params: Any) -> Self:
        """Change settings, and forget whatever was loaded or learned under the old ones."""
        known = self.get_params()
        if unknown := params.keys() - known.keys():
            raise UsageError(
                f"{type(self).__name__} has no setting {min(unknown)}; it has {', '.join(known)}."
            )
        self.__dict__ = type(self)(**known | params).__dict__
        return self
