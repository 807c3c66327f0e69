"""Pictures of how a training went, and of where a network looked."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from polyvec.core.errors import UsageError
from polyvec.core.saving import replacing

MOST_CLASSES = 40
LONGEST_NAME = 24


def check_picture_form(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"This picture goes in a .png, .svg or .pdf file, not in {path.name}.")


def save_figure(figure: Figure, path: Path) -> None:
    # A letter that the font lacks shows as a box, which says as much as the warning.
    with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
        figure.savefig(scratch, dpi=110, bbox_inches="tight")


def draw_curves(curves: Sequence[Mapping[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.4))
    losses, scores = figure.subplots(1, 2)
    for axes, name, label in (
        (losses, "loss", "training"),
        (losses, "validation_loss", "held out"),
        (scores, "score", "held out"),
    ):
        points = [(point["epoch"], point[name]) for point in curves if name in point]
        if points:
            axes.plot(*zip(*points, strict=True), ".-", label=label, color="C0" if name == "loss" else "C1")
        axes.set(xlabel="Epoch", title="Score" if name == "score" else "Loss")
    losses.legend()
    save_figure(figure, path)


def draw_confusion(counts: np.ndarray, names: Sequence[object], path: Path) -> None:
    """Of many classes, those with the most mistakes."""
    shown = np.sort(np.argsort(counts.diagonal() - counts.sum(1), kind="stable")[:MOST_CLASSES])
    shares = (counts / np.maximum(counts.sum(1, keepdims=True), 1))[np.ix_(shown, shown)]
    figure = Figure(figsize=(2 + 0.45 * len(shown),) * 2)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*shares.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(
            column,
            row,
            str(counts[shown[row], shown[column]]),
            ha="center",
            va="center",
            color=colour,
            size=8,
        )
    labels = [str(names[place])[:LONGEST_NAME] for place in shown]
    axes.set_xticks(range(len(shown)), labels, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(shown)), labels, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="Labelled")
    save_figure(figure, path)


def draw_attention(weights: np.ndarray, source: Sequence[str], target: Sequence[str], path: Path) -> None:
    """A row for each token written, and a column for each token read."""
    check_picture_form(path)
    figure = Figure(figsize=(1.5 + 0.28 * len(source), 1.5 + 0.28 * len(target)))
    axes = figure.subplots()
    axes.imshow(weights, cmap="Blues", vmin=0)
    axes.xaxis.tick_top()
    axes.set_xticks(
        range(len(source)), source, rotation=60, ha="left", rotation_mode="anchor", parse_math=False
    )
    axes.set_yticks(range(len(target)), target, parse_math=False)
    save_figure(figure, path)
