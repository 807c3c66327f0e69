"""A probabilistic context-free grammar, written by hand or learned from trees."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

from nltk import CFG, PCFG, Nonterminal, Tree
from nltk.grammar import ProbabilisticProduction

from polyvec.core.errors import UsageError
from polyvec.core.parallel import in_threads
from polyvec.core.progress import Progress, silent
from polyvec.core.saved import Saved
from polyvec.read.annotated.sentence import Sentence
from polyvec.read.texts import texts_or_words
from polyvec.read.trees import read_syntax
from polyvec.tasks.grammar.chart import LONGEST, WORD, Chart, Rule
from polyvec.tasks.grammar.parses import Parse, Parses, parses_as_lines, parses_as_svg
from polyvec.tasks.grammar.settings import GrammarSettings
from polyvec.tasks.grammar.sources import prepared, syntax_from, trees_from
from polyvec.tasks.grammar.treebank import FRAGMENTS, TOP, bracket_scores, induce, restored, terminal_for
from polyvec.tasks.holding import held_out, parted
from polyvec.text.segmenter import Segmenter

FEWEST_FOR_ANCESTORS = 500  # trees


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

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        validation: Any = None,
        save_to: str | Path | None = None,
        progress: Progress = silent,
    ) -> Self:
        """`X` is an NLTK grammar, a list of NLTK trees, or a `Path` to a file of either or a folder of trees.

        Trees that were held out for the score are learned from afterward.
        """
        self._checkpoint_folder(None, save_to)
        new, source = type(self)(**self.get_params()), syntax_from(X, "train")
        held = trees_from(X, "dev") if isinstance(X, os.PathLike) else []
        held = held if validation is None else trees_from(validation, "any")
        if isinstance(source, CFG):
            new._take(source)
            new.scores_ = {"rules": len(new.rules_)} | (new._scores(held, progress) if held else {})
        else:
            new._learn(source, held, progress)
        return self._conclude(new, X, None, save_to, validation)

    def _learn(self, trees: list[Tree], held: list[Tree], progress: Progress) -> None:
        taught, checks = trees, held
        if not held:
            taught, checks = parted(trees, held_out([tuple(own.leaves()) for own in trees], self.seed))
        scores = self._induce(taught)._scores(checks, progress) if checks else {}
        if taught is not trees:
            self._induce(trees)
        counts = {"read": len(trees) + len(held), "trained_on": len(trees), "rules": len(self.rules_)}
        self.scores_ = counts | scores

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
        flat, done = [own for group in groups for own in group], count(1)
        self._chart  # noqa: B018  (built here, so that threads do not race to do it)

        def parse(sentence: Sentence) -> Parse:
            found = self._parse(sentence)
            progress(next(done), len(flat))
            return found

        found = iter(in_threads(parse, flat, sum(len(own.words) for own in flat) * len(self.rules_) > 10**6))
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

    def _scores(self, trees: list[Tree], progress: Progress = silent) -> dict[str, Any]:
        found = self.predict([tree.leaves() for tree in trees], progress=progress)
        return bracket_scores(trees, [own.trees[0] for own in found])

    @property
    def writers(self) -> dict[str, Callable[[Any], str]]:
        return {".txt": parses_as_lines, ".mrg": parses_as_lines, ".svg": parses_as_svg}

    def summary(self) -> dict[str, Any]:
        return self.scores_

    def __sklearn_is_fitted__(self) -> bool:
        return "rules_" in vars(self)
