"""The map of a store. Texts, pictures and sounds share no space, so each has an island."""

from dataclasses import dataclass, field

import numpy as np

from polyvec.tasks.cluster import k_means, named_groups
from polyvec.tasks.explore.atlas import Atlas
from polyvec.tasks.explore.layout import lay_out

MOST_REGIONS, SEA = 24, 0.1  # on an island; and the gap between two


@dataclass
class Region:
    name: str
    modality: str
    size: int
    x: float
    y: float


@dataclass
class Chart:
    """The points come region by region, the most typical first."""

    keys: list[str] = field(default_factory=list)
    x: list[float] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)


def chart_of(atlas: Atlas) -> Chart:
    chart, left = Chart(), 0.0
    for keys, wholes in atlas.by_modality():
        width = (len(keys) / len(atlas.places)) ** 0.35
        points = (lay_out(wholes.vectors).astype(float) * width + [left, (1 - width) / 2]).round(5)
        left += width + SEA
        count = int(np.clip(len(keys) ** 0.5 / 2, 1, MOST_REGIONS))
        for name, members in named_groups(atlas.store, wholes, k_means(points, count, 1)):
            x, y = np.median(points[members], 0).tolist()
            chart.regions.append(Region(name, wholes.modality, len(members), x, y))
            chart.keys += [keys[at] for at in members]
            chart.x += points[members, 0].tolist()
            chart.y += points[members, 1].tolist()
    return chart
