"""Why a search found a hit: the words or the regions that bring it near the query."""

from typing import Any

from polyvec.core.arrays import unit
from polyvec.core.errors import PolyvecError
from polyvec.read.contents import Contents
from polyvec.store.hit import Hit
from polyvec.tasks.explain.explanation import Explanation
from polyvec.tasks.explain.occlusion import SIDE, region_weights, small, word_weights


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
    items = Contents(hit.path, view=lambda: {"side": SIDE})
    wanted = "picture", hit.member, hit.page, hit.start_seconds
    item = next(
        (own for own in items if (own.modality, own.member, own.page, own.start_seconds) == wanted), None
    )
    if item is None:
        raise PolyvecError(f"{hit.path} has changed since it was indexed. Run `polyvec index`.")
    found.picture = small(item.content)
    found.maps["Occlusion"] = region_weights(found.picture, cosines)
    return found
