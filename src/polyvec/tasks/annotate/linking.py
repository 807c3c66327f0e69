"""Linking entities to a user's table of names: by their spelling, and between namesakes by context."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from polyvec.core.arrays import unit
from polyvec.core.catalogue import DEFAULTS, MULTILINGUAL
from polyvec.core.errors import UsageError
from polyvec.read.annotated.sentence import Span
from polyvec.read.names import Named, read_names
from polyvec.tasks.annotate.document import Document, Entity
from polyvec.text.language import languages_in
from polyvec.text.tokens import ACCENTS, pattern

CONTEXT = 300  # characters on each side of a name
LEAST_LEAD = 0.01  # in cosine, of the best namesake over the next
MOST_WORDS = 32  # of a name in running text
NOT_SPELLING = r"[^\p{L}\p{M}\p{N}+#\p{S}]+"


def key_of(name: str) -> str:
    """Equal whatever the case, accents, spaces and punctuation: "A.T. & T." and "att"."""
    plain = pattern(ACCENTS).sub("", unicodedata.normalize("NFKD", name).casefold())
    return pattern(NOT_SPELLING).sub("", plain) or name.strip()


def written(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("’", "'").split())


class Linker:
    """`table`, a path or a list of dictionaries, has a `name` and perhaps `aliases`, an `id` and a `type`.

    Its other columns describe each row. `model` compares those with the text around an ambiguous name.

    >>> Linker("places.csv").link(["Paris"], ["Paris lies on the Red River, near Dallas."])[0].id
    'paris-texas'
    """

    def __init__(self, table: Any, *, model: Any = None, **hardware: Any) -> None:
        self.rows, self._model, self._hardware = read_names(table), model, hardware
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_spelling: dict[str, list[int]] = defaultdict(list)
        for place, row in enumerate(self.rows):
            for index, spell in ((self._by_key, key_of), (self._by_spelling, written)):
                for spelling in {spell(name) for name in (row.name, *row.aliases)}:
                    index[spelling].append(place)
        self._beginnings = {
            name[: found.end()] for name in self._by_spelling for found in re.finditer(r"\w+|\S", name[:200])
        }

    def link(self, names: Sequence[str], contexts: Sequence[str] | None = None) -> list[Entity]:
        """An entity for each name, with no `id` if no row has the name or nothing tells several apart."""
        if isinstance(names, str) or (contexts is not None and len(contexts) != len(names)):
            raise UsageError("Give a list of names, and as many contexts or none.")
        entities = [Entity(name, "", 0, len(name)) for name in names]
        self._settle(entities, contexts or [""] * len(names))
        return entities

    def link_documents(self, documents: Sequence[Document]) -> None:
        """Link their entities, and add the table's names that the tagger missed or cut short."""
        entities, contexts = [], []
        for document in documents:
            document.entities = self._with_listed(document)
            entities += document.entities
            contexts += [
                document.text[max(0, own.start_char - CONTEXT) : own.end_char + CONTEXT]
                for own in document.entities
            ]
        self._settle(entities, contexts)

    def _rows_named(self, name: str) -> list[int]:
        bare = re.sub(r"(?i)^the\s+|['’]s$", "", name)
        found = (
            self._by_spelling.get(written(name)),
            self._by_key.get(key_of(name)),
            self._by_key.get(key_of(bare)),
        )
        return next(filter(None, found), [])

    def _settle(self, entities: Sequence[Entity], contexts: Sequence[str]) -> None:
        named = [self._rows_named(own.text) for own in entities]
        doubts = [
            place
            for place, rows in enumerate(named)
            if len(rows) > 1 and key_of(contexts[place]) not in ("", key_of(entities[place].text))
        ]
        fits = dict(
            zip(
                doubts, self._fits([contexts[at] for at in doubts], [named[at] for at in doubts]), strict=True
            )
        )
        for place, (entity, rows) in enumerate(zip(entities, named, strict=True)):
            fit = fits.get(place, np.zeros(len(rows)))
            order = np.argsort(-fit, kind="stable")
            entity.candidates = [self.rows[rows[at]].id for at in order] if len(rows) > 1 else []
            if len(rows) == 1 or (rows and fit[order[0]] - fit[order[1]] >= LEAST_LEAD):
                row = self.rows[rows[order[0]]]
                entity.id, entity.name, entity.label = row.id, row.name, entity.label or row.type
            entity.label = entity.label or "name"

    def _fits(self, contexts: list[str], named: list[list[int]]) -> Iterator[np.ndarray]:
        if contexts:
            rows, texts = sorted({row for own in named for row in own}), sorted(set(contexts))
            about = dict(
                zip(rows, unit(self._encoder.encode([described(self.rows[at]) for at in rows])), strict=True)
            )
            around = dict(zip(texts, unit(self._encoder.encode(texts)), strict=True))
            for context, own in zip(contexts, named, strict=True):
                yield np.array([about[row] @ around[context] for row in own])

    @cached_property
    def _encoder(self) -> Any:
        from polyvec.encoders.load import load_encoder

        if hasattr(self._model, "encode_texts"):
            return self._model
        sample = " ".join(row.about for row in self.rows[:: len(self.rows) // 500 + 1])
        usual = DEFAULTS["text"] if languages_in(sample)[:1] in ([], ["en"]) else MULTILINGUAL
        return load_encoder(self._model or usual, **self._hardware)

    def _with_listed(self, document: Document) -> list[Entity]:
        """A listed name replaces the entities inside it. One inside a longer entity is not that entity."""
        tagged, found, at = document.entities, [], 0
        for sentence, spans in document.spans():
            for start, end in self._listed(document.text, spans, sentence.words):
                while at < len(tagged) and tagged[at].end_char <= start:
                    found.append(tagged[at])
                    at += 1
                last = at
                while last < len(tagged) and tagged[last].start_char < end:
                    last += 1
                met, name = tagged[at:last], document.text[start:end]
                if all(start <= own.start_char and own.end_char <= end and own.text != name for own in met):
                    found.append(Entity(name, met[0].label if met else "", start, end))
                    at = last
        return found + tagged[at:]

    def _listed(self, text: str, spans: list[Span], words: list[str]) -> Iterator[Span]:
        """The longest names that are spelled as in the table."""
        place = 0
        while place < len(spans):
            start, best = spans[place][0], None
            for last in range(place, min(len(spans), place + MOST_WORDS)):
                if (name := written(text[start : spans[last][1]])) in self._by_spelling:
                    best = last
                elif name not in self._beginnings:
                    break
            if best == place and is_ordinary(words[place], any(map(str.isalnum, words[:place][-3:]))):
                best = None
            if best is not None:
                yield start, spans[best][1]
            place = (place if best is None else best) + 1


def described(row: Named) -> str:
    return ", ".join(filter(None, (row.name, row.type, row.about)))


def is_ordinary(word: str, is_inside: bool) -> bool:
    """Whether only the tagger can tell it from a common word, as "Will" at the start of a sentence."""
    from simplemma import is_known

    if len(word) == 1 or word.isdigit():
        return True
    return (word.islower() or (word.istitle() and not is_inside)) and is_known(word.lower(), "en")
