"""The unit that readers give and encoders take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["text", "image", "audio", "video"]  # of a file
Modality: TypeAlias = Literal["text", "picture", "sound"]  # of an item
INSIDE = " > "


@dataclass(slots=True)
class Item:
    """A text, picture or stretch of sound, and its place in its file."""

    modality: Modality
    content: Any  # a string, an RGB picture, or a wave
    id: str | None = None
    row: int | None = None  # from 1, not counting headers and empty rows
    page: int | None = None  # from 1
    start_char: int | None = None  # into the text of the file, page or row
    start_seconds: float | None = None
    end_seconds: float | None = None
    fields: dict[str, Any] | None = None
    # What only a store asks for:
    member: str | None = None  # the names of the files that it lies in, below its own, with INSIDE between
    kind: Kind | None = None  # of the innermost
    date: str | None = None  # in ISO's form
    inherited: dict[str, Any] | None = None  # the fields of the message that it came with
    is_quoted: bool = False  # from an earlier message
    is_scan: bool = False  # a picture of a page
    in_full: Callable[[], Any] | None = None  # reads a picture again that was decoded small

    @property
    def seconds(self) -> float:
        """Its weight in a mean; 1 for what has no length in time."""
        return (self.end_seconds or 1.0) - (self.start_seconds or 0.0)
