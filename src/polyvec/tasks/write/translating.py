"""Using a translator, trained here or elsewhere: windows, batches, scores, and where it looked."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyvec.core.errors import UsageError
from polyvec.core.progress import Progress, notice, silent
from polyvec.read.pairs import pairs_from
from polyvec.read.texts import texts_from
from polyvec.tasks.task import in_batches
from polyvec.text.passages import Splitter
from polyvec.text.sentences import sentence_spans

BEAMS = 4
BATCH_TOKENS = 768  # of sources
MOST_DRAWN = 150  # tokens on a side of a picture


class Plan(NamedTuple):
    """How a text is given to a model."""

    splitter: Splitter
    by_sentence: bool  # a model that learned from single sentences drops all but one of several
    prefix: str = ""
    language: str | None = None
    options: Mapping[str, Any] = {}  # for the model's own search
    skipped: int = 0  # characters at the start of each text, where those are the prefix already


@dataclass
class Translation:
    text: str = ""
    # For each sentence or window: its `start_char` and `end_char` in the source, its `text`, and its
    # `score`, the geometric mean of its tokens' probabilities.
    parts: list[dict[str, Any]] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        return [{"prediction": self.text}]


@dataclass
class Alignment:
    text: str
    source: list[str]
    target: list[str]
    weights: np.ndarray  # (target, source); a row sums to at most 1

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"weights": self.weights.astype(float).round(4).tolist()}

    def save(self, path: str | Path) -> None:
        """Draw it in a .png, .svg or .pdf file."""
        from polyvec.core.charts import draw_attention

        shown = slice(MOST_DRAWN)
        draw_attention(
            self.weights[shown, shown], self.source[shown], self.target[shown], Path(path).expanduser()
        )


class Translating:
    kind, result_name = "translator", "parts"
    runtime: Any
    columns_: Mapping[str, Any]

    def _plan(self, texts: Sequence[str]) -> Plan:
        raise NotImplementedError

    def _search(self, sources: list[list[int]], plan: Plan, beams: int) -> list[tuple[list[int], float]]:
        """For each source, the tokens that it becomes and their mean log-probability."""
        raise NotImplementedError

    def _attention(self, source: list[int], target: list[int], plan: Plan) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any, *, beams: int = BEAMS, progress: Progress = silent) -> list[str]:
        """What each text becomes. `X` is a list of texts, or a `Path` to a file, folder or table."""
        return [own.text for own in self.translate(X, beams=beams, progress=progress)]

    def translate(self, X: Any, *, beams: int = BEAMS, progress: Progress = silent) -> list[Translation]:
        """Like `predict`, with the place in its source of each part."""
        if beams < 1:
            raise UsageError(f"beams is {beams}; it must be at least 1.")
        texts = texts_from(X, self.columns_)
        plan = self._plan(texts)
        windows = list(windows_of(texts, plan))
        written = in_batches(
            self.runtime,
            lambda sources: self._search(sources, plan, beams),
            [ids for *_, ids in windows],
            BATCH_TOKENS * BEAMS // max(2, beams),
            progress,
        )
        spelled = plan.splitter.tokenizer.decode_batch([ids for ids, _ in written])
        found = [Translation() for _ in texts]
        for (owner, start, end, _), text, (_, score) in zip(windows, spelled, written, strict=True):
            part = {
                "start_char": start,
                "end_char": end,
                "text": text.strip(),
                "score": round(math.exp(score), 4),
            }
            found[owner].parts.append(part)
        for text, own in zip(texts, found, strict=True):
            own.text = joined(text, own.parts)
        mark_unknown(texts, found, plan.splitter.tokenizer)
        return found

    @property
    def writers(self) -> dict[str, Callable[[Any], str]]:
        return {".txt": lambda found: "".join(f"{own.text}\n" for own in found)}

    def evaluate(self, X: Any, y: Any = None, *, beams: int = BEAMS, **columns: Any) -> dict[str, Any]:
        """sacreBLEU's BLEU and chrF, from 0 to 100, on a table's test rows or on sources and targets."""
        pairs = pairs_from(X, y, columns, "test", self.columns_)
        return self._scores(pairs.sources, pairs.targets, beams)

    def _scores(self, sources: list[str], targets: list[str], beams: int = BEAMS) -> dict[str, Any]:
        from sacrebleu.metrics import CHRF

        written = self.predict(sources, beams=beams)
        chrf = CHRF().corpus_score(written, [targets]).score
        return {"pairs": len(sources), "bleu": bleu(written, targets), "chrf": chrf}

    def explain(self, text: str | Path) -> Alignment:
        """Where the decoder looked as it wrote each token of the text's first sentence or window."""
        import torch

        [text] = texts_from([text], {})
        plan = self._plan([text])
        if not (window := next(windows_of([text], plan), None)):
            raise UsageError("There is no text to explain.")
        with torch.inference_mode():
            [(target, _)] = self._search([window[-1]], plan, BEAMS)
            weights = self._attention(window[-1], target, plan)
        spell = plan.splitter.tokenizer.decode
        source, pieces = ([spell([id], False).strip() for id in ids] for ids in (window[-1], target))
        return Alignment(spell(target).strip(), source, pieces, weights[: len(target), : len(source)])


def windows_of(texts: Sequence[str], plan: Plan) -> Iterator[tuple[int, int, int, list[int]]]:
    """The owner, start, end and tokens of each stretch that the model takes at once."""
    spans = [
        (owner, plan.skipped + start, plan.skipped + end)
        for owner, whole in enumerate(texts)
        if (text := whole[plan.skipped :]).strip()
        for start, end in (sentence_spans(text, plan.language) if plan.by_sentence else [(0, len(text))])
    ]
    for passage in plan.splitter.split([texts[owner][start:end] for owner, start, end in spans], plan.prefix):
        owner, first, _ = spans[passage.owner]
        stretch = texts[owner][first + passage.start : first + passage.end]
        if stretch.strip():
            start = first + passage.start + len(stretch) - len(stretch.lstrip())
            yield owner, start, start + len(stretch.strip()), passage.ids


def mark_unknown(texts: Sequence[str], found: Sequence[Translation], tokenizer: Any) -> None:
    """A pretrained model may have no token for a character, and can then neither read nor write it."""
    if (blank := tokenizer.token_to_id("<unk>")) is None:
        return
    if unknown := {own for own in set().union(*texts) if blank in tokenizer.encode(own).ids}:
        notice(
            f"The model has no token for {' '.join(sorted(unknown)[:20])}, and leaves such characters out."
        )
        for text, own in zip(texts, found, strict=True):
            for part in own.parts:
                if lost := unknown.intersection(text[part["start_char"] : part["end_char"]]):
                    part["unknown"] = "".join(sorted(lost))


def joined(source: str, parts: Iterable[dict[str, Any]]) -> str:
    """The parts, with the source's own line breaks between them."""
    pieces, end = list[str](), 0
    for part in parts:
        space = "" if pieces and pieces[-1].endswith(tuple("。！？」")) else " "
        pieces += ["\n" * source.count("\n", end, part["start_char"]) or space, part["text"]]
        end = part["end_char"]
    return "".join(pieces[1:])


def bleu(written: list[str], targets: list[str]) -> float:
    """By characters for the scripts that have no spaces, where a sentence would be one word."""
    from sacrebleu.metrics import BLEU

    sample = " ".join(targets[:200])
    is_unspaced = (
        sum("\u0e00" <= own <= "\u109f" or "\u3040" <= own <= "\u9fff" for own in sample) > len(sample) / 3
    )
    return BLEU(tokenize="char" if is_unspaced else "13a", force=True).corpus_score(written, [targets]).score
