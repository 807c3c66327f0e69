"""What taggers and parsers share: learning from annotated sentences, and annotating texts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import Progress, silent
from polyvec.nets.borrowed import accelerate
from polyvec.nets.padding import like_lengths
from polyvec.nets.trainable.loop import autocast, seeded, tensors_under
from polyvec.nets.trainable.words import WordNetwork
from polyvec.read.annotated.files import read_sentences, read_tagged, sentences_from
from polyvec.read.annotated.sentence import BLANK, Sentence
from polyvec.read.texts import texts_or_words
from polyvec.tasks.annotate import readers
from polyvec.tasks.annotate.decoding import answers_of, loss_of, tags_of, tagset_of
from polyvec.tasks.annotate.document import Document
from polyvec.tasks.annotate.lemmas import Lemmatizer
from polyvec.tasks.annotate.scores import scores_of
from polyvec.tasks.annotate.settings import AnnotatorSettings
from polyvec.tasks.holding import held_out, parted
from polyvec.tasks.task import MOST_CELLS, NetworkTask, in_batches
from polyvec.text.segmenter import Segmenter


class Annotator(AnnotatorSettings, NetworkTask):
    _FACTS = ("tagsets_", "reader_", "segmenter_", "lemmas_", "scores_", "curves_")

    tagsets_: dict[str, list[str]]  # for each kind of tag that it learned
    reader_: dict[str, Any]
    segmenter_: dict[str, Any]
    lemmas_: dict[str, str]

    def _usable(self, sentences: list[Sentence]) -> tuple[list[Sentence], tuple[str, ...]]:
        """The sentences to learn from, and the kinds of tag to learn."""
        raise NotImplementedError

    # Learning

    def _learn(self, X: Any, y: Any, running: dict[str, Any], validation: Any = None) -> None:  # type: ignore[override]
        taught, kinds = self._usable(sentences_from(X, y, "train"))
        held = read_tagged(X, "dev") if isinstance(X, os.PathLike) else []
        held = held if validation is None else sentences_from(validation, None, "any")
        read = len(taught) + len(held)
        if held:
            held, held_kinds = self._usable(held)
            if held_kinds != kinds:
                raise PolyvecError("The validation sentences have other annotation than the training ones.")
        else:
            taught, held = parted(taught, held_out([tuple(own.words) for own in taught], self.seed))
        self.tagsets_ = {kind: own for kind in kinds if (own := tagset_of(taught, kind))}
        if not self.tagsets_:
            raise PolyvecError(
                "The sentences have no tags to learn: their UPOS, XPOS and FEATS are all blank."
            )
        self.segmenter_ = asdict(Segmenter.learn(taught))
        self.lemmas_ = Lemmatizer.learn(self._lemma_examples(taught)).edits
        self._train(taught, held, running)
        self.scores_ = {"read": read, "trained_on": len(taught)} | (self._scores(held) if held else {})

    def _train(self, taught: list[Sentence], held: list[Sentence], running: dict[str, Any]) -> None:
        with seeded(self.seed):
            self.reader_, reader, habits = readers.new(
                self, taught, self.tagsets_, self.segmenter_["language"]
            )
            network = self._on(reader)
        places = {kind: {tag: place for place, tag in enumerate(own)} for kind, own in self.tagsets_.items()}
        answers = [answers_of(own, places) for own in taught]
        lengths = np.array([getattr(reader, "length", len)(own.words) for own in taught])

        def loss(batch: np.ndarray) -> torch.Tensor:
            groups = (batch[own] for own in like_lengths(lengths[batch], MOST_CELLS))
            sums = [
                loss_of(network, [taught[at].words for at in own], [answers[at] for at in own])
                for own in groups
            ]
            return torch.stack(sums).sum() / (len(batch) * lengths.mean())

        data = (np.frombuffer(repr((own.words, own.tags)).encode(), np.uint8) for own in taught)
        loop = self._loop(network, habits, data, running)
        self.curves_ = loop.run(lengths, loss, (lambda: self._validate(network, held)) if held else None)
        self._keep(network)

    def _validate(self, network: WordNetwork, held: list[Sentence]) -> tuple[float, None]:
        right, found = [], []
        with torch.no_grad(), autocast(self.runtime):
            for group in like_lengths([len(own.words) for own in held], MOST_CELLS // 4):
                right += (own := [held[place] for place in group])
                found += [
                    Sentence([], tags) for tags in tags_of(network, self.tagsets_, [one.words for one in own])
                ]
        scores = scores_of(right, found)
        return next((scores[name] for name in ("las", "f1", "upos", "xpos") if name in scores), 0.0), None

    def _lemma_examples(self, sentences: list[Sentence]) -> Iterator[tuple[str, str, str, str]]:
        for own in sentences:
            if "lemma" in own.tags:
                rows = zip(own.words, *self._lemma_clues(own), own.tags["lemma"], strict=True)
                yield from (row for row in rows if row[-1] != BLANK)

    def _lemma_clues(self, sentence: Sentence) -> list[list[str]]:
        """The parts of speech, and the finer tags."""
        kinds = ("upos", "xpos" if "xpos" in self.tagsets_ else "feats")
        return [
            sentence.tags[kind] if kind in self.tagsets_ else [BLANK] * len(sentence.words) for kind in kinds
        ]

    # Predicting

    def _on(self, reader: Any) -> WordNetwork:
        return WordNetwork(reader, {kind: len(own) for kind, own in self.tagsets_.items()}, self.dropout)

    @cached_property
    def _network(self) -> WordNetwork:
        with seeded(0):
            reader, weights = readers.restored(self.reader_, self.weights_, self.runtime)
            network = self._on(reader)
        network.load_state_dict(tensors_under("", weights), strict=False)
        return readers.for_inference(accelerate(network, self.runtime), self.runtime)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(**self.segmenter_)

    @cached_property
    def _lemma(self) -> Any:
        return lru_cache(2**17)(Lemmatizer(self.lemmas_).lemma)

    def read_words(self, path: Path) -> list[Sentence] | None:
        """The sentences of a file in a training format."""
        return read_sentences(path, tagged=False)

    def predict(self, X: Any, *, progress: Progress = silent) -> list[Document]:
        """A document for each text, list of words, or sentence of a CoNLL-U or BIO file.

        `X` is a list of them, or a `Path` to a file, folder or table.
        """
        documents = [
            Document(self._segmenter.sentences(own), own)
            if isinstance(own, str)
            else Document([own] * bool(own.words), None if own.words else "")
            for own in texts_or_words(X, self.read_words)
        ]
        self._annotate([sentence for own in documents for sentence in own.sentences], progress)
        return documents

    def lemmatize(self, X: Sequence[Any]) -> list[Any]:
        """Each text, or list of words, with its words turned to their lemmas."""
        if not self.lemmas_:
            raise UsageError(f"This {self.kind} has learned no lemmas; train it on CoNLL-U that has them.")
        inputs = texts_or_words(X, self.read_words)
        return [
            own.lemmatized() if isinstance(given, str) else [word.lemma for word in own.words]
            for given, own in zip(inputs, self.predict(inputs), strict=True)
        ]

    def _annotate(self, sentences: list[Sentence], progress: Progress = silent) -> None:
        network, cells = self._network, readers.batch_words(self.reader_)
        found = in_batches(
            self.runtime,
            lambda own: tags_of(network, self.tagsets_, own),
            [own.words for own in sentences],
            cells,
            progress,
        )
        for sentence, tags in zip(sentences, found, strict=True):
            sentence.tags = tags
            if self.lemmas_:
                tags["lemma"] = list(map(self._lemma, sentence.words, *self._lemma_clues(sentence)))

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        """Scores from 0 to 1 on the given words of a file, of a folder's test files, or of lists."""
        return self._scores(sentences_from(X, y, "test"))

    def _scores(self, right: Sequence[Sentence]) -> dict[str, Any]:
        found = [Sentence(own.words) for own in right]
        self._annotate(found)
        if len(scores := scores_of(right, found)) == 2:
            wanted = "entities, in a BIO file" if "bio" in self.tagsets_ else "tags, in a CoNLL-U file"
            raise UsageError(f"The sentences have nothing that this {self.kind} predicts; it needs {wanted}.")
        return scores
