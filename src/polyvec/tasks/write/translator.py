"""An encoder and a decoder, trained on pairs of texts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from polyvec.core.errors import PolyvecError
from polyvec.core.progress import count, notice
from polyvec.nets.padding import like_lengths, padded
from polyvec.nets.trainable.decoder import END, START, TextToText
from polyvec.nets.trainable.loop import Habits, seeded
from polyvec.nets.trainable.search import beam_search
from polyvec.read.pairs import Pairs, pairs_from
from polyvec.tasks.holding import held_out, parted
from polyvec.tasks.task import MOST_CELLS
from polyvec.tasks.write.baseline import learn_dictionary, word_for_word
from polyvec.tasks.write.settings import TranslatorSettings
from polyvec.tasks.write.translating import BEAMS, Plan, Translating, bleu
from polyvec.tasks.write.writer import States, Writer, mean_loss, next_states
from polyvec.text.language import languages_in
from polyvec.text.passages import Splitter
from polyvec.text.sentences import sentence_spans

LONGEST = 2048  # tokens on a side of a training pair; attention's memory grows with their square
SINGLE_SHARE = 0.9  # of sources that are one sentence, from which a model is one of sentences


class Translator(TranslatorSettings, Translating, Writer):
    """Learns to turn a text into another: a translation, a summary, a correction.

    >>> Translator().fit(Path("pairs.tsv"), source_column="en", target_column="de").predict(["A dog runs."])
    ['Ein Hund rennt.']
    """

    _FACTS = ("subwords_", "sources_", "longest_", "dictionary_", "scores_", "curves_")

    sources_: dict[str, Any]  # their `language`, whether each is one `sentence`, and the most `tokens`
    longest_: int  # tokens that it may write for one source
    dictionary_: dict[str, str]  # the baseline's

    def _build(self) -> TextToText:
        return TextToText(*self._shape)

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **columns: Any) -> None:
        pairs = pairs_from(X, y, columns, "train", {})
        self.columns_ = pairs.chosen
        is_held = pairs.is_validation if any(pairs.is_validation) else held_out(pairs.sources, self.seed)
        taught, held = map(Pairs, parted(pairs.sources, is_held), parted(pairs.targets, is_held))
        self._learn_subwords(taught.sources + taught.targets)
        examples, checks = self._examples(taught), self._examples(held)
        if len(examples) < 2:
            raise PolyvecError(
                f"There must be two pairs or more to learn from, of up to {LONGEST:,} tokens a side."
            )
        self._describe(taught.sources, examples)
        with seeded(self.seed):
            network = self._build()
        lengths = np.array([[len(side) for side in own] for own in examples])
        rate, epochs = (2e-3, 6) if self.network == "transformer" else (4e-3, 5)
        habits = Habits(self._rate(rate), self._batch_size(lengths[:, 1]), epochs, 1000, 0.05, True)
        loop = self._loop(network, habits, (np.array(side) for own in examples for side in own), running)

        def loss(batch: np.ndarray) -> Tensor:
            return mean_loss(network.decoder, states_of(network, [examples[at] for at in batch], MOST_CELLS))

        def validate() -> tuple[float, float]:
            return self._validate(network.decoder, states_of(network, checks, MOST_CELLS // 4))

        self.curves_ = loop.run(lengths.max(1) * LONGEST + lengths[:, 1], loss, validate if checks else None)
        self._keep(network)
        self.dictionary_ = learn_dictionary(taught.sources, taught.targets, self.seed)
        self.scores_ = {"read": len(pairs.sources), "trained_on": len(examples)}
        self.scores_ |= self._scores(held.sources, held.targets) if checks else {}

    def _examples(self, pairs: Pairs) -> list[tuple[list[int], list[int]]]:
        sides = zip(self._ids(pairs.sources), self._ids(pairs.targets), strict=True)
        kept = [
            ([*one, END], [START, *other, END])
            for one, other in sides
            if max(len(one), len(other)) <= LONGEST
        ]
        if left := len(pairs.sources) - len(kept):
            notice(f"Leaving out {count(left, 'pair')} with over {LONGEST:,} tokens on a side; split them.")
        return kept

    def _describe(self, sources: list[str], examples: list[tuple[list[int], list[int]]]) -> None:
        sample = sources[:: len(sources) // 500 + 1]
        language = next(iter(languages_in(" ".join(sample))), "en")
        singles = np.mean([len(sentence_spans(text, language)) == 1 for text in sample])
        most = max(len(source) for source, _ in examples)
        self.sources_ = {
            "language": language,
            "sentence": bool(singles >= SINGLE_SHARE),
            "tokens": max(most, 32),
        }
        self.longest_ = 16 + max(len(target) for _, target in examples) * 5 // 4

    def _scores(self, sources: list[str], targets: list[str], beams: int = BEAMS) -> dict[str, Any]:
        baseline = bleu([word_for_word(text, self.dictionary_) for text in sources], targets)
        return super()._scores(sources, targets, beams) | {"word_for_word_bleu": baseline}

    @cached_property
    def _windows(self) -> Plan:
        self._network  # noqa: B018  (loaded here, so that threads do not race to do it)
        about = self.sources_
        return Plan(Splitter(self._tokenizer, about["tokens"]), about["sentence"], language=about["language"])

    def _plan(self, texts: Sequence[str]) -> Plan:
        return self._windows

    def _search(self, sources: list[list[int]], plan: Plan, beams: int) -> list[tuple[list[int], float]]:
        cache = self._network.start(padded([[*ids, END] for ids in sources], self.runtime.device))
        return beam_search(self._network.decoder, cache, beams, self.longest_)

    def _attention(self, source: list[int], target: list[int], plan: Plan) -> np.ndarray:
        cache = self._network.start(padded([[*source, END]], self.runtime.device))
        cache.looks = []
        self._network.decoder(padded([[START, *target]], self.runtime.device), cache)
        return cache.looked()


def states_of(network: TextToText, examples: list[Any], cells: int) -> States:
    for group in like_lengths([max(map(len, own)) for own in examples], cells):
        sources, targets = zip(*(examples[place] for place in group), strict=True)
        cache = network.start(padded(sources, network.decoder.words.weight.device))
        yield next_states(network.decoder, cache, targets)
