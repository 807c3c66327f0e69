import random
from pathlib import Path
from xml.etree import ElementTree

import nltk
import pytest
from language_samples import sentences
from nltk import Tree

import polyvec
from polyvec import Grammar

RULES = """# The telescope.
S -> NP VP [0.9] | S 'and' S [0.1]
NP -> Det N [0.5] | NP PP [0.25] | 'I' [0.15] | Name [0.1]
VP -> V NP [0.5] | VP PP [0.3] | V NP PP [0.2]
PP -> P NP [1.0]
Name -> 'Ada' [0.5] | 'New' 'York' [0.5]
Det -> 'the' [0.8] | 'a' [0.2]
N -> 'man' [0.4] | 'telescope' [0.4] | 'saw' [0.2]
V -> 'saw' [0.7] | "didn't" 'see' [0.3]
P -> 'with' [0.6] | 'in' [0.4]
"""


def drawn(grammar, symbol, choose):
    if isinstance(symbol, str):
        return [symbol]
    [rule] = choose.choices(rules := grammar.productions(symbol), [own.prob() for own in rules])
    return [word for part in rule.rhs() for word in drawn(grammar, part, choose)]


def toy_trees(count, seed):
    for rows in sentences(count, seed):
        tags = [f"({row[2]} {row[0]})" for row in rows]
        noun, verb = ([row[2] for row in rows].index(name) + 1 for name in ("NOUN", "VERB"))
        subject, group, rest = (" ".join(own) for own in (tags[:noun], tags[noun:verb], tags[verb:-1]))
        yield f"(S (NP {subject}) (VP {group} (NP {rest})) {tags[-1]})"


def test_the_best_tree_is_nltks_even_among_ties():
    theirs, choose = nltk.PCFG.fromstring(RULES), random.Random(0)
    ours, texts = Grammar().fit(theirs), [drawn(theirs, theirs.start(), choose) for _ in range(120)]
    for words in [own for own in texts if len(own) < 22] + [["the", "the"]]:
        best = next(nltk.ViterbiParser(theirs).parse(words), None)
        assert ours.parse(words) == (best and Tree.convert(best))
        assert ours.predict([words])[0].sentences[0].log_probability == (
            best and pytest.approx(best.logprob())
        )


def test_a_written_grammar_parses_raw_text(command):
    Path("g.cfg").write_bytes(RULES.replace("->", "→").replace("\n", "\r\n").encode("utf-16"))
    Path("a.txt").write_text("The man didn't see New York. I saw a <dog>.\n")
    command("train", "grammar", "g.cfg", "-o", "m")
    [found] = command("predict", "m", "a.txt", "--json")
    whole, broken = found["sentences"]
    assert whole["tree"] == "(S (NP (Det The) (N man)) (VP (V didn't see) (NP (Name New York))))"
    assert (whole["spans"][2], whole["problem"]) == ([8, 14], None)
    assert (broken["tree"][:10], broken["problem"]) == ("(FRAGMENTS", "the grammar lacks the word '<'")
    assert "only FRAGMENTS" in command("predict", "m", "a.txt", "-o", "a.svg")
    assert "didn't" in ElementTree.parse("a.svg").getroot().itertext()


def test_long_sentences_neither_underflow_nor_lose_words():
    rules = "S -> W S [0.5] | W [0.5]\nW -> 'a' [0.000001] | 'b' [0.999999]"
    [short, long] = Grammar().fit(nltk.PCFG.fromstring(rules)).predict([["a"] * 100, ["a"] * 1001])
    assert short.sentences[0].log_probability == pytest.approx(-2093.157)
    assert len(long.trees[0].leaves()) == 1001
    assert "over 100 words" in long.sentences[0].problem


def test_a_grammar_is_learned_from_a_penn_style_file(command):
    trees = list(toy_trees(100, 0))
    penn = (
        f"( {own.replace('(S (NP', '(S (NP (-NONE- *)) (NP-SBJ-1').replace(' (VP', chr(10) + '  (VP')} )\n"
        for own in trees
    )
    Path("train.mrg").write_text("".join(penn))
    Path("test.mrg").write_text("\n".join(tests := list(toy_trees(20, 1))) + "\n")
    assert "learned from 100" in command("train", "grammar", "train.mrg", "-o", "m", "--ancestors", 1)
    command("predict", "m", "test.mrg", "-o", "out.mrg")
    assert Path("out.mrg").read_text().splitlines() == tests
    assert command("evaluate", "m", "test.mrg", "--json")[0]["f1"] == 1
    model, words = polyvec.load("m"), ["The", "zebra", "saw", "the", "cat", "."]
    model.fit([*map(Tree.fromstring, trees), Tree.fromstring(trees[0].replace("(NOUN ", "(NOUN rare"))])
    assert model.parse(words).pos()[1] == ("zebra", "NOUN")
    [theirs] = nltk.ViterbiParser(model.to_nltk()).parse(model.terminals(words))
    assert model.predict([words])[0].sentences[0].log_probability == pytest.approx(theirs.logprob())


def test_brackets_are_scored_as_worked_by_hand():
    model = Grammar().fit(nltk.CFG.fromstring("S -> X C\nX -> A B\nA -> 'a'\nB -> 'b'\nC -> 'c'"))
    scores = model.evaluate([Tree.fromstring("(S (Y (A a)) (Z (B b) (C c)))")])
    assert (scores["precision"], scores["recall"], scores["tags"], scores["exact"]) == (1 / 2, 1 / 3, 1, 0)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("(S (N a))\n(S (N a)\n(S (N a))\n", "line 2 begins a tree that lacks a closing bracket"),
        ("(S (N a))\n(S (N a)))\n", "line 2 has ')' outside any tree"),
        ("(S (N a))\n\n(S (N))\n", "line 3 has brackets without a word"),
        ("S -> N\nN = 'a'\n", "line 2 is not a rule"),
        ("S -> N\nN -> dog\n", "line 2 uses dog, which has no rule"),
        ("S -> N\n\nN -> 'a' |\n", "line 3 has a rule with nothing on its right"),
        ("S -> N [1.0]\nN -> 'a'\n", "line 2 has a rule with no [probability]"),
        ("S -> 'a' [0.5] | 'b' [0.1]\n", "line 1 begins rules for S whose probabilities add up to 0.6"),
        ("Only prose.\n", "neither trees"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(command, content, fault):
    Path("bad.txt").write_text(content)
    assert fault in command("train", "grammar", "bad.txt", "-o", "m", status=1)
