"""The settings that say how to read a table."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from polyvec.core.errors import UsageError
from polyvec.core.settings import Settings, changed_default, setting


class Options(Settings):
    def set_params(self, **params: Any) -> Self:
        """They come as a method's keywords, so the name of their class would tell the user nothing."""
        if unknown := params.keys() - (known := self.get_params()).keys():
            raise UsageError(
                f"There is no option {min(unknown)} here; those for a table are {', '.join(known)}."
            )
        return super().set_params(**params)


@dataclass(eq=False)
class Columns(Options):
    text_column: Sequence[str] = setting((), "A table's text column; repeat it for several.")
    id_column: str | None = setting(None, "The column that names a table's rows.")
    sheet: str | None = setting(None, "The sheet of a workbook to read.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.text_column = [self.text_column] if isinstance(self.text_column, str) else list(self.text_column)

    usual: ClassVar[Mapping[str, Any]] = {}

    def after(self, usual: Mapping[str, Any]) -> Self:
        """Fall back on the text and id columns that a model was trained on, where a table has them."""
        columns = copy(self)
        vars(columns)["usual"] = usual
        return columns

    def among(self, names: Sequence[str]) -> Self:
        columns, present = copy(self), {name.casefold() for name in names}
        text, id = self.usual.get("text_column", ()), self.usual.get("id_column") or ""
        columns.text_column = self.text_column or [name for name in text if name.casefold() in present]
        if not self.text_column and 0 < len(columns.text_column) < len(text):
            lost = next(name for name in text if name.casefold() not in present)
            raise UsageError(f"it lacks the column {lost!r} that the model read; give --text-column")
        columns.id_column = self.id_column or (id if id.casefold() in present else None)
        return columns

    def names(self) -> list[str]:
        return [*self.needed(), self.id_column or "id"]

    def needed(self) -> list[str]:
        """The columns that were named, or that a model read."""
        return [*(self.text_column or self.usual.get("text_column", ()))]


@dataclass(eq=False)
class DatedColumns(Columns):
    date_column: str | None = setting(None, "A table's column of dates; by default, one that is named so.")
    date_order: Literal["day-first", "month-first"] | None = setting(
        None, "How to read dates such as 03/02/2026, if the column itself does not show it."
    )

    def names(self) -> list[str]:
        return [*super().names(), *filter(None, [self.date_column])]


@dataclass(eq=False)
class InputColumns(Columns):
    file_column: str | None = setting(None, "The column that names files, relative to the table.")

    def names(self) -> list[str]:
        return [*super().names(), self.file_column or "file"]

    def needed(self) -> list[str]:
        return [*super().needed(), *filter(None, [self.file_column])]


@dataclass(eq=False)
class DocumentColumns(Columns):
    split: str | None = setting(
        None, "The rows to take by a split column, or all; by default train to train, and test to evaluate."
    )

    @property
    def names_any(self) -> bool:
        return bool(self.text_column or self.id_column or self.sheet or self.split)


@dataclass(eq=False)
class PredictColumns(InputColumns, DocumentColumns):
    pass


@dataclass(eq=False)
class ExampleColumns(PredictColumns):
    label_column: str | None = setting(None, "The column of labels.")
    group_column: str | None = setting(None, "Rows that agree in this column are held out together.")

    def names(self) -> list[str]:
        return [*super().names(), self.label_column or "label", *filter(None, [self.group_column])]

    def needed(self) -> list[str]:
        return [*super().needed(), *filter(None, [self.label_column])]


@dataclass(eq=False)
class PairColumns(Options):
    source_column: str | None = setting(None, "The column of texts to translate or sum up.")
    target_column: str | None = setting(None, "The column of what each should become.")
    sheet: str | None = changed_default(Columns, "sheet", None)
    split: str | None = changed_default(DocumentColumns, "split", None)


@dataclass(eq=False)
class FileColumns(Options):
    file_column: str | None = changed_default(InputColumns, "file_column", None)
    sheet: str | None = changed_default(Columns, "sheet", None)
    split: str | None = changed_default(DocumentColumns, "split", None)


@dataclass(eq=False)
class ScoredColumns(PairColumns, ExampleColumns):
    pass


@dataclass(eq=False)
class ValidationFile(Settings):
    validation: Path | None = setting(
        None, "A file to choose the best weights and report scores on; by default, a tenth is held out."
    )


@dataclass(eq=False)
class TopicColumns(DatedColumns, DocumentColumns):
    date_column: str | None = setting(None, "A column of dates or years, to chart topics over time.")
    group_by: str | None = setting(
        None, "A column to chart topics by; for a folder, the word folder groups by sub-folder."
    )

    def names(self) -> list[str]:
        return [*super().names(), *filter(None, [self.group_by])]


@dataclass(eq=False)
class CorpusColumns(DocumentColumns):
    group_column: str | None = setting(
        None, "Read rows as events: this column names the basket, and the text column the item."
    )
    order_column: str | None = setting(None, "The numbers or ISO dates that order a basket's events.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order_column and not self.group_column:
            raise UsageError("order_column orders the events of a group, so it needs group_column.")

    def names(self) -> list[str]:
        return [*super().names(), *filter(None, (self.group_column, self.order_column))]


@dataclass(eq=False)
class VectorColumns(Options):
    vector_column: str | None = setting(None, "The Parquet column to read, if several hold vectors.")
