"""Why a search found a hit: the words or the regions that bring it near the query."""

from typing import Any

import numpy as np

from polyvec.core.arrays import unit
from polyvec.core.errors import PolyvecError
from polyvec.read.preview import preview
from polyvec.store.hit import Hit
from polyvec.tasks.explain.explanation import Explanation
from polyvec.tasks.explain.occlusion import SIDE, region_weights, word_weights


def explain_hit(store: Any, hit: Hit) -> Explanation:
    """For a hit of a search by words. The weights are falls in cosine, so they leave keyword matching out."""
    encoder = store.encoder_for("picture" if hit.match == "picture" else "text")
    if hit.match == "sound" or "text" not in encoder.takes:
        raise PolyvecError("Only a hit that was found by words can be explained.")
    [query], found = unit(encoder.encode_queries([hit.query])), Explanation(hit.query, hit.score)

    def cosines(variants: Any) -> Any:
        return unit(encoder.encode(variants)) @ query

    if hit.match != "picture":
        found.words = word_weights(hit.text or "", cosines)
        return found
    found.picture = np.asarray(preview(hit.path, hit.member, hit.page, hit.start_seconds, SIDE))
    falls = region_weights(found.picture, cosines)
    found.maps["Occlusion"] = falls - max(0, falls.min())  # what any patch costs says nothing of its place
    return found
