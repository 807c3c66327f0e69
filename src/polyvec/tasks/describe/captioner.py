"""A decoder that learns to write from a fixed encoder's view of a picture or video (Xu et al., 2015)."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from polyvec.core.catalogue import DEFAULTS
from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.parallel import batches
from polyvec.core.progress import Progress, silent
from polyvec.encoders.load import load_encoder, load_named, named
from polyvec.nets.padding import padded
from polyvec.nets.trainable.decoder import END, START, Cache, decoder
from polyvec.nets.trainable.dropout import Dropout
from polyvec.nets.trainable.loop import Habits, seeded
from polyvec.nets.trainable.search import beam_search
from polyvec.read.collection import report_skipped
from polyvec.read.examples import content_key
from polyvec.read.scenes import MOST_FRAMES, Scene, scenes_of
from polyvec.tasks.describe.captions import captions_from
from polyvec.tasks.describe.described import Described, caption_scorer
from polyvec.tasks.describe.settings import CaptionerSettings
from polyvec.tasks.holding import held_out, parted
from polyvec.tasks.looking import Looking
from polyvec.tasks.write.writer import Writer, mean_loss, next_states

GRID = 7
BEAMS = 3
HIDDEN_SHARE = 0.3  # of the cells, in training
MOST_TRIED = 500  # captions and pictures, in the search for the best single caption


class Network(nn.Module):
    """A picture's cells are its whole and its parts, and a video's the wholes of its frames."""

    def __init__(self, features: int, shape: tuple[str, int, int, int, float]) -> None:
        super().__init__()
        self.decoder, dim = decoder(*shape, has_memory=True), shape[2]
        self.centre: Tensor
        self.register_buffer("centre", torch.zeros(2, features))  # of wholes, and of parts
        self.read = nn.Sequential(
            nn.LayerNorm(features, elementwise_affine=False), Dropout(shape[4]), nn.Linear(features, dim)
        )
        self.places = nn.Parameter(torch.zeros(2, 1 + GRID**2, dim))

    def start(self, memories: Sequence[np.ndarray]) -> Cache:
        """The mean of the wholes comes with every token, which leaves attention free for the parts."""
        lengths = torch.tensor(list(map(len, memories)), device=self.centre.device)
        cells = nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, memories)), True).to(self.centre)
        places, is_video = torch.arange(cells.shape[1], device=cells.device), lengths <= MOST_FRAMES
        is_part = (places > 0) & ~is_video[:, None]
        x, mask = self.read(cells - self.centre[is_part.long()]), places < lengths[:, None]
        wholes = (mask & ~is_part)[..., None]
        if self.training:
            mask = mask & ((torch.rand(mask.shape, device=mask.device) > HIDDEN_SHARE) | (places == 0))
        return self.decoder.start(
            x + self.places[is_video.long(), : len(places)], mask, (x * wholes).sum(1) / wholes.sum(1)
        )


class Captioner(CaptionerSettings, Looking, Writer):
    """Learns from pictures or videos with one caption or more each.

    >>> Captioner().fit(Path("captions.json")).predict(Path("beach.jpg"))[0].text
    'A dog running on a beach.'
    """

    kind, takes_whole_videos, side = "captioner", True, 448
    _FACTS = ("subwords_", "encoder_", "longest_", "single_", "scores_", "curves_")

    encoder_: dict[str, Any]
    longest_: int
    single_: str  # the training caption that suits all training pictures best

    def _build(self) -> Network:
        return Network(self.encoder_["dim"], self._shape)

    @cached_property
    def _encoder(self) -> Any:
        return load_named(self.encoder_, self.hardware)

    def _choose_encoder(self) -> None:
        self._encoder = load_encoder(self.encoder or DEFAULTS["picture"], **self.hardware)
        if not hasattr(self._encoder, "encode_regions"):
            raise UsageError(f"{self.encoder} is not a pretrained picture model.")

    def _memories(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        """Squeezed to a square first, so that the encoder crops little and the cells cover the picture."""
        encoder, side = self._encoder, self._encoder.picture_side
        prepared = [
            encoder.prepare_picture(one.resize((side, side), reducing_gap=3))
            for own in scenes
            for one in own.held
        ]
        cells = np.split(
            encoder.encode_regions(prepared, GRID).astype(np.float16),
            np.cumsum([len(own.held) for own in scenes])[:-1],
        )
        return [own[0] if len(own) == 1 else own[:, 0].copy() for own in cells]

    def _remember(self, inputs: Sequence[Any], progress: Progress) -> dict[int, np.ndarray]:
        """By the inputs' places; of several pages, the first."""
        found: dict[int, np.ndarray] = {}
        skipped: dict[str, str] = {}
        for batch in batches(scenes_of(inputs, self.side, whole=True), lambda _: 1, 32):
            skipped |= {str(own.path): own.cause for own in batch if isinstance(own, UnreadableFile)}
            if scenes := [own for own in batch if isinstance(own, Scene) and (own.page or 1) == 1]:
                found |= {scene.row: own for scene, own in zip(scenes, self._memories(scenes), strict=True)}
                progress(scenes[-1].row + 1, len(inputs), "encoding")
        report_skipped(skipped)
        return found

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **columns: Any) -> None:
        inputs, captions = captions_from(X, y, "train", **columns)
        self._choose_encoder()
        memories = self._remember(inputs, running["progress"])
        if len(memories) < 2:
            raise PolyvecError("There must be two pictures or more with captions.")
        taught, held = parted(
            [(own, captions[row]) for row, own in memories.items()],
            held_out([content_key(inputs[row]) or row for row in memories], self.seed),
        )
        self.encoder_ = named(self._encoder) | {"dim": taught[0][0].shape[1]}
        self._learn_subwords([text for _, texts in taught for text in texts])
        examples, checks = (
            [(memory, [START, *ids, END]) for memory, texts in own for ids in self._ids(texts)]
            for own in (taught, held)
        )
        lengths = np.array([len(ids) for _, ids in examples])
        self.longest_, self.single_ = int(lengths.max()) + 8, best_single([texts for _, texts in taught])
        with seeded(self.seed):
            network = self._build()
        sample = [memory.astype(np.float32) for memory, _ in taught[:: len(taught) // 500 + 1]]
        network.centre[:] = torch.from_numpy(
            np.mean([(own[0], own[1:].mean(0) if len(own) > 1 else own[0]) for own in sample], 0)
        )

        def states_of(own: Sequence[Any]) -> tuple[Tensor, Tensor]:
            return next_states(
                network.decoder, network.start([memory for memory, _ in own]), [ids for _, ids in own]
            )

        def loss(batch: np.ndarray) -> Tensor:
            return mean_loss(network.decoder, [states_of([examples[place] for place in batch])])

        def validate() -> tuple[float, float]:
            parts = (states_of(checks[first : first + 64]) for first in range(0, len(checks), 64))
            return self._validate(network.decoder, parts)

        habits = Habits(self._rate(1.5e-3), max(2, self._batch_size(lengths) // 2), 6, 250, 0.1, True)
        loop = self._loop(
            network,
            habits,
            (part for memory, ids in examples for part in (np.array(ids), memory[0].round())),
            running,
        )
        self.curves_ = loop.run(lengths, loss, validate if checks else None)
        self._keep(network)
        self.scores_ = {"read": len(memories), "trained_on": len(taught)} | (
            self._scores(held) if held else {}
        )

    def predict(self, X: Any, *, progress: Progress = silent) -> list[Described]:
        """A caption for each picture, page or video. `X` is one, a list, a folder or a table."""
        return self._results(X, progress)

    caption = predict

    def _look(self, scenes: list[Scene]) -> list[Described]:  # type: ignore[override]
        written = self._write(self._memories(scenes))
        return [
            Described(scene, text, looks=looks) for scene, (text, looks) in zip(scenes, written, strict=True)
        ]

    def _write(self, memories: Sequence[np.ndarray]) -> list[tuple[str, list[tuple[str, np.ndarray]]]]:
        network = self._network

        def run(own: Sequence[np.ndarray]) -> list[Any]:
            written = [
                ids for ids, _ in beam_search(network.decoder, network.start(own), BEAMS, self.longest_)
            ]
            cache = network.start(own)
            cache.looks = []
            network.decoder(padded([[START, *ids] for ids in written], self.runtime.device), cache)
            looks = torch.stack(cache.looks).mean(0).cpu().numpy()
            return [
                self._by_word(ids, weights[:, : len(memory)])
                for ids, weights, memory in zip(written, looks, own, strict=True)
            ]

        return [
            one
            for own in self.runtime.map(run, [memories[at : at + 32] for at in range(0, len(memories), 32)])
            for one in own
        ]

    def _by_word(self, ids: list[int], looks: np.ndarray) -> tuple[str, list[tuple[str, np.ndarray]]]:
        spell = self._tokenizer.decode
        starts = [place for place, id in enumerate(ids) if not place or spell([id]).startswith(" ")]
        words = []
        for start, end in zip(starts, [*starts[1:], len(ids)], strict=True):
            weights = looks[start]
            words.append(
                (
                    spell(ids[start:end]).strip(),
                    weights if len(weights) <= MOST_FRAMES else weights[1:].reshape(GRID, GRID),
                )
            )
        return spell(ids).strip(), words

    def evaluate(self, X: Any, y: Any = None, **columns: Any) -> dict[str, Any]:
        """BLEU against all of each picture's captions, and that of giving every picture one caption."""
        inputs, captions = captions_from(X, y, "test", **columns)
        if not (memories := self._remember(inputs, silent)):
            raise PolyvecError("None of the pictures can be read.")
        return self._scores([(own, captions[row]) for row, own in memories.items()])

    def _scores(self, held: Sequence[tuple[np.ndarray, list[str]]]) -> dict[str, Any]:
        score, written = (
            caption_scorer([texts for _, texts in held]),
            self._write([memory for memory, _ in held]),
        )
        return {
            "pictures": len(held),
            "bleu": score([text for text, _ in written]),
            "single_caption_bleu": score([self.single_] * len(held)),
        }


def best_single(captions: Sequence[list[str]]) -> str:
    """Among those whose pairs of words are commonest, by BLEU."""
    sample = captions[:: len(captions) // MOST_TRIED + 1]
    pairs = {text: list(pairwise(text.lower().split())) for own in sample for text in own}
    times, score = Counter(pair for own in pairs.values() for pair in own), caption_scorer(sample)
    likely = sorted(
        pairs, key=lambda text: -sum(np.log([times[own] for own in pairs[text]])) / (len(pairs[text]) + 2)
    )[:50]
    return max(likely, key=lambda text: score([text] * len(sample)))
