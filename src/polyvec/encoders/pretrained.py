"""What pretrained encoders share: a model's files, a runtime, and batching for texts and pictures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from polyvec.core.arrays import Matrix
from polyvec.core.compute import Compute
from polyvec.core.errors import UsageError
from polyvec.core.parallel import batches
from polyvec.core.settings import setting
from polyvec.encoders.base import Encoder, as_list, check_finite
from polyvec.encoders.downloading import locate
from polyvec.encoders.files import ModelFiles
from polyvec.nets.runtime import Runtime
from polyvec.text.passages import Passage, Splitter
from polyvec.vision.preprocessing import Preprocessing

PICTURE_TOKENS = 256  # roughly; it only sets the size of a batch


@dataclass(eq=False)
class Pretrained(Encoder, Compute):
    """Networks are loaded on first use, and only those that the inputs need."""

    model: str | Path  # type: ignore[misc]  # mypy cannot see that the other fields are keyword-only
    revision: str | None = setting(None, "A commit, tag or branch of a Hugging Face model.")

    @cached_property
    def files(self) -> ModelFiles:
        return locate(self.model, self.revision)

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self)

    @cached_property
    def dim(self) -> int:
        sample = {"picture": np.zeros((64, 64, 3), np.uint8), "sound": np.zeros(16_000), "text": "a"}
        return self.encode([sample[max(self.takes)]]).shape[1]

    def __getstate__(self) -> dict[str, Any]:
        return self.get_params()

    def _run(self, forward: Callable[[Any], torch.Tensor], groups: Sequence[Any]) -> Matrix:
        parts = self.runtime.map(lambda group: forward(group).float().cpu().numpy(), groups)
        return check_finite(np.concatenate(parts), self.model)


class TextSide(Pretrained):
    @cached_property
    def splitter(self) -> Splitter:
        raise NotImplementedError

    def text_forward(self, queries: bool) -> Callable[[list[list[int]]], torch.Tensor]:
        """Load the network, and give the function from a batch of token ids to its vectors."""
        raise NotImplementedError

    def tokens_in(self, ids: list[int]) -> int:
        return len(ids)

    def encode_passages(self, texts: Sequence[str], queries: bool = False) -> tuple[list[Passage], Matrix]:
        """Split texts into passages that fit the model, and encode each passage."""
        passages = self.splitter.split(texts, self.files.prefixes[queries])
        # Long ones first, so that no core is left with a large batch at the end.
        order = sorted(range(len(passages)), key=lambda place: -len(passages[place].ids))
        sequences = [passages[place].ids for place in order]
        groups = list(batches(sequences, self.tokens_in, self.runtime.batch_tokens))
        return passages, self._run(self.text_forward(queries), groups)[np.argsort(order)]

    def encode_texts(self, texts: Sequence[str], queries: bool = False) -> Matrix:
        passages, vectors = self.encode_passages(texts, queries)
        if len(passages) == len(texts):
            return vectors
        firsts = np.searchsorted([passage.owner for passage in passages], np.arange(len(texts)))
        tokens = np.array([[len(passage.ids)] for passage in passages], np.float32)
        return self._rescale(np.add.reduceat(vectors * tokens, firsts) / np.add.reduceat(tokens, firsts))

    def encode_queries(self, queries: Iterable[str]) -> Matrix:
        """Like `encode`, for the questions of a search. Models such as E5 mark the two differently."""
        queries = as_list(queries)
        return self.encode_texts(queries, queries=True) if queries else self.encode([])


class PictureSide(Pretrained):
    @cached_property
    def preprocessing(self) -> Preprocessing:
        raise NotImplementedError

    def picture_forward(self) -> Callable[..., torch.Tensor]:
        """Load the network, and give the function from what `preprocessing` collates to vectors."""
        raise NotImplementedError

    @property
    def picture_side(self) -> int:
        return self.preprocessing.side

    def prepare_picture(self, picture: Any) -> Any:
        return self.preprocessing.resize(picture)

    def regions_forward(self) -> Callable[..., tuple[torch.Tensor, torch.Tensor]]:
        """Like `picture_forward`, giving a whole picture's state and a map (batch, dim, height, width)."""
        raise UsageError(f"{self.model} gives no features of a picture's parts; SigLIP and timm's models do.")

    def encode_pictures(self, prepared: Sequence[Any]) -> Matrix:
        return self._run_pictures(self.picture_forward(), prepared)

    def encode_regions(self, prepared: Sequence[Any], grid: int) -> Matrix:
        """(pictures, 1 + grid * grid, dim): the whole, and then its parts row by row."""
        forward = self.regions_forward()

        def cells(**pixels: torch.Tensor) -> torch.Tensor:
            whole, maps = forward(**pixels)
            return torch.cat(
                [whole[:, None].float(), adaptive_avg_pool2d(maps.float(), grid).flatten(2).mT], 1
            )

        return self._run_pictures(cells, prepared)

    def _run_pictures(self, forward: Callable[..., torch.Tensor], prepared: Sequence[Any]) -> Matrix:
        runtime = self.runtime
        size = max(1, min(runtime.batch_tokens // PICTURE_TOKENS, len(prepared) // runtime.threads))

        def run(pictures: list[Any]) -> torch.Tensor:
            arguments = self.preprocessing.collate(pictures)
            return forward(**{name: tensor.to(runtime.device) for name, tensor in arguments.items()})

        return self._run(run, list(batches(prepared, lambda _: 1, size)))
