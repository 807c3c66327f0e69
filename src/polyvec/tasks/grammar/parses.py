"""What a grammar makes of one input, and the forms that it can be written in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nltk import Tree

from polyvec.read.trees import escaped
from polyvec.tasks.drawing import as_svg, phrases


@dataclass
class Parse:
    tree: Tree  # with the label FRAGMENTS if the grammar has none for the whole sentence
    spans: list[tuple[int, int]]  # of its leaves in the text
    log_probability: float | None = None  # to base 2, as in NLTK
    problem: str | None = None  # why there is no whole tree

    def __str__(self) -> str:
        return bracketed(self.tree)


@dataclass
class Parses:
    """One for each sentence of a text."""

    text: str
    sentences: list[Parse]

    @property
    def trees(self) -> list[Tree]:
        return [own.tree for own in self.sentences]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"start_char": own.spans[0][0], "end_char": own.spans[-1][1]} | vars(own) | {"tree": str(own)}
            for own in self.sentences
        ]

    def to_svg(self) -> str:
        return parses_as_svg([self])


def bracketed(node: Any) -> str:
    return escaped(node) if isinstance(node, str) else f"({' '.join([node.label(), *map(bracketed, node)])})"


def parses_as_lines(found: Sequence[Parses]) -> str:
    return "".join(f"{one}\n" for own in found for one in own.sentences)


def parses_as_svg(found: Sequence[Parses]) -> str:
    return as_svg(phrases(tree) for own in found for tree in own.trees)
