"""The settings that say how to read a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from polyvec.core.settings import Settings, setting


@dataclass(eq=False)
class Columns(Settings):
    text_column: Sequence[str] = setting((), "A table's text column; repeat it for several.")
    id_column: str | None = setting(None, "The column that names a table's rows.")
    sheet: str | None = setting(None, "The sheet of a workbook to read.")

    def __post_init__(self) -> None:
        self.text_column = [self.text_column] if isinstance(self.text_column, str) else list(self.text_column)

    def names(self) -> list[str]:
        return [*self.text_column, self.id_column or "id"]


@dataclass(eq=False)
class InputColumns(Columns):
    file_column: str | None = setting(None, "The column that names files, relative to the table.")

    def names(self) -> list[str]:
        return [*super().names(), self.file_column or "file"]
