"""Bracketed trees and written grammars, as NLTK's types."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nltk import CFG, Nonterminal, Tree
from nltk.grammar import read_grammar, standard_nonterm_parser

from polyvec.core.errors import MalformedLine, UnreadableFile, UsageError
from polyvec.read.blame import reading
from polyvec.read.formats import format_of
from polyvec.read.text import read_text, split_lines

TOKEN = re.compile(r"[()]|[^\s()]+")
TREES = re.compile(r"\s*\(\s*[^\s()]*\s*\(\s*[^\s()]+\s+\S")
RULE = re.compile(r"\s*(%\s*start|[^\s()]+?\s*(->|→))")
WEIGHT = re.compile(r"\[[\d.]+\]\s*(\||$)")
COMMENT = re.compile(r"\s*(#|;;|\*x\*|$)")
SLACK = 0.011  # by which a label's probabilities may miss 1, as 0.33 three times does
DEEPEST = 200  # NLTK's trees recurse
BRACKETS = {"(": "-LRB-", ")": "-RRB-"}


def read_syntax(path: Path, grammars: bool = True) -> list[Tree] | CFG | None:
    """A file's trees or its grammar; None if it has neither."""
    if path.is_dir() or format_of(path) not in (None, "plain"):
        return None
    with reading(path):
        lines = split_lines(read_text(path))
        start = "\n".join([line for line in lines[:1000] if not COMMENT.match(line)][:20])
        if TREES.match(start):
            if not (trees := list(trees_in(lines))):
                raise UnreadableFile(path, "it has no trees")
            return trees
        return grammar_in(lines) if grammars and RULE.match(start) else None


def trees_in(lines: list[str]) -> Iterator[Tree]:
    open_nodes: list[Tree] = []
    began, is_label = 0, False
    for number, line in enumerate(lines, 1):
        if not open_nodes and COMMENT.match(line):
            continue
        for token in TOKEN.findall(line):
            if token == "(":
                began = began if open_nodes else number
                open_nodes.append(Tree("", []))
            elif not open_nodes:
                raise MalformedLine(number, f"has {token!r} outside any tree")
            elif token == ")":
                node = open_nodes.pop()
                if open_nodes and len(node) and not node.label():
                    raise MalformedLine(began, "begins a tree that lacks a label or a closing bracket")
                if not len(node):
                    raise MalformedLine(number, "has brackets without a word")
                if open_nodes:
                    open_nodes[-1].append(node)
                else:
                    yield node
            elif is_label:
                open_nodes[-1].set_label(token)
            else:
                open_nodes[-1].append(token.replace("-LRB-", "(").replace("-RRB-", ")"))
            is_label = token == "("
            if len(open_nodes) > DEEPEST:
                raise MalformedLine(
                    began, f"begins a tree over {DEEPEST} deep, or one with no closing bracket"
                )
    if open_nodes:
        raise MalformedLine(began, "begins a tree that lacks a closing bracket")


def grammar_in(lines: list[str]) -> CFG:
    """In NLTK's notation. Read a line at a time, so that a fault has its number."""
    start, numbered, held = None, list[tuple[int, Any]](), ""
    is_weighted = any(WEIGHT.search(line.rstrip()) for line in lines if not COMMENT.match(line))
    for number, line in enumerate(lines, 1):
        line, held = held + line.strip().replace("→", "->", 1), ""
        if line.endswith("\\"):
            held = line[:-1] + " "
        elif found := re.fullmatch(r"%\s*start\s+(\S+)", line):
            start = Nonterminal(found[1])
        elif not COMMENT.match(line):
            numbered += [(number, rule) for rule in rules_in(line, number, is_weighted)]
    totals: dict[Nonterminal, float] = defaultdict(float)
    for _, rule in numbered:
        totals[rule.lhs()] += rule.prob() if is_weighted else 0
    for number, rule in numbered:
        if lost := [part for part in rule.rhs() if not isinstance(part, str) and part not in totals]:
            raise MalformedLine(
                number, f"uses {lost[0]}, which has no rule; if it is a word, put it in quotes"
            )
        if is_weighted and abs((total := totals[rule.lhs()]) - 1) > SLACK:
            raise MalformedLine(
                number, f"begins rules for {rule.lhs()} whose probabilities add up to {total:g}"
            )
    if not numbered or (start and start not in totals):
        raise UsageError("it has no rule for its start")
    return CFG(start or numbered[0][1].lhs(), [rule for _, rule in numbered], calculate_leftcorners=False)


def rules_in(line: str, number: int, is_weighted: bool) -> list[Any]:
    try:
        rules = read_grammar([line.replace("->", " ->", 1)], standard_nonterm_parser, is_weighted)[1]
    except ValueError as error:
        cause = str(error).splitlines()[-1]
        raise MalformedLine(number, f"is not a rule such as NP -> Det N | 'it' ({cause})") from None
    if not all(rule.rhs() for rule in rules):
        raise MalformedLine(number, "has a rule with nothing on its right, which CKY cannot use")
    if is_weighted and not all(rule.prob() for rule in rules):
        raise MalformedLine(number, "has a rule with no [probability], though others have one")
    return rules


def escaped(word: str) -> str:
    """As the Penn Treebank writes brackets, and with no white space, so that a tree can be read back."""
    return "_".join(re.sub("[()]", lambda found: BRACKETS[found[0]], word).split())
