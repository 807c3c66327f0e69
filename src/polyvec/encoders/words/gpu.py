"""Word2vec's network on a CUDA device. The corpus, tables, schedule and checks are the CPU's."""

import os
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import torch

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.encoders.words.network import Network, Parameters
from polyvec.nets.runtime import choose_device
from polyvec.text.corpus import SPAN, Corpus
from polyvec.text.numbering import END

JOB_SPANS = 4096  # 16 million ids
RESIDENT_IDS = 2**27  # a corpus up to this size is copied to the device once
LEAST_TILES = 64  # for each program, so that a small corpus is not learned in one stale step
# Programs do not see each other's updates in flight, and too many at once ruin the commonest words. A
# prototype on an H100 was sound with 132 programs and not with 264, when the rate times the commonest
# output's weight in a tile was 0.189.
SAFE_PRESSURE = 132 * 0.189


def gpu_network(name: str) -> Any:
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"  # Triton then runs kernels in NumPy, for tests
    device = torch.device("cpu") if interpreted else choose_device(name)
    if device.type != "cuda" and not interpreted:
        raise UsageError(f"Word vectors train on cpu or cuda, not {name!r}.")
    try:
        if not interpreted:
            import_module("triton").runtime.driver.active.get_current_target()  # builds Triton's own C helper
    except Exception as error:
        raise PolyvecError(
            f"Triton cannot run here ({error}). It needs Linux, a C compiler and Python's headers; "
            "without them, train on the cpu."
        ) from error
    return partial(GpuNetwork, device=device)


class GpuNetwork(Network):
    def __init__(self, *shape: Any, device: torch.device, longest: int, threads: int) -> None:
        super().__init__(*shape, longest=longest, threads=1)
        self.device = device
        self._block = min(128, max(16, 1 << (self.dim - 1).bit_length()))
        self._matrices: torch.Tensor | None = None  # (2, words, padded dim), while the device has the newest
        self._ids: torch.Tensor | None = None

    def job_size(self, spans: int) -> int:
        return JOB_SPANS

    def parameters(self) -> Parameters:
        views = super().parameters()
        if self._matrices is not None:
            views.inputs[:], views.outputs[:] = self._matrices[:, :, : self.dim].cpu().numpy()
            self._matrices = None
        return views

    def _upload(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array.astype(np.int64) if array.dtype == np.uint32 else array, device=self.device)

    def _prepare(self, corpus: Corpus) -> torch.Tensor:
        if self._matrices is None:
            views = super().parameters()
            both = self._upload(np.stack([views.inputs, views.outputs]))
            self._matrices = torch.nn.functional.pad(both, (0, -self.dim % self._block))
            self._words = self._upload(np.append(self.lexicon.words, np.int32(-1)))  # END indexes the last
            self._keep, self._noise = (
                self._upload(self.lexicon.keep) / 2**32,
                self._upload(self.lexicon.noise),
            )
        if self._ids is None and corpus.size <= RESIDENT_IDS:
            self._ids = self._upload(self._whole_spans(corpus, np.arange(0, corpus.size, SPAN)))
        return self._matrices

    @staticmethod
    def _whole_spans(corpus: Corpus, starts: np.ndarray) -> np.ndarray:
        ids, spans = corpus.ids(), np.full((len(starts), SPAN), END, np.int32)
        for row, start in zip(spans, starts.tolist(), strict=True):
            row[: min(SPAN, corpus.size - start)] = ids[start : start + SPAN]
        return spans

    def _programs(self, rate: float, tiles: int) -> int:
        predictions = 16 * (self.rules.window + 1)  # in a tile; CBOW has fewer, but moves every neighbour
        pressure = rate * predictions * float((self.shares + self.rules.negatives * self.noise).max())
        room = (
            torch.cuda.get_device_properties(self.device).multi_processor_count * 2
            if self.device.type == "cuda"
            else 2
        )
        return max(1, min(room, int(SAFE_PRESSURE / pressure), tiles // LEAST_TILES))

    def train(self, corpus: Corpus, spans: np.ndarray, workspace: Any) -> np.ndarray:
        from polyvec.encoders.words.gpu_kernel import train_tiles

        matrices = self._prepare(corpus)
        if self._ids is None:
            ids = self._upload(self._whole_spans(corpus, spans["start"]))
        else:
            ids = self._ids[self._upload(spans["start"] // SPAN)]
        chance: dict[str, Any] = {"device": self.device, "generator": torch.Generator(self.device)}
        chance["generator"].manual_seed(int(spans[0]["seed"]) ^ int(spans[0]["start"]))

        ends = ids == END
        ends[:, 0] = True  # spans come shuffled, so a window stops at their edges
        words = self._words[ids.flatten()]
        kept = ((words >= 0) & (torch.rand(len(words), **chance) <= self._keep[words])).nonzero()[:, 0]
        words, lines = words[kept], ends.flatten().cumsum(0, dtype=torch.int32)[kept]
        if not len(words):
            return np.zeros(2)
        reaches = torch.randint(1, self.rules.window + 1, words.shape, dtype=torch.int32, **chance)

        tiles = -(-len(words) // 16)
        programs = self._programs(float(spans[0]["rate"]), tiles)
        tiles_each = -(-tiles // programs)
        drawn = torch.randint(self.words, (16 * programs * tiles_each,), **chance)
        lucky = torch.rand(len(drawn), **chance) * 2**32 <= self._noise[drawn, 0]
        draws = torch.where(lucky, drawn, self._noise[drawn, 1]).int()
        totals = torch.zeros(programs, 2, device=self.device)
        with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
            train_tiles[(programs,)](
                *matrices,
                *(words, lines, reaches, draws, totals, len(words), tiles_each),
                *(float(spans[0]["rate"]), float(spans[-1]["rate"]), float(self.rules.negatives)),
                WIDTH=matrices.shape[2],
                BLOCK=self._block,
                AROUND=32 if self.rules.window <= 8 else 64,
                CBOW=not self.rules.each_neighbour,
                num_warps=8,
                num_stages=1,  # loading a tile's rows ahead would make them staler still
            )
        return totals.double().sum(0).cpu().numpy()
