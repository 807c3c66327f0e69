"""The unit that readers give and encoders take."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["text", "image", "audio", "video"]  # of a file
Modality: TypeAlias = Literal["text", "picture", "sound"]  # of an item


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

    @property
    def seconds(self) -> float:
        """Its weight in a mean; 1 for what has no length in time."""
        return (self.end_seconds or 1.0) - (self.start_seconds or 0.0)
