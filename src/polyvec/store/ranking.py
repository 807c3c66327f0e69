"""One ranked list from vector and keyword searches, with each file or row at its best place."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import lance
import numpy as np
from lance.query import MatchQuery, PhraseQuery

from polyvec.core.parallel import batches
from polyvec.store import calibration
from polyvec.store.hit import Hit
from polyvec.store.probes import Probe
from polyvec.store.table import SHOWN, Row, Snapshot, matrix, real_path
from polyvec.store.upkeep import KEYWORD_RULES, PARTITION_ROWS

CANDIDATES = 60  # from each search, at least
KEYWORD_DEPTH = 5  # times as many keyword scores, for the candidates that only the vector search found
PROBED_ROWS = 40_000  # an approximate search looks at this many vectors, or a tenth of them if that is more
SPACED_LETTER = r"[^\W_\u3040-\u9fff]"  # of a script that puts spaces between words


class Ranking:
    def __init__(self, snapshot: Snapshot, probes: Sequence[Probe], words: str, where: str | None) -> None:
        self._dataset, self._sizes = snapshot.dataset, snapshot.sizes
        self._probes, self._words, self._where = probes, words, where
        self._text_probes = {probe.space.column: probe for probe in probes if probe.space.modality == "text"}
        self._phrase = exact_phrase(words)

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
                    score = round(calibration.probability(log_odds), 6)
                    best[place] = Hit(query, len(best) + 1, score, **row)
                if len(best) == k:
                    break
            if len(best) == k or floor == -math.inf:
                return list(best.values())
            depth *= 8  # a long book or film took the places

    def _candidates(self, depth: int) -> tuple[dict[int, float], float]:
        """Log-odds by row id, and the score under which a row that was not fetched could come first."""
        evidence = self._keyword_evidence(MatchQuery, depth * KEYWORD_DEPTH)
        scores: dict[int, float] = {}
        floor = -math.inf
        for probe in self._probes:
            nearest = self._nearest(probe, depth)
            for row, cosine in nearest.items():
                scores[row] = max(scores.get(row, -math.inf), probe.log_odds(cosine, evidence.get(row, 0.0)))
            if len(nearest) == depth:
                floor = max(floor, probe.log_odds(min(nearest.values())))
        matches = dict(islice(evidence.items(), depth))
        if self._phrase and evidence:  # BM25 alone puts a long passage with the code behind short near misses
            matches = self._keyword_evidence(PhraseQuery, depth) | matches
        return scores | self._score_matches(matches), floor

    def _nearest(self, probe: Probe, depth: int) -> dict[int, float]:
        """Cosines by row id."""
        partitions = max(PROBED_ROWS, self._sizes[probe.space.column] // 10, 20 * depth) // PARTITION_ROWS
        search = {
            "column": probe.space.column,
            "q": probe.vector,
            "k": depth,
            "refine_factor": 2,
            "metric": "dot",
        }
        # Under a filter, Lance goes on to further partitions until it has enough rows.
        search["minimum_nprobes" if self._where else "nprobes"] = partitions
        rows, distances = self._search("_distance", nearest=search)
        return dict(zip(rows, (1 - distances).tolist(), strict=True))

    def _keyword_evidence(self, kind_of_query: Any, depth: int) -> dict[int, float]:
        """By row id, best first."""
        terms = len(lance.tokenize(self._words, **KEYWORD_RULES))
        if not terms or not self._text_probes:
            return {}
        rows, bm25 = self._search(
            "_score", full_text_query=kind_of_query(self._words, "keywords"), limit=depth
        )
        passages = max(2, sum(self._sizes[column] for column in self._text_probes))
        rarest_word = math.log(1 + (passages - 0.5) / 1.5)
        return dict(zip(rows, calibration.keyword_evidence(bm25 / terms / rarest_word).tolist(), strict=True))

    def _score_matches(self, evidence: dict[int, float]) -> dict[int, float]:
        if not evidence:
            return {}
        found = self._take(list(evidence), ["keywords", *self._text_probes])
        scores = {}
        for column, probe in self._text_probes.items():
            own = found.filter(found[column].is_valid())
            cosines = (matrix(own[column]).astype(np.float32) * probe.vector).sum(1).tolist()
            for row, cosine in zip(own.select(["_rowid", "keywords"]).to_pylist(), cosines, strict=True):
                bonus = (
                    calibration.PHRASE_BONUS if self._phrase and self._phrase.search(row["keywords"]) else 0
                )
                scores[row["_rowid"]] = probe.log_odds(cosine, evidence[row["_rowid"]] + bonus)
        return scores

    def _in_order(self, scores: dict[int, float], floor: float, at_once: int) -> Iterator[tuple[float, Row]]:
        ranked = sorted((row for row in scores if scores[row] >= floor), key=lambda row: (-scores[row], row))
        for batch in batches(ranked, lambda _: 1, max(at_once, len(ranked) // 8)):
            rows = {row.pop("_rowid"): row for row in self._take(batch, SHOWN).to_pylist()}
            yield from ((scores[row], rows[row]) for row in batch)

    def _search(self, measure: str, **search: Any) -> tuple[list[int], np.ndarray]:
        found = self._dataset.to_table([measure], self._where, prefilter=True, with_row_id=True, **search)
        return found["_rowid"].to_pylist(), found[measure].to_numpy()

    def _take(self, rows: list[int], columns: list[str]) -> Any:
        return self._dataset.to_table(columns, f"_rowid IN ({', '.join(map(str, rows))})", with_row_id=True)


def exact_phrase(query: str) -> re.Pattern[str] | None:
    """Match the query's words in a row, whatever stands between them. One plain word is no phrase."""
    words = re.findall(r"[^\W_]+", query)
    if not words or (len(words) == 1 and words[0].isalpha()):
        return None
    return re.compile(
        rf"(?<!{SPACED_LETTER})" + r"[\W_]+".join(words) + rf"(?!{SPACED_LETTER})", re.IGNORECASE
    )
