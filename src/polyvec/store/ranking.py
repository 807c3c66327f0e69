"""One ranked list from vector and keyword searches, with each file or row at its best place."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import lance
import numpy as np
from lance.query import MatchQuery, PhraseQuery

from polyvec.core.parallel import batches
from polyvec.read.mail import thread_of
from polyvec.store import calibration
from polyvec.store.exact import LETTER, UNSPACED, matches_of, pattern_for, phrases_in
from polyvec.store.hit import Hit
from polyvec.store.probes import Probe
from polyvec.store.table import ROWS_AT_ONCE, Row, Snapshot, all_of, literal, matrix
from polyvec.store.upkeep import KEYWORD_RULES, METRIC, partitions_for

CANDIDATES = 60  # from each search, at least
KEYWORD_DEPTH = 5  # times as many keyword scores, for the candidates that only the vector search found
PROBED_ROWS = 450_000  # an approximate search looks at this many vectors, or a quarter if that is more
QUOTED_PENALTY = 1.5  # in log-odds
NAMED = 8.0  # the log-odds of a file that is asked for by its name
FILE_NAME = re.compile(r"(?=.*[\d_.])[\w.-]{1,255}|[\w .-]{1,250}\.[a-zA-Z]\w{1,4}")
UNSPACED_WORD = re.compile(f"[{UNSPACED}]{{1,12}}")


class Ranking:
    def __init__(self, snapshot: Snapshot, probes: Sequence[Probe], words: str, where: str | None) -> None:
        self._snapshot, self._dataset, self._sizes = snapshot, snapshot.dataset, snapshot.sizes
        self._probes, self._words, self._where = probes, words, where
        self._text_probes = {probe.space.column: probe for probe in probes if probe.space.modality == "text"}
        self._phrase = phrase_test(words)

    def hits(self, query: str, k: int) -> list[Hit]:
        depth, phrases = max(CANDIDATES, 2 * k), phrases_in(query) if self._words else []
        named = {} if phrases else self._named(k)
        while True:
            scores, floor = (self._with_phrases(phrases), -math.inf) if phrases else self._candidates(depth)
            scores |= {row: max(own, scores.get(row, own)) for row, own in named.items()}
            best: dict[str, Hit] = {}
            shown: set[str] = set()
            for log_odds, row in self._in_order(scores, floor, 2 * k):
                if row["key"] in best:
                    continue
                hit = Hit.of(query, len(best) + 1, round(calibration.probability(log_odds), 6), row)
                marks = marks_of(hit)
                if not (hit.quoted and marks & shown):
                    best[hit.key] = hit
                    shown |= marks
                if len(best) == k:
                    break
            if len(best) == k or floor == -math.inf:
                return list(best.values())
            depth *= 8  # a long book or film took the places

    def _named(self, most: int) -> dict[int, float]:
        """The first rows of the files and members whose name is the query, with or without its ending."""
        name = self._words.strip()
        if not FILE_NAME.fullmatch(name) or name.casefold() not in self._snapshot.names:
            return {}
        ending = literal(rf"(?i)(^|[/\\]| > ){name.replace('.', '[.]')}([.]\w{{1,5}})?$")
        condition = all_of(f"regexp_like(coalesce(member, path), {ending})", "match IS NOT NULL", self._where)
        rows = self._dataset.to_table(["path", "member"], condition, with_row_id=True)
        firsts = rows.group_by(["path", "member"], use_threads=False).aggregate([("_rowid", "min")])
        return dict.fromkeys(firsts["_rowid_min"][:most].to_pylist(), NAMED)

    def _with_phrases(self, phrases: list[str]) -> dict[int, float]:
        """Log-odds of the passages with a phrase, in the files, members and table rows that have them all."""
        found = [list(matches_of(self._snapshot, pattern_for(own), self._where)) for own in phrases]
        owners = set.intersection(*({one.owner for one in own} for own in found))
        evidence = self._keyword_evidence(MatchQuery, CANDIDATES * KEYWORD_DEPTH)
        rows = list({one.row: None for own in found for one in own if one.owner in owners})
        scores: dict[int, float] = {}
        for batch in batches(rows, lambda _: 1, ROWS_AT_ONCE):
            scores |= self._score_matches({row: evidence.get(row, 0.0) for row in batch}, has_phrase=True)
        return scores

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
        if self._phrase and len(evidence) > depth:  # BM25 puts a long passage with a code behind near misses
            matches = self._keyword_evidence(PhraseQuery, depth) | matches
        scores |= self._score_matches(matches)
        if UNSPACED_WORD.fullmatch(self._words.strip()):  # the index misses a word inside a longer one
            inside = islice(
                matches_of(self._snapshot, pattern_for(self._words), self._where), depth * KEYWORD_DEPTH
            )
            scores |= self._score_matches(
                {own.row: evidence.get(own.row, 0.0) for own in inside}, has_phrase=True
            )
        return scores, floor

    def _nearest(self, probe: Probe, depth: int) -> dict[int, float]:
        """Cosines by row id."""
        size = self._sizes[probe.space.column]
        partitions = math.ceil(partitions_for(size) * max(PROBED_ROWS, size / 4, 20 * depth) / size)
        search = {
            "column": probe.space.column,
            "q": probe.vector,
            "k": depth,
            "refine_factor": 2,
            "metric": METRIC,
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

    def _score_matches(self, evidence: dict[int, float], has_phrase: bool = False) -> dict[int, float]:
        if not evidence or not self._text_probes:
            return {}
        found = self._snapshot.take(list(evidence), ["keywords", *self._text_probes])
        scores = {}
        for column, probe in self._text_probes.items():
            own = found.filter(found[column].is_valid())
            cosines = (matrix(own[column]).astype(np.float32) * probe.vector).sum(1).tolist()
            for row, cosine in zip(own.select(["_rowid", "keywords"]).to_pylist(), cosines, strict=True):
                bonus = calibration.PHRASE_BONUS * bool(
                    has_phrase or (self._phrase and self._phrase(row["keywords"]))
                )
                scores[row["_rowid"]] = probe.log_odds(cosine, evidence[row["_rowid"]] + bonus)
        return scores

    def _in_order(self, scores: dict[int, float], floor: float, at_once: int) -> Iterator[tuple[float, Row]]:
        """Quoted text counts for less, so that the message that it was taken from comes first."""
        ranked = sorted((row for row in scores if scores[row] >= floor), key=lambda row: (-scores[row], row))
        waiting: deque[tuple[float, Row]] = deque()
        for batch in batches(ranked, lambda _: 1, max(at_once, min(ROWS_AT_ONCE, len(ranked) // 8))):
            rows = self._snapshot.shown(batch)
            for row in batch:
                while waiting and waiting[0][0] > scores[row]:
                    yield waiting.popleft()
                if rows[row]["quoted"]:
                    waiting.append((scores[row] - QUOTED_PENALTY, rows[row]))
                else:
                    yield scores[row], rows[row]
        yield from (own for own in waiting if own[0] >= floor)

    def _search(self, measure: str, **search: Any) -> tuple[list[int], np.ndarray]:
        found = self._dataset.to_table([measure], self._where, prefilter=True, with_row_id=True, **search)
        return found["_rowid"].to_pylist(), found[measure].to_numpy()


def marks_of(hit: Hit) -> set[str]:
    """Its thread and its last words, which a later hit that is a quotation must not share."""
    return {
        thread_of(str((hit.fields or {}).get("subject", ""))),
        " ".join(re.findall(r"\w+", hit.text or "")[-12:]),
    } - {""}


def phrase_test(query: str) -> Callable[[str], bool] | None:
    """Whether a text has the query's words in a row, whatever is between them. A plain word is no phrase."""
    words = re.findall(r"[^\W_]+", query)
    if not words or (len(words) == 1 and words[0].isalpha()):
        return None
    loose = re.compile(r"[\W_]+".join(words), re.IGNORECASE)
    whole = rf"(?<!{LETTER}){loose.pattern}(?!{LETTER})"  # slow to compile, and seldom needed
    return lambda text: bool(loose.search(text) and re.search(whole, text, re.IGNORECASE))
