"""The kinds of encoder that are saved: those that learn, formulas, and models of words."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UsageError
from polyvec.core.model_folder import under
from polyvec.core.saved import Saved
from polyvec.encoders.base import Encoder, as_list
from polyvec.encoders.load import load, trained_class
from polyvec.read.collection import Documents, in_memory
from polyvec.read.columns import DocumentColumns
from polyvec.read.formats import format_of
from polyvec.read.item import Item
from polyvec.read.rows import is_missing
from polyvec.read.text import sections
from polyvec.text.passages import Passage
from polyvec.text.pipeline import Lexicon, TextPipeline
from polyvec.text.tokens import Token, Tokens

PASSAGE = 1500  # characters, when a store asks for passages


class Trained(Saved, Encoder):
    def __new__(cls, *data: Any, **settings: Any) -> Self:
        """Python's own errors would name an inner class, and not list the settings."""
        if data:
            raise UsageError(f"{cls.__name__} takes only settings, each by its name. Give the data to fit.")
        if settings.keys() - {own.name for own in fields(cls)}:
            cls().set_params(**settings)  # refuses them
        return super().__new__(cls)

    def encode_queries(self, queries: Iterable[str]) -> Matrix:
        return self.encode(queries)

    def encode_passages(self, texts: Sequence[str]) -> tuple[list[Passage], Matrix]:
        parts = [(owner, *part) for owner, text in enumerate(texts) for part in sections(text, PASSAGE)]
        passages = [Passage(owner, start, start + len(part), []) for owner, start, part in parts]
        return passages, self.encode_queries([part for _, _, part in parts])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


class Formula(Trained):
    """An encoder with nothing to learn. Saving keeps its settings, for `index` and `embed` to use."""

    @property
    def unit_length(self) -> bool:
        return True

    def __sklearn_is_fitted__(self) -> bool:
        return True


class TextModel(Tokens, Trained):
    """A model of words, which carries its text pipeline with it."""

    takes = frozenset({"text"})

    @cached_property
    def pipeline_(self) -> TextPipeline:
        pipeline = TextPipeline.like(self)
        if isinstance(self.tagger, str | Path):
            pipeline.tagger = load(Path(self.tagger), threads=getattr(self, "threads", None))
        return pipeline

    def tokenize(self, text: str) -> list[Token]:
        """The tokens that the model sees in a text."""
        return self.pipeline_.tokenize(text)

    def encode(self, inputs: Iterable[Any]) -> Matrix:
        """A row for each text, list of tokens or file."""
        self.check_trained()
        inputs = [entry.tolist() if isinstance(entry, np.ndarray) else entry for entry in as_list(inputs)]
        if inputs and all(isinstance(entry, str | list | tuple) for entry in inputs):
            return self.encode_texts(inputs)
        return super().encode(inputs)

    def _documents(self, data: Any, columns: dict[str, Any], split: str = "all") -> Documents:
        return Documents(data, DocumentColumns().set_params(**columns).after(self.columns_), split=split)

    def transform(self, X: Any, **columns: Any) -> Any:
        """`encode`, with the column options of `fit`. By default they are those that training used."""
        return self.encode(self._documents(X, columns))

    def check_file(self, path: Path) -> None:
        if format_of(path):
            super().check_file(path)

    def _items(self, source: Any) -> Iterable[Item]:
        """As in training, a list is tokens, a blank is an empty text, and a file of no known type is text."""
        is_unknown = isinstance(source, os.PathLike) and not format_of(Path(source))
        if is_unknown or isinstance(source, list | tuple) or is_missing(source):
            return [Item("text", in_memory(source))]
        return super()._items(source)

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"lexicon": vars(self.pipeline_.lexicon_)}

    def _parts(self) -> dict[str, tuple[dict[str, Any], dict[str, np.ndarray]]]:
        return {"tagger": self.pipeline_.tagger.packed()} if self.tagger else {}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = super().restore(description, arrays)
        if part := description.get("parts", {}).get("tagger"):
            model.tagger = trained_class(part["kind"]).restore(part, under("tagger", arrays))
        model.pipeline_ = TextPipeline.like(model, Lexicon(**description.get("lexicon", {})))
        return model
