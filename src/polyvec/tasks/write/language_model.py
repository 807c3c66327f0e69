"""A model of the next token: how surprising a text is, and new texts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import Progress, count, notice, silent
from polyvec.core.saving import as_lines, write_text
from polyvec.nets.trainable.decoder import END, START, Decoder, decoder
from polyvec.nets.trainable.loop import Habits, autocast, seeded
from polyvec.nets.trainable.search import sample
from polyvec.nets.trainable.token_loss import SmoothedLoss, log_probabilities
from polyvec.read.text import well_formed
from polyvec.read.texts import corpus_from, texts_from
from polyvec.tasks.holding import held_out, parted
from polyvec.tasks.task import in_batches
from polyvec.tasks.write.settings import LanguageModelSettings, Sampling
from polyvec.tasks.write.writer import Writer, next_states

WINDOW = 128  # tokens
BATCH_TOKENS, BATCH_TEXTS = 1024, 256


@dataclass
class Surprise:
    tokens: int  # with the one that ends the text
    log_probability: float  # to base e

    @property
    def perplexity(self) -> float:
        return math.exp(-self.log_probability / self.tokens)

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "perplexity": round(self.perplexity, 3),
                "tokens": self.tokens,
                "log_probability": round(self.log_probability, 4),
            }
        ]


class LanguageModel(LanguageModelSettings, Writer):
    """Learns from a text on each line, row or file.

    >>> LanguageModel().fit(Path("captions.txt")).generate("A dog", n=1)
    ['A dog runs through the snow.']
    """

    kind, result_name = "language-model", ""
    writers: ClassVar[dict[str, Any]] = {}
    _FACTS = ("subwords_", "scores_", "curves_")

    def _build(self) -> Decoder:
        return decoder(*self._shape, has_memory=False)

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **columns: Any) -> None:
        texts, is_held, self.columns_ = corpus_from(X, columns, "train", {})
        taught, held = parted(texts, is_held if any(is_held) else held_out(texts, self.seed))
        self._learn_subwords(taught)
        windows = [
            ids[first : first + WINDOW + 1]
            for ids in self._framed(taught)
            for first in range(0, len(ids) - 1, WINDOW)
        ]
        if len(windows) < 2:
            raise PolyvecError("There is too little text to learn from; give a text on each line.")
        with seeded(self.seed):
            network = self._build()
        checks = [own for ids in self._framed(held) for own in overlapping(ids)]

        def loss(batch: np.ndarray) -> Tensor:
            states, wanted = next_states(network, network.start(), [windows[place] for place in batch])
            return SmoothedLoss.apply(states, network.words.weight, wanted, 0.0) / (
                len(batch) * (lengths.mean() - 1)
            )

        def validate() -> tuple[float, float]:
            with torch.no_grad(), autocast(self.runtime):
                parts = (checks[first : first + 32] for first in range(0, len(checks), 32))
                total = sum(sum(sums_of(network, own)) for own in parts)
            mean = total / sum(fresh for _, fresh in checks)
            return math.exp(mean), -mean

        lengths = np.array(list(map(len, windows)))
        rate = {"lstm": 4e-3, "rnn": 2e-3, "transformer": 2e-3}[self.network]
        habits = Habits(self._rate(rate), self._batch_size(lengths), 5, 300, 0.1, True)
        loop = self._loop(network, habits, map(np.array, windows), running)
        self.curves_ = loop.run(lengths, loss, validate if held else None)
        self._keep(network)
        self.scores_ = {"read": len(texts), "trained_on": len(taught)} | (self._scores(held) if held else {})

    def _framed(self, texts: Sequence[str]) -> list[list[int]]:
        return [[START, *ids, END] for ids in self._ids(texts)]

    def predict(self, X: Any, *, progress: Progress = silent) -> list[Surprise]:
        """How surprising each text is. `X` is a list of texts, or a `Path` to a file, folder or table."""
        framed, network = self._framed(texts_from(X, self.columns_)), self._network
        windows = [list(overlapping(ids)) for ids in framed]
        flat = [one for own in windows for one in own]
        sums = iter(
            in_batches(
                self.runtime,
                lambda own: sums_of(network, own),
                flat,
                BATCH_TOKENS,
                progress,
                lambda own: len(own[0]),
            )
        )
        return [
            Surprise(len(ids) - 1, sum(next(sums) for _ in own))
            for ids, own in zip(framed, windows, strict=True)
        ]

    def evaluate(self, X: Any, y: Any = None, **columns: Any) -> dict[str, Any]:
        """Perplexity on a table's test rows, or on any texts. Only that for each word compares two models."""
        return self._scores(corpus_from(X, columns, "test", self.columns_)[0])

    def _scores(self, texts: list[str]) -> dict[str, Any]:
        found = self.predict(texts)
        tokens, total = sum(own.tokens for own in found), sum(own.log_probability for own in found)
        words = sum(len(text.split()) + 1 for text in texts)
        return {
            "texts": len(texts),
            "tokens": tokens,
            "perplexity": math.exp(-total / tokens),
            "word_perplexity": math.exp(min(700, -total / words)),
            "bits_per_character": -total / math.log(2) / sum(len(text) + 1 for text in texts),
        }

    def generate(
        self, prompt: str = "", n: int = 1, *, output: str | Path | None = None, **sampling: Any
    ) -> list[str]:
        """`n` texts that begin with the prompt; an `output` file gets one on each line.

        `sampling` is `temperature`, `top_k`, `max_tokens` and `seed`.
        """
        how, network = Sampling().set_params(**sampling), self._network
        if output and (output := self._output(output)).suffix.lower() != ".txt":
            raise UsageError("The output must end in .txt.")
        if n < 1:
            raise UsageError(f"n is {n}; it must be at least 1.")
        start, random = (
            self._ids([well_formed(prompt).rstrip(" ")])[0] if prompt.strip() else [],
            np.random.default_rng(how.seed),
        )

        def write(draws: np.ndarray) -> list[list[int]]:
            return sample(
                network,
                start,
                torch.from_numpy(draws).to(self.runtime.device),
                how.temperature,
                how.top_k,
                WINDOW,
            )

        sizes = np.diff([*range(0, n, BATCH_TEXTS), n])
        written = [
            ids
            for own in self.runtime.map(
                write, [random.random((size, how.max_tokens), np.float32) for size in sizes]
            )
            for ids in own
        ]
        if cut := sum(len(ids) == how.max_tokens for ids in written):
            notice(f"Stopped {count(cut, 'text')} at {how.max_tokens:,} tokens; max_tokens allows more.")
        texts = [text.strip() for text in self._tokenizer.decode_batch([start + ids for ids in written])]
        if output:
            write_text(Path(output), as_lines(texts))
        return texts


def overlapping(ids: list[int]) -> Iterator[tuple[list[int], int]]:
    """Windows, each with how many of its last tokens it scores. The others are their context."""
    done = 1
    while done < len(ids):
        window = ids[(first := max(0, done - WINDOW // 2)) : first + WINDOW + 1]
        yield window, first + len(window) - done
        done = first + len(window)


def sums_of(network: Decoder, windows: list[tuple[list[int], int]]) -> list[float]:
    states, wanted = next_states(network, network.start(), [ids for ids, _ in windows])
    chances = log_probabilities(states, network.words, wanted).cpu().numpy()
    ends = np.cumsum([len(ids) - 1 for ids, _ in windows])
    return [float(chances[end - fresh : end].sum()) for end, (_, fresh) in zip(ends, windows, strict=True)]
