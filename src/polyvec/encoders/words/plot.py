"""A picture of some words."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from polyvec.core.arrays import Matrix, unit
from polyvec.core.charts import check_picture_form, save_figure
from polyvec.core.errors import UsageError


def plot_words(words: list[str], vectors: Matrix, path: Path) -> None:
    """Place the words by the first two principal components of their directions."""
    if len(words) < 3:
        raise UsageError("A plot needs at least three words.")
    check_picture_form(path)
    left, sizes, _ = np.linalg.svd(unit(vectors) - unit(vectors).mean(0), full_matrices=False)
    points = np.pad(left * sizes, ((0, 0), (0, 1)))[:, :2]
    kept = np.square(sizes[:2]).sum() / max(np.square(sizes).sum(), 1e-12)

    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    axes.scatter(points[:, 0], points[:, 1], s=18)
    for word, point in zip(words, points, strict=True):
        axes.annotate(word, point, (4, 4), textcoords="offset points", parse_math=False)
    axes.margins(0.12)
    axes.set(xticks=[], yticks=[], xlabel=f"The two principal components, with {kept:.0%} of the variance")
    axes.set_aspect("equal", "datalim")
    save_figure(figure, path)
