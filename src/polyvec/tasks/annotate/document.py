"""What a tagger or parser makes of one input, and the forms that it can be written in."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from polyvec.core.errors import UsageError
from polyvec.read.annotated.bio import as_bio, entity_spans
from polyvec.read.annotated.conllu import COLUMNS, as_conllu
from polyvec.read.annotated.sentence import Sentence, Span
from polyvec.read.text import well_formed
from polyvec.tasks.drawing import Drawing, as_svg, dependencies


class Word(NamedTuple):
    text: str
    start_char: int
    end_char: int
    sentence: int  # from 1, as are the next and `head`
    number: int
    lemma: str | None = None
    upos: str | None = None
    xpos: str | None = None
    feats: str | None = None
    head: int | None = None  # the number of a word in the same sentence, or 0 for the root
    deprel: str | None = None


@dataclass
class Entity:
    text: str
    label: str
    start_char: int
    end_char: int
    score: float | None = None  # the mean probability of its words' tags; None if only a table found it
    id: str | None = None  # in the table of names, as is the next
    name: str | None = None
    candidates: list[str] = field(default_factory=list)  # the ids that share its name, likeliest first


class Document:
    def __init__(self, sentences: list[Sentence], text: str | None = None) -> None:
        """Without a text, it is one sentence of given words, and its text is what they spell."""
        self.sentences, self._text = sentences, text
        self.name: str | None = None  # of its row or file

    def __repr__(self) -> str:
        return f"Document({self.text!r:.80})"

    @cached_property
    def text(self) -> str:
        return self.sentences[0].spelled()[0] if self._text is None else self._text

    def spans(self) -> Iterator[tuple[Sentence, list[Span]]]:
        return ((own, own.spans or own.spelled()[1]) for own in self.sentences)

    def _words(self) -> Iterator[dict[str, Any]]:
        for place, (sentence, spans) in enumerate(self.spans(), 1):
            columns = {kind: sentence.tags[kind] for kind in COLUMNS if kind in sentence.tags}
            names, numbers = (*Word._fields[:5], *columns), range(1, len(spans) + 1)
            rows = zip(
                sentence.words,
                *zip(*spans, strict=True),
                [place] * len(spans),
                numbers,
                *columns.values(),
                strict=True,
            )
            yield from (dict(zip(names, row, strict=True)) for row in rows)

    @cached_property
    def words(self) -> list[Word]:
        return [Word(**own) for own in self._words()]

    @cached_property
    def entities(self) -> list[Entity]:
        found = []
        for sentence, spans in self.spans():
            for first, end, kind in entity_spans(sentence.tags.get("bio", ())):
                start, stop, chances = spans[first][0], spans[end - 1][1], sentence.tags["chance"][first:end]
                found.append(
                    Entity(self.text[start:stop], kind, start, stop, round(sum(chances) / len(chances), 4))
                )
        return found

    @property
    def _has_entities(self) -> bool:
        return bool(self.sentences) and "bio" in self.sentences[0].tags

    def rows(self) -> list[dict[str, Any]]:
        """Its entities, or else its words."""
        if not self._has_entities:
            return list(self._words())
        return [
            {name: own for name, own in vars(entity).items() if own not in (None, [])}
            for entity in self.entities
        ]

    def lemmatized(self) -> str:
        """The text with lemmas for its words. The words of one token part, unless a mark joins them."""
        pieces, done = [], 0
        for sentence, spans in self.spans():
            inner = {first + later for first, (size, _) in sentence.fused.items() for later in range(1, size)}
            for place, (lemma, (start, end)) in enumerate(zip(sentence.tags["lemma"], spans, strict=True)):
                pieces += [" " * lemma[0].isalnum() if place in inner else self.text[done:start], lemma]
                done = end
        return "".join(pieces) + self.text[done:]

    def to_conllu(self, name: str = "1") -> str:
        """`name` becomes the sent_id of a sentence that has none."""
        several = len(self.sentences) > 1
        head = (
            f"# newdoc id = {' '.join(well_formed(self.name).split())}\n"
            if self.name and self.sentences
            else ""
        )
        return head + "".join(
            as_conllu(own, name + f"-{number}" * several) for number, own in enumerate(self.sentences, 1)
        )

    def to_bio(self) -> str:
        lines, entities = [], deque(self.entities)
        for sentence, spans in self.spans():
            (starts, ends), found = zip(*spans, strict=True), []
            while entities and entities[0].start_char < ends[-1]:
                own = entities.popleft()
                found.append(
                    (bisect_right(ends, own.start_char), bisect_left(starts, own.end_char), own.label)
                )
            tags = as_bio(found, len(spans))
            lines += [
                f"{' '.join(word.split())}\t{tag}\n" for word, tag in zip(sentence.words, tags, strict=True)
            ] + ["\n"]
        return "".join(lines)

    def drawings(self) -> Iterator[Drawing]:
        for own in self.sentences:
            if "head" not in own.tags:
                raise UsageError("Only a parser gives trees to draw.")
            yield dependencies(
                own.words, own.tags.get("upos") or [""] * len(own.words), own.tags["head"], own.tags["deprel"]
            )

    def to_svg(self) -> str:
        return as_svg(self.drawings())


def documents_as_conllu(documents: Sequence[Document]) -> str:
    return "".join(own.to_conllu(str(number)) for number, own in enumerate(documents, 1))
