"""A probabilistic context-free grammar, written by hand or learned from trees."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from nltk import CFG, PCFG, Nonterminal, Tree
from nltk.grammar import ProbabilisticProduction

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.parallel import in_threads
from polyvec.core.progress import Progress, silent
from polyvec.core.saved import Saved
from polyvec.read.annotated.files import files_of
from polyvec.read.annotated.sentence import Sentence
from polyvec.read.collection import checked
from polyvec.read.texts import texts_or_words
from polyvec.read.trees import escaped, read_syntax
from polyvec.tasks.drawing import as_svg, phrases
from polyvec.tasks.grammar.chart import LONGEST, WORD, Chart, Rule
from polyvec.tasks.grammar.settings import GrammarSettings
from polyvec.tasks.grammar.treebank import (
    FRAGMENTS,
    TOP,
    bracket_scores,
    cleaned,
    induce,
    restored,
    terminal_for,
)
from polyvec.tasks.holding import held_out, parted
from polyvec.text.segmenter import Segmenter

TREEBANKS = (".mrg", ".ptb", ".trees", ".tree", ".penn", ".cfg", ".pcfg")
FEWEST_FOR_ANCESTORS = 500  # trees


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
        return as_svg(map(phrases, self.trees))


class Grammar(GrammarSettings, Saved):
    """Finds a sentence's likeliest phrase structure.

    >>> Grammar().fit(nltk.CFG.fromstring("S -> N V \\n N -> 'dogs' \\n V -> 'bark'")).parse(["dogs", "bark"])
    Tree('S', [Tree('N', ['dogs']), Tree('V', ['bark'])])
    """

    kind, result_name = "grammar", "sentences"
    _FACTS = ("rules_", "start_", "segmenter_", "scores_")

    rules_: list[Rule]
    start_: str
    segmenter_: dict[str, Any]
    scores_: dict[str, Any]

    def fit(self, X: Any, y: Any = None, *, validation: Any = None, progress: Progress = silent) -> Self:
        """`X` is an NLTK grammar, a list of NLTK trees, or a `Path` to a file of either or a folder of trees.

        Trees that were held out for the score are learned from afterward.
        """
        new, source = type(self)(**self.get_params()), syntax_from(X, "train")
        held = trees_from(X, "dev") if isinstance(X, os.PathLike) else []
        held = held if validation is None else trees_from(validation, "any")
        if isinstance(source, CFG):
            new._take(source)
            new.scores_ = {"rules": len(new.rules_)} | (new._scores(held) if held else {})
            return self._conclude(new, X, None, None, validation)
        taught, checks = (
            (source, held)
            if held
            else parted(source, held_out([tuple(own.leaves()) for own in source], self.seed))
        )
        scores = new._induce(taught)._scores(checks) if checks else {}
        new._induce(source)
        new.scores_ = {
            "read": len(source) + len(held),
            "trained_on": len(source),
            "rules": len(new.rules_),
        } | scores
        return self._conclude(new, X, None, None, validation)

    def _induce(self, trees: list[Tree]) -> Self:
        ancestors = int(len(trees) >= FEWEST_FOR_ANCESTORS) if self.ancestors is None else self.ancestors
        self.forget()
        self.rules_, self.start_ = induce(trees, self.siblings, ancestors), TOP
        self.segmenter_ = asdict(Segmenter.learn([Sentence(own.leaves()) for own in trees]))
        return self

    def _take(self, grammar: CFG) -> None:
        """Without probabilities, the rules of a label are equally likely."""
        rules = list(dict.fromkeys(grammar.productions()))
        choices = Counter(rule.lhs() for rule in rules)
        self.rules_, self.start_ = [], str(grammar.start())
        for rule in rules:
            parts = [WORD + own if isinstance(own, str) else str(own) for own in rule.rhs()]
            if not parts:
                raise UsageError(f"The rule {rule} has nothing on its right, which CKY cannot use.")
            chance = rule.prob() if isinstance(rule, ProbabilisticProduction) else 1 / choices[rule.lhs()]
            self.rules_.append((str(rule.lhs()), parts, chance))
        self.segmenter_ = asdict(
            Segmenter.learn([Sentence([word]) for word in self._chart.lexicon if word.strip()])
        )

    @cached_property
    def _chart(self) -> Chart:
        return Chart(self.rules_, self.start_)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(**self.segmenter_)

    def to_nltk(self) -> PCFG:
        """Its rules. A learned grammar has labels of its own, and wants its words through `terminals`."""

        def part(name: str) -> Any:
            return name[1:] if name[0] == WORD else Nonterminal(name)

        rules = [
            ProbabilisticProduction(part(left), list(map(part, parts)), prob=chance)
            for left, parts, chance in self.rules_
        ]
        return PCFG(part(self.start_), rules, calculate_leftcorners=False)

    def terminals(self, words: Sequence[str]) -> list[str]:
        """What the grammar knows each word as: itself, its lower case, or a class of unknown words."""
        return [terminal_for(word, self._chart.lexicon) for word in words]

    def parse(self, words: Sequence[str]) -> Tree | None:
        """The likeliest tree over these words, if the grammar has one."""
        if isinstance(words, str):
            raise UsageError("parse takes a list of words; predict takes texts.")
        return next((own.tree for own in self.predict([words])[0].sentences if not own.problem), None)

    def read_words(self, path: Path) -> list[Sentence] | None:
        trees = read_syntax(path, grammars=False)
        return trees and [Sentence(own.leaves()) for own in prepared(trees)]

    def predict(self, X: Any, *, progress: Progress = silent) -> list[Parses]:
        """`X` is a list of texts or of lists of words, or a `Path` to a file, folder or table."""
        inputs = texts_or_words(X, self.read_words)
        groups = [
            list(self._sentences(own)) if isinstance(own, str) else [own] * bool(own.words) for own in inputs
        ]
        flat, _ = [own for group in groups for own in group], self._chart
        found = iter(
            in_threads(self._parse, flat, sum(len(own.words) for own in flat) * len(self.rules_) > 10**6)
        )
        return [
            Parses(own if isinstance(own, str) else own.spelled()[0], [next(found) for _ in group])
            for own, group in zip(inputs, groups, strict=True)
        ]

    def _sentences(self, text: str) -> Iterator[Sentence]:
        """A written grammar often has no full stop, which is then left out."""
        for own in self._segmenter.sentences(text):
            if (
                len(own.words) > 1
                and own.words[-1] in ".!?。"
                and self.terminals(own.words[-1:])[0] not in self._chart.lexicon
            ):
                own = Sentence(own.words[:-1], spans=own.spans and own.spans[:-1])
            yield own

    def _parse(self, sentence: Sentence) -> Parse:
        words, terminals = sentence.words, self.terminals(sentence.words)
        pieces, logarithm = self._chart.parse(terminals, words)
        pieces = [one for own in pieces for one in restored(own)] if self.start_ == TOP else pieces
        spans = sentence.spans or sentence.spelled()[1]
        if logarithm is not None:
            return Parse(pieces[0], spans, logarithm)
        unknown = [word for word, own in zip(words, terminals, strict=True) if own not in self._chart.lexicon]
        problem = f"it has over {LONGEST} words" if len(words) > LONGEST else "no rules join all its words"
        return Parse(
            Tree(FRAGMENTS, pieces),
            spans,
            None,
            f"the grammar lacks the word {unknown[0]!r}" if unknown else problem,
        )

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        """Labelled brackets against trees, or against a `Path` to them."""
        return self._scores(trees_from(X, "test"))

    def _scores(self, trees: list[Tree]) -> dict[str, Any]:
        return bracket_scores(
            trees, [own.trees[0] for own in self.predict([tree.leaves() for tree in trees])]
        )

    @property
    def writers(self) -> dict[str, Callable[[Any], str]]:
        def lines(found: list[Parses]) -> str:
            return "".join(f"{one}\n" for own in found for one in own.sentences)

        def picture(found: list[Parses]) -> str:
            return as_svg(phrases(tree) for own in found for tree in own.trees)

        return {".txt": lines, ".mrg": lines, ".svg": picture}

    def summary(self) -> dict[str, Any]:
        return self.scores_

    def __sklearn_is_fitted__(self) -> bool:
        return "rules_" in vars(self)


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


def bracketed(node: Any) -> str:
    return escaped(node) if isinstance(node, str) else f"({' '.join([node.label(), *map(bracketed, node)])})"
