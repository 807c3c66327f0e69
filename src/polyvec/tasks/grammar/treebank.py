"""A grammar from the counts of a treebank's rules (Klein and Manning, 2003), and scores against its trees."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from nltk import Tree

from polyvec.tasks.annotate.scores import f_score
from polyvec.tasks.grammar.chart import WORD, Rule

TOP = "<top>"  # above every tree, since their own roots may differ
FRAGMENTS = "FRAGMENTS"
UNKNOWN = "<unknown"
LEAST_CLASS = 5  # rare words that make a class of unknown ones
FUNCTION = re.compile(r"(?<=[^-=|^])[-=|^].*(?<!-)$")  # NP-SBJ-1, but not -LRB-
PUNCTUATION = {",", ":", ".", "``", "''", "PUNCT"}


def cleaned(node: Any) -> Any:
    """Without function tags, traces and unlabelled outer brackets; None if nothing is left."""
    if isinstance(node, str):
        return node
    parts = [own for child in node if (own := cleaned(child)) is not None]
    if node.label() == "-NONE-" or not parts:
        return None
    if not node.label() and len(parts) == 1 and isinstance(parts[0], Tree):
        return parts[0]
    label = "_".join(str(node.label()).split()) or "ROOT"
    return Tree(label if isinstance(parts[0], str) and len(parts) == 1 else FUNCTION.sub("", label), parts)


def classes_of(word: str) -> list[str]:
    """What an unknown word passes for, from the most telling to the least."""
    shape = (
        "0"
        if any(map(str.isdigit, word))
        else "A"
        if word[0].isupper()
        else "a"
        if word[0].isalpha()
        else "."
    )
    shape += "-" * ("-" in word[1:])
    return [
        *(f"{UNKNOWN} {shape} {word[-size:].lower()}>" for size in (3, 2, 1)),
        f"{UNKNOWN} {shape}>",
        f"{UNKNOWN}>",
    ]


def terminal_for(word: str, known: Container[str]) -> str:
    return (
        word
        if word in known
        else next((own for own in (word.lower(), *classes_of(word)) if own in known), word)
    )


def induce(trees: Sequence[Tree], siblings: int, ancestors: int) -> list[Rule]:
    """A word seen once counts for its class too, which is how unknown words get their tags."""
    times = Counter(word for tree in trees for word in tree.leaves())
    fewest = min(times.values())
    rare = {word for word, count in times.items() if count == fewest}
    sizes = Counter(own for word in rare for own in classes_of(word))
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for tree in trees:
        for left, parts in rules_of(Tree(TOP, [tree]), (), siblings, ancestors):
            counts[left, parts] += 1
            if len(parts) == 1 and parts[0][0] == WORD and parts[0][1:] in rare:
                for own in classes_of(parts[0][1:]):
                    if sizes[own] >= LEAST_CLASS or own == f"{UNKNOWN}>":
                        counts[left, (WORD + own,)] += 1
    totals: Counter[str] = Counter()
    for (left, _), count in counts.items():
        totals[left] += count
    return [(left, parts, count / totals[left]) for (left, parts), count in counts.items()]


def name_of(node: Any, above: tuple[str, ...], ancestors: int) -> str:
    if isinstance(node, str):
        return WORD + node
    return node.label() if is_tag(node) else "^".join((node.label(), *above[:ancestors]))


def rules_of(
    node: Tree, above: tuple[str, ...], siblings: int, ancestors: int
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A long rule becomes a chain of pairs, whose links remember only the parts just before them."""
    left = name = name_of(node, above, ancestors)
    below = (node.label(), *above)
    parts = [name_of(child, below, ancestors) for child in node]
    for place in range(len(parts) - 2):
        recent = (own.strip().partition("^")[0] for own in parts[: place + 1][max(0, place + 1 - siblings) :])
        yield left, (parts[place], left := f"<{name}|{'+'.join(recent)}>")
    yield left, tuple(parts[-2:])
    for child in node:
        if isinstance(child, Tree):
            yield from rules_of(child, below, siblings, ancestors)


def restored(node: Any) -> list[Any]:
    """A tree of the induced grammar with the treebank's own labels and shape."""
    if isinstance(node, str):
        return [node]
    parts = [own for child in node for own in restored(child)]
    is_added = node.label() == TOP or (node.label()[0] == "<" and "|" in node.label())
    return (
        parts if is_added else [Tree(node.label() if is_tag(node) else node.label().partition("^")[0], parts)]
    )


def is_tag(node: Tree) -> bool:
    return len(node) == 1 and isinstance(node[0], str)


def brackets_of(tree: Tree, counted: Sequence[bool]) -> Counter[tuple[str, int, int]]:
    found: Counter[tuple[str, int, int]] = Counter()
    words = iter(counted)

    def visit(node: Any, start: int) -> int:
        if isinstance(node, str):
            return start + next(words)
        end = start
        for child in node:
            end = visit(child, end)
        if end > start and not is_tag(node) and node.label() not in ("ROOT", "TOP", FRAGMENTS):
            found[node.label(), start, end] += 1
        return end

    visit(tree, 0)
    return found


def bracket_scores(right: Sequence[Tree], found: Sequence[Tree]) -> dict[str, Any]:
    """Labelled brackets (Black et al., 1991), without punctuation, the parts of speech and a ROOT."""
    agreed = given = wanted = exact = tags = words = 0
    for one, other in zip(right, found, strict=True):
        counted = [tag not in PUNCTUATION for _, tag in one.pos()]
        ones, others = brackets_of(one, counted), brackets_of(other, counted)
        agreed, given, wanted = (
            agreed + (ones & others).total(),
            given + others.total(),
            wanted + ones.total(),
        )
        exact, words = exact + (ones == others), words + len(counted)
        tags += sum(own[1] == tag[1] for own, tag in zip(one.pos(), other.pos(), strict=True))
    whole = sum(own.label() != FRAGMENTS for own in found)
    shares = {"exact": exact / len(right), "tags": tags / words, "parsed": whole / len(right)}
    return {"sentences": len(right), **f_score(agreed, given, wanted, noun="brackets"), **shares}
