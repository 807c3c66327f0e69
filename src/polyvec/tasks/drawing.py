"""Dependency and phrase-structure trees as SVG. Words are escaped, so they stay text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from html import escape
from itertools import accumulate
from typing import Any, NamedTuple

from polyvec.core.progress import notice

LETTER, SMALL, GAP, LEVEL, MARGIN = 9.0, 7.0, 18, 30, 16  # pixels
MOST_DRAWN = 100
NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
STYLE = (
    "text{font:15px sans-serif;text-anchor:middle;fill:#1c1c1c}"
    ".tag{font-size:11px;fill:#666}.name{font-size:12px;fill:#17589b}"
    "path{fill:none;stroke:#777;stroke-width:1.2}.tip{fill:#777;stroke:none}"
)


class Drawing(NamedTuple):
    shapes: list[str]
    width: float
    height: float


def width_of(text: str, letter: float = LETTER) -> float:
    return letter * sum(
        1.8 if unicodedata.east_asian_width(own) in "WF" else 1.25 if own.isupper() else 1 for own in text
    )


def label(text: str, x: float, y: float, kind: str = "word") -> str:
    return f'<text class="{kind}" x="{x:.0f}" y="{y:.0f}">{escape(NOT_XML.sub(" ", text))}</text>'


def centres(widths: Sequence[float]) -> list[float]:
    return [MARGIN + end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]


def dependencies(
    words: Sequence[str], tags: Sequence[str], heads: Sequence[int], names: Sequence[str]
) -> Drawing:
    """An arc runs above every shorter one that it shares a stretch with."""
    widths = [
        GAP + max(width_of(word), width_of(tag, SMALL), width_of(name, SMALL) + 8)
        for word, tag, name in zip(words, tags, names, strict=True)
    ]
    xs, heights, levels = centres(widths), [0] * len(words), {}
    for word in sorted(range(len(words)), key=lambda word: abs(heads[word] - 1 - word)):
        if heads[word]:
            low, high = sorted((word, heads[word] - 1))
            levels[word] = 1 + max(heights[low:high])
            heights[low:high] = [levels[word]] * (high - low)
    base, shapes = MARGIN + LEVEL * (max(heights) + 1), []
    for word, (x, head) in enumerate(zip(xs, heads, strict=True)):
        top, start = base - LEVEL * levels.get(word, max(heights) + 0.7), x
        if head:
            way = 1 if word >= head else -1
            start, bend = xs[head - 1] + way * max(4, 14 - 2 * levels[word]), 8 * way
            line = f"M{start:.0f} {base}V{top + 8:.0f}q0 -8 {bend} -8"
            line += f"H{x - bend:.0f}q{bend} 0 {bend} 8V{base - 6}"
        else:
            line = f"M{x:.0f} {top:.0f}V{base - 6}"
        shapes += [f'<path d="{line}"/><path class="tip" d="M{x:.0f} {base}l-4 -8h8z"/>']
        shapes += [label(names[word], (start + x) / 2, top - 4, "name"), label(words[word], x, base + 18)]
        shapes += [label(tags[word], x, base + 34, "tag")]
    return Drawing(shapes, sum(widths) + 2 * MARGIN, base + 34 + MARGIN)


def phrases(tree: Any) -> Drawing:
    """An NLTK tree, with its words on one line and each phrase over the middle of its parts."""
    shapes: list[str] = []
    base, edge = MARGIN + (LEVEL + 10) * (tree.height() - 1) + 12, float(MARGIN)

    def place(node: Any, least: float) -> tuple[float, float]:
        nonlocal edge
        if isinstance(node, str):
            width = GAP + max(width_of(node), least)
            edge += width
            shapes.append(label(node, edge - width / 2, base))
            return edge - width / 2, base
        room = max(least, width_of(node.label(), SMALL)) * (len(node) == 1)
        below = [place(child, room) for child in node]
        x, y = (below[0][0] + below[-1][0]) / 2, min(y for _, y in below) - LEVEL - 10
        shapes.append(label(node.label(), x, y, "name"))
        shapes.extend(
            f'<path d="M{x:.0f} {y + 5:.0f}L{end:.0f} {y + LEVEL - 4:.0f}V{low - 14:.0f}"/>'
            for end, low in below
        )
        return x, y

    place(tree, 0)
    return Drawing(shapes, edge + MARGIN, base + MARGIN)


def as_svg(drawings: Iterable[Drawing]) -> str:
    """One under another."""
    groups, width, height = list[str](), 0.0, 0.0
    for own in drawings:
        if len(groups) == MOST_DRAWN:
            notice(f"Drawing only the first {MOST_DRAWN} sentences.")
            break
        groups.append(f'<g transform="translate(0 {height:.0f})">{"".join(own.shapes)}</g>\n')
        width, height = max(width, own.width), height + own.height
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}">'
        f'<style>{STYLE}</style><rect {size} fill="#fff"/>\n{"".join(groups)}</svg>\n'
    )
