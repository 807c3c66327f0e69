"""Bodies for text: a network from scratch, or a pretrained Transformer to train further."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from polyvec.core.errors import PolyvecError, UnreadableFile
from polyvec.encoders.load import load_encoder
from polyvec.encoders.networks.body import Body, Piece
from polyvec.nets.borrowed import LENGTH_STEP, config_of, from_config, to_train
from polyvec.nets.trainable.loop import Habits
from polyvec.nets.trainable.text import LONGEST, UNKNOWN, MeanPool, TextNetwork
from polyvec.read.collection import text_or_error
from polyvec.text.pipeline import TextPipeline

MOST_WORDS = 50_000
TOKENS = TextPipeline(lowercase=True, punctuation="keep", symbols="keep")


class TextBody(Body):
    modality, numbers_at_once = "text", 2048
    filler = 0

    def passages(self, texts: list[str]) -> list[list[Sequence[int]]]:
        raise NotImplementedError

    def pieces(self, values: Sequence[Any]) -> Iterator[list[Piece] | UnreadableFile]:
        texts = list(map(text_or_error, values))
        found = iter(self.passages([text for text in texts if isinstance(text, str)]))
        for text in texts:
            yield [Piece(np.array(ids), len(ids)) for ids in next(found)] if isinstance(text, str) else text

    def collate(self, data: Sequence[np.ndarray]) -> Tensor:
        longest = max(map(len, data))
        ids = np.full((len(data), min(longest + -longest % LENGTH_STEP, self.recipe["limit"])), self.filler)
        for row, own in zip(ids, data, strict=True):
            row[: len(own)] = own
        return self.placed(ids)


class WordsBody(TextBody):
    def __init__(self, recipe: dict[str, Any]) -> None:
        super().__init__(recipe)
        self._places = {word: place for place, word in enumerate(recipe["words"], UNKNOWN + 1)}
        self.network = TextNetwork(recipe["name"], len(self._places) + 2, **recipe["shape"])
        self.dim = self.network.dim
        rate = 5e-3 if recipe["name"] in ("mean", "max") else 2e-3
        self.habits = Habits(rate, 64, 5, 300, clip=recipe["name"] == "rnn")

    @classmethod
    def new(cls, name: str, settings: Any, values: Sequence[Any]) -> Self:
        texts = [text for text in map(text_or_error, values) if isinstance(text, str)]
        words = [
            word for word, _ in Counter(chain.from_iterable(TOKENS.transform(texts))).most_common(MOST_WORDS)
        ]
        start = settings.word_vectors
        start = load_encoder(Path(start)) if isinstance(start, str | Path) else start
        if start is not None and not hasattr(start, "word_vectors"):
            raise PolyvecError(f"{settings.word_vectors} is not a model of word vectors.")
        if start is not None:  # words that the labelled texts lack still mean something
            words = list(
                dict.fromkeys([*words, *(str(word).lower() for word in start.vocabulary_[:MOST_WORDS])])
            )
        shape = {"dim": settings.width if start is None else start.dim, "layers": settings.layers}
        body = cls(
            {
                "name": name,
                "words": words,
                "limit": LONGEST,
                "shape": shape | {"positions": settings.positions},
            }
        )
        if start is not None:
            body._start_from(start)
        return body

    def _start_from(self, vectors: Any) -> None:
        by_lower_case = {str(word).lower(): word for word in reversed(vectors.vocabulary_)}
        known = {
            place: vectors[own]
            for word, place in self._places.items()
            if (own := by_lower_case.get(word, word)) in vectors
        }
        if known:
            rows = torch.from_numpy(np.array(list(known.values())))
            self.network.embed.weight.data[list(known)] = (rows - rows.mean(0)) * (
                0.3 / rows.std().clamp(min=1e-6)
            )

    def passages(self, texts: list[str]) -> list[list[Sequence[int]]]:
        lists = (
            [self._places.get(word, UNKNOWN) for word in own] or [UNKNOWN] for own in TOKENS.transform(texts)
        )
        return [[part.tolist() for part in np.array_split(ids, -(-len(ids) // LONGEST))] for ids in lists]

    def forward(self, ids: Tensor) -> Tensor:
        return self.network(ids)


class TransformersBody(TextBody):
    """The mean of the last states. Dropout is off and the word table fixed: both would cost time."""

    pretrained, filler = True, -1
    habits = Habits(1e-4, 32, 3, 100, clip=True)

    def __init__(self, recipe: dict[str, Any], network: Any = None) -> None:
        from tokenizers import Tokenizer

        from polyvec.text.passages import Splitter

        super().__init__(recipe)
        self.network, self.pool = network or from_config(recipe["config"]), MeanPool()
        self.network.get_input_embeddings().requires_grad_(False)
        self._splitter = Splitter(Tokenizer.from_str(recipe["tokenizer"]), recipe["limit"])
        self.dim = self.network.config.hidden_size
        self.habits = self.habits._replace(learning_rate=1e-4 * min(1, 384 / self.dim) ** 1.5)

    @classmethod
    def new(cls, encoder: Any) -> Self:
        network, splitter = to_train(encoder.files.network_folder), encoder.splitter
        recipe = {"config": config_of(network), "tokenizer": splitter.tokenizer.to_str()}
        return cls(
            recipe | {"limit": min(splitter.limit, LONGEST), "prefix": encoder.files.prefixes[1]}, network
        )

    def passages(self, texts: list[str]) -> list[list[Sequence[int]]]:
        found: list[list[Sequence[int]]] = [[] for _ in texts]
        for passage in self._splitter.split(texts, self.recipe["prefix"]):
            found[passage.owner].append(passage.ids or [0])
        return found

    def forward(self, ids: Tensor) -> Tensor:
        mask = ids != self.filler
        ids = ids.masked_fill(~mask, getattr(self.network.config, "pad_token_id", 0) or 0)
        return self.pool(self.network(input_ids=ids, attention_mask=mask.long()).last_hidden_state, mask)
