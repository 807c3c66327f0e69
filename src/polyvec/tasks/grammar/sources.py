"""The trees or rules that a grammar learns from or is scored on."""

from pathlib import Path
from typing import Any

from nltk import CFG, Tree

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.read.annotated.files import files_of
from polyvec.read.collection import checked
from polyvec.read.trees import read_syntax
from polyvec.tasks.grammar.treebank import cleaned

TREEBANKS = (".mrg", ".ptb", ".trees", ".tree", ".penn", ".cfg", ".pcfg")


def syntax_from(data: Any, split: str) -> list[Tree] | CFG:
    if isinstance(data, CFG):
        return data
    if not isinstance(data := checked(data), Path):
        if not (trees := list(data)) or not all(isinstance(own, Tree) for own in trees):
            raise UsageError("Give NLTK trees, an NLTK grammar, or a pathlib.Path to a file of either.")
        return prepared(trees)
    trees = []
    for path in (files := files_of(data, split, TREEBANKS)):
        if isinstance(found := read_syntax(path), CFG) and len(files) == 1:
            return found
        if not isinstance(found, list):
            raise UnreadableFile(
                path, "it has neither trees, as (S (N dogs) (V bark)), nor rules, as S -> N V"
            )
        trees += found
    return prepared(trees) if files else []


def trees_from(data: Any, split: str) -> list[Tree]:
    if isinstance(found := syntax_from(data, split), CFG):
        raise UsageError("A grammar is scored on trees, not on another grammar.")
    return found


def prepared(trees: list[Tree]) -> list[Tree]:
    if not (kept := [own for tree in trees if (own := cleaned(tree)) is not None]):
        raise PolyvecError("The trees have no words.")
    return kept
