"""One ranked list from vector and keyword searches, with each file or row at its best place."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lance
import numpy as np
from lance.query import MatchQuery

from polyvec.core.parallel import batches
from polyvec.store import calibration
from polyvec.store.hit import Hit
from polyvec.store.probes import Probe
from polyvec.store.table import SHOWN, Snapshot, matrix, real_path
from polyvec.store.upkeep import KEYWORD_RULES, PARTITION_ROWS

CANDIDATES = 60  # from each search, at least
KEYWORD_DEPTH = 5  # times as many keyword scores, for the candidates that only the vector search found
PROBED_ROWS = 40_000  # an approximate search looks at this many vectors, or a tenth of them if that is more


class Ranking:
    def __init__(
        self, snapshot: Snapshot, probes: Sequence[Probe], words: str | None, where: str | None
    ) -> None:
        self._dataset, self._sizes = snapshot.dataset, snapshot.sizes
        self._probes, self._words, self._where = probes, words, where

    def hits(self, query: str, k: int) -> list[Hit]:
        depth = max(CANDIDATES, 2 * k)
        while True:
            scores, floor = self._candidates(depth)
            best: dict[tuple[str, int | None], Hit] = {}
            for log_odds, row in self._in_order(scores, floor, 2 * k):
                place = row["path"], row.pop("row")
                if place not in best:
                    row |= {
                        "path": Path(real_path(row["path"])),
                        "fields": json.loads(row["fields"] or "null"),
                    }
                    best[place] = Hit(
                        query, len(best) + 1, round(calibration.probability(log_odds), 6), **row
                    )
                if len(best) == k:
                    break
            if len(best) == k or floor == -math.inf:
                return list(best.values())
            depth *= 8  # a long book or film took the places

    def _candidates(self, depth: int) -> tuple[dict[int, float], float]:
        """Log-odds by row id, and the score under which a row that was not fetched could come first."""
        text_probes = {probe.space.column: probe for probe in self._probes if probe.space.modality == "text"}
        evidence = self._keyword_evidence(depth * KEYWORD_DEPTH, list(text_probes))
        scores: dict[int, float] = {}
        floor = -math.inf
        for probe in self._probes:
            nearest = self._nearest(probe, depth)
            for row, cosine in nearest:
                scores[row] = max(scores.get(row, -math.inf), probe.log_odds(cosine, evidence.get(row, 0.0)))
            if len(nearest) == depth:
                floor = max(floor, probe.log_odds(min(cosine for _, cosine in nearest)))
        if evidence:
            scores |= self._score_keyword_matches(dict(list(evidence.items())[:depth]), text_probes)
        return scores, floor

    def _nearest(self, probe: Probe, depth: int) -> list[tuple[int, float]]:
        size = self._sizes[probe.space.column]
        # Partitions are small and many; looking into them all costs little until the store is large.
        partitions = max(PROBED_ROWS, size // 10, 20 * depth) // PARTITION_ROWS
        search: dict[str, Any] = {"column": probe.space.column, "q": probe.vector, "k": depth, "metric": "L2"}
        search |= {"minimum_nprobes": partitions, "refine_factor": 2} | (
            {} if self._where else {"maximum_nprobes": partitions}
        )
        found = self._dataset.to_table(
            ["_distance"], self._where, nearest=search, prefilter=True, with_row_id=True
        )
        return list(
            zip(found["_rowid"].to_pylist(), (1 - found["_distance"].to_numpy() / 2).tolist(), strict=True)
        )

    def _keyword_evidence(self, depth: int, columns: list[str]) -> dict[int, float]:
        """By row id, best first."""
        terms = len(lance.tokenize(self._words, **KEYWORD_RULES)) if self._words and columns else 0
        if not terms:
            return {}
        match = MatchQuery(self._words, "keywords")
        found = self._dataset.to_table(
            ["_score"], self._where, depth, full_text_query=match, prefilter=True, with_row_id=True
        )
        passages = max(2, sum(self._sizes[column] for column in columns))
        ideal = terms * math.log(1 + (passages - 0.5) / 1.5)
        evidence = calibration.keyword_evidence(found["_score"].to_numpy() / ideal)
        return dict(zip(found["_rowid"].to_pylist(), evidence.tolist(), strict=True))

    def _score_keyword_matches(
        self, evidence: dict[int, float], probes: dict[str, Probe]
    ) -> dict[int, float]:
        found = self._take(list(evidence), ["keywords", *probes])
        phrase = exact_phrase(self._words or "")
        scores = {}
        for column, probe in probes.items():
            own = found.filter(found[column].is_valid())
            cosines = (matrix(own[column]).astype(np.float32) * probe.vector).sum(1).tolist()
            for row, keywords, cosine in zip(
                own["_rowid"].to_pylist(), own["keywords"].to_pylist(), cosines, strict=True
            ):
                bonus = calibration.PHRASE_BONUS if phrase and phrase.search(keywords) else 0.0
                scores[row] = probe.log_odds(cosine, evidence[row] + bonus)
        return scores

    def _in_order(
        self, scores: dict[int, float], floor: float, at_once: int
    ) -> Iterator[tuple[float, dict[str, Any]]]:
        ranked = sorted((row for row in scores if scores[row] >= floor), key=lambda row: (-scores[row], row))
        for batch in batches(ranked, lambda _: 1, max(at_once, len(ranked) // 8)):
            rows = {row.pop("_rowid"): row for row in self._take(batch, SHOWN).to_pylist()}
            yield from ((scores[row], rows[row]) for row in batch)

    def _take(self, rows: list[int], columns: list[str]) -> Any:
        return self._dataset.to_table(columns, f"_rowid IN ({', '.join(map(str, rows))})", with_row_id=True)


def exact_phrase(query: str) -> re.Pattern[str] | None:
    """Match the query's words in a row, whatever stands between them. One plain word is no phrase."""
    words = re.findall(r"[^\W_]+", query)
    if not words or (len(words) == 1 and words[0].isalpha()):
        return None
    return re.compile(r"(?<![^\W_])" + r"[\W_]+".join(words) + r"(?![^\W_])", re.IGNORECASE)
