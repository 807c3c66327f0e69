"""One page about a topic model: a map, each topic's words and documents, and topics by time and by group."""

from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.saving import write_text
from polyvec.read.text import well_formed

MAP = np.array([640, 440])  # pixels
MAP_COVER = 0.22  # the share of the map that the circles fill
MOST_PERIODS, MOST_GROUPS = 48, 24
PERIODS = {"day": ("D", 10), "week": ("W", 10), "month": ("M", 7), "quarter": ("3M", 7), "year": ("Y", 4)}
PERIODS |= {"decade": ("10Y", 4), "century": ("100Y", 4)}
THURSDAY = np.timedelta64(3, "D")  # NumPy's weeks begin then


def write_report(model: Any, path: Path) -> None:
    words, telling = model.topic_words(12), model.topic_words(30, relevance=0.2)
    names = [[str(word) for word, _ in own] for own in model.topic_words(3, relevance=0.5)]
    topics = [
        {
            "number": place + 1,
            "name": ", ".join(names[place]),
            "word": names[place][0],
            "share": model.shares_[place],
            "coherence": model.coherences_[place],
            "words": words[place],
            "telling": [word for word, _ in telling[place] if word not in dict(words[place])][:8],
            "documents": model.best_documents_[place],
            "circle": circle,
        }
        for place, circle in enumerate(circles(model.word_chances_, model.shares_).tolist())
    ]
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        model=model, topics=topics, map=MAP, time=over_time(model), groups=by_group(model)
    )
    write_text(path, well_formed(page))


def circles(chances: Matrix, shares: np.ndarray) -> np.ndarray:
    """(topics, 3): x, y and radius. Classical scaling of Hellinger distances, then circles pushed apart."""
    roots = np.sqrt(chances.T)
    roots -= roots.mean(0)
    sizes, directions = np.linalg.eigh(roots @ roots.T)
    points = np.pad(directions * np.sqrt(np.abs(sizes)), ((0, 0), (1, 0)))[:, :-3:-1]
    radii = np.maximum(np.sqrt(shares * MAP.prod() * MAP_COVER / np.pi), 2)
    margin = radii[:, None] + 4
    points = (points - points.min(0) + 1e-6) / (np.ptp(points, axis=0) + 2e-6)
    points = (0.12 + 0.76 * points) * MAP + np.random.default_rng(0).normal(0, 0.1, points.shape)
    for _ in range(min(100, 10**7 // len(points) ** 2)):
        gaps = points[:, None] - points
        distances = np.linalg.norm(gaps, axis=2) + np.diag(np.full(len(points), np.inf))
        overlaps = np.maximum(radii[:, None] + radii + 3 - distances, 0) / np.maximum(distances, 1e-6)
        points = np.clip(points + 0.4 * (gaps * overlaps[..., None]).sum(1), margin, MAP - margin)
    return np.column_stack([points, radii]).round(1)


def mean_shares(model: Any, bins: np.ndarray, count: int) -> tuple[list[int], list[list[float]]]:
    """Each bin's number of documents, and (topics, bins) their mean shares. Bin -1 is left out."""
    rows = np.flatnonzero((bins >= 0) & (model.document_lengths_ > 0))
    sizes = np.bincount(bins[rows], minlength=count)
    sums = np.array([np.bincount(bins[rows], shares[rows], count) for shares in model.document_topics_.T])
    return sizes.tolist(), (sums / np.maximum(sizes, 1)).tolist()


def over_time(model: Any) -> dict[str, Any] | None:
    """By the shortest period that the dates allow and that gives a readable number of bars."""
    if not any(written := model.document_dates_ or ()):
        return None
    days = np.array(written, "datetime64[D]")
    dated, precision = ~np.isnat(days), min(len(date) for date in written if date)
    for period, (unit, digits) in PERIODS.items():  # noqa: B007
        shift = THURSDAY * (unit == "W")
        steps = (days[dated] + shift).astype(f"datetime64[{unit}]")
        starts = np.arange(steps.min(), steps.max() + 1)
        if digits <= precision and len(starts) <= MOST_PERIODS:
            break
    bins = np.full(len(days), -1)
    bins[dated] = (steps - steps.min()).astype(int)
    sizes, shares = mean_shares(model, bins, len(starts))
    names = [str(start)[:digits] for start in starts.astype("datetime64[D]") - shift]
    return {"period": period, "names": names, "sizes": sizes, "shares": shares, "undated": (~dated).sum()}


def by_group(model: Any) -> dict[str, Any] | None:
    if not (groups := model.document_groups_):
        return None
    largest = sorted(name for name, _ in Counter(groups).most_common(MOST_GROUPS))
    places = {name: place for place, name in enumerate(largest)}
    names = [name or "(none)" for name in largest] + ["(others)"] * (len(set(groups)) > len(largest))
    sizes, shares = mean_shares(
        model, np.array([places.get(name, len(largest)) for name in groups]), len(names)
    )
    return {"names": names, "sizes": sizes, "shares": shares}
