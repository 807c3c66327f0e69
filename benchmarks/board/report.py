"""The board's table and chart."""

import re
from pathlib import Path

from board.features import FEATURES

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
WAYS = {"Library": "#0072b2", "Command": "#d55e00", "HTTP": "#009e73"}


def duration(seconds):
    value, unit = (seconds, "s") if seconds >= 0.995 else (1000 * seconds, "ms")
    return f"{float(f'{value:.2g}'):g} {unit}"


def cell(times):
    ours, theirs = times
    return f"{duration(ours)}, **{theirs / ours:.{int(theirs / ours < 9.95)}f}x**"


def table(results):
    yield from (["Feature", "Peer", "Input", *WAYS], ["---"] * (3 + len(WAYS)))
    for feature in FEATURES:
        for place, (size, found) in enumerate(results[feature.name].items()):
            names = ["", ""] if place else [feature.title, feature.peer]
            yield [*names, size, *(cell(found[way]) if way in found else "" for way in WAYS)]


def draw(results):
    from matplotlib.figure import Figure

    figure = Figure((8, 0.27 * len(FEATURES) + 1), layout="constrained")
    axes = figure.subplots()
    for offset, (way, colour) in enumerate(WAYS.items(), -1):
        for place, size in enumerate(("small", "large")):
            found = ((row, [*results[own.name].values()][place].get(way)) for row, own in enumerate(FEATURES))
            points = [(times[1] / times[0], row + offset / 5) for row, times in found if times]
            look = {"edgecolors": colour, "facecolors": colour if place else "white", "zorder": 3}
            axes.scatter(*zip(*points, strict=True), 22, label=f"{way}, {size} input", **look)
    axes.set_xscale("log")
    ticks = [0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000]
    axes.set_xticks(ticks, [f"{own}x" for own in ticks])
    axes.set_yticks(range(len(FEATURES)), [own.title.replace("`", "") for own in FEATURES])
    axes.set(xlabel="Times as fast as the peer", ylim=(len(FEATURES) - 0.5, -0.5))
    axes.minorticks_off()
    axes.grid(color="0.9")
    axes.axvline(1, color="0.3")
    figure.legend(loc="outside upper center", ncols=len(WAYS), frameon=False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)


def write(results):
    rows = "".join(f"| {' | '.join(own)} |\n" for own in table(results))
    PAGE.write_text(re.sub(r"(?m)^\| Feature \| Peer \|.*\n(\|.*\n)*", lambda _: rows, PAGE.read_text()))
    draw(results)
