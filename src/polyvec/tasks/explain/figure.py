"""An explanation as one picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from polyvec.core.charts import save_figure
from polyvec.tasks.explain.explanation import FOR, TITLES, Explanation, tinted

COLUMNS = 110  # characters in a line
MOST_LINES = 60
ACROSS = 3  # pictures


def draw(found: Explanation, path: Path) -> None:
    texts = {
        TITLES[name]: lines_of(tinted(own))
        for name in ("words", "attention")
        if (own := getattr(found, name))
    }
    if found.neighbours:
        rows = (f"{row['cosine']:.2f}  {row['label']}: {row['input']}"[:COLUMNS] for row in found.neighbours)
        texts[TITLES["neighbours"]] = [[(0, row, (1, 1, 1, 0))] for row in rows]
    charts = {
        "Labels": found.chances,
        TITLES["modalities"]: found.modalities,
        TITLES["seconds"]: dict(found.seconds),
    }
    panels: list[tuple[str, Any]] = [
        *found.pictures().items(),
        *((name, own) for name, own in charts.items() if own),
    ]
    heights = [0.5 + 0.25 * len(lines) for lines in texts.values()] + [3.2] * -(-len(panels) // ACROSS)
    figure = Figure(figsize=(10.5, sum(heights) + 0.5), layout="constrained")
    figure.suptitle(f"{found.label}  ({found.score:.2f})", parse_math=False, weight="bold")
    grid = figure.add_gridspec(len(heights), ACROSS, height_ratios=heights)
    for row, (title, lines) in enumerate(texts.items()):
        write(figure.add_subplot(grid[row, :], title=title), lines)
    for place, (title, content) in enumerate(panels):
        axes = figure.add_subplot(grid[len(texts) + place // ACROSS, place % ACROSS], title=title)
        if not isinstance(content, dict):
            axes.imshow(content)
            axes.set_axis_off()
        elif title == TITLES["seconds"]:
            axes.bar(list(content), list(content.values()), 1, align="edge", color=np.divide(FOR, 255))
        else:
            axes.barh(range(len(content)), list(content.values()), color=np.divide(FOR, 255))
            axes.set_yticks(range(len(content)), [name[:24] for name in content], parse_math=False)
            axes.set(xlim=(0, 1), ylim=(max(4, len(content)) - 0.5, -0.5))
    save_figure(figure, path)


def lines_of(pieces: list[Any]) -> list[list[tuple[int, str, Any]]]:
    lines: list[list[tuple[int, str, Any]]] = [[]]
    column = 0
    for piece, _, colour, strength in pieces:
        for word in piece.split():
            if column and column + len(word) > COLUMNS:
                lines, column = [*lines, []], 0
            lines[-1].append((column, word[:COLUMNS], (*np.divide(colour, 255), strength)))
            column += len(word) + 1
    more = [[(0, "... (the .html page has it all)", (1, 1, 1, 0))]] * (len(lines) > MOST_LINES)
    return lines[:MOST_LINES] + more


def write(axes: Any, lines: list[list[tuple[int, str, Any]]]) -> None:
    axes.set(xlim=(0, COLUMNS), ylim=(len(lines) - 0.5, -0.5))
    axes.set_axis_off()
    for number, line in enumerate(lines):
        for column, word, colour in line:
            box = {"facecolor": colour, "edgecolor": "none", "pad": 1}
            axes.text(
                column,
                number,
                word,
                family="monospace",
                size=10,
                va="center",
                bbox=box,
                parse_math=False,
                in_layout=False,
            )
