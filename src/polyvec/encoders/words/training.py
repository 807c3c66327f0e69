"""The passes over a corpus: their order, their threads, checkpoints and the check for divergence."""

import json
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.core.model_folder import CHECKPOINT_SAVED, as_json, is_model, open_model, save_model
from polyvec.core.progress import notice
from polyvec.encoders.words.network import Network
from polyvec.encoders.words.windows import SPAN_TYPE
from polyvec.text.corpus import SPAN, Corpus

LEAST_RATE = 1e-4  # of the first
WORSE_THAN_CHANCE = 1.2  # a loss this far above that of knowing nothing means divergence
CHECKPOINT_SECONDS = 300


def falling(rate: float, progress: np.ndarray) -> np.ndarray:
    return rate * np.maximum(LEAST_RATE, 1 - progress)


def epoch_seed(seed: int, epoch: int) -> np.uint64:
    return np.random.SeedSequence([seed, epoch]).generate_state(1, np.uint64)[0]


@dataclass
class Training:
    network: Network
    corpus: Corpus
    settings: dict[str, Any]
    rate: float
    checkpoint: Path | None
    progress: Callable[[int, int, str], None]

    def run(self) -> list[float]:
        """Train the network, and give each epoch's mean loss for one prediction."""
        self._spans = np.zeros(-(-self.corpus.size // SPAN), SPAN_TYPE)
        self._spans["start"] = SPAN * np.arange(len(self._spans))
        self._spans["end"] = np.minimum(self._spans["start"] + SPAN, self.corpus.size)
        self._spans["document"] = self.corpus.first_sequences()
        self._totals = np.zeros((self.settings["epochs"], 2))  # loss and predictions
        self._done = self._resume()  # spans, over all epochs
        self._began = self._saved_at = time.monotonic()
        self._done_before = self._done
        with ThreadPoolExecutor(self.network.threads) as pool:
            for epoch in range(self._done // len(self._spans), self.settings["epochs"]):
                self._run_epoch(pool, epoch)
                self._check(epoch)
        if not self._totals[:, 1].any():
            raise PolyvecError(
                "There was nothing to learn from: no line holds two known words after subsampling. "
                "Give longer lines, lower min_count, or set sample to 0."
            )
        return (self._totals[:, 0] / np.maximum(self._totals[:, 1], 1)).tolist()

    def _jobs(self, epoch: int) -> deque[np.ndarray]:
        """What is left of an epoch. Spans come shuffled, so that a sorted corpus does no harm."""
        spans, count, seed = self._spans.copy(), len(self._spans), epoch_seed(self.settings["seed"], epoch)
        spans = spans[np.random.default_rng(seed).permutation(count)]
        spans["seed"] = seed
        spans["rate"] = falling(self.rate, (epoch + np.arange(count) / count) / self.settings["epochs"])
        size = self.network.job_size(count)
        return deque(spans[first : first + size] for first in range(self._done - epoch * count, count, size))

    def _run_epoch(self, pool: ThreadPoolExecutor, epoch: int) -> None:
        jobs = self._jobs(epoch)
        idle = deque(self.network.workspaces)
        running: dict[Future[np.ndarray], tuple[Any, int]] = {}

        def collect(futures: Any) -> None:
            for future in futures:
                workspace, spans = running.pop(future)
                idle.append(workspace)
                self._totals[epoch] += future.result()
                self._done += spans

        try:
            while jobs or running:
                due = self.checkpoint is not None and time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
                if due and not running:
                    self._save(epoch)
                while jobs and idle and not (due and running):
                    job, workspace = jobs.popleft(), idle.popleft()
                    running[pool.submit(self.network.train, self.corpus, job, workspace)] = (
                        workspace,
                        len(job),
                    )
                collect(wait(running, return_when=FIRST_COMPLETED).done)
                self._report(epoch)
        except KeyboardInterrupt:
            collect(list(running))
            if self.checkpoint:
                self._save(epoch)
                notice(CHECKPOINT_SAVED, self.checkpoint)
            raise

    def _report(self, epoch: int) -> None:
        words = (
            (self._done - self._done_before) * (self.corpus.size - self.corpus.sequences) / len(self._spans)
        )
        speed = words / max(time.monotonic() - self._began, 1e-9) / 1e6
        loss = self._totals[epoch, 0] / max(self._totals[epoch, 1], 1)
        note = f"epoch {epoch + 1}, {speed:.1f} million words/s, loss {loss:.3f}"
        self.progress(self._done, len(self._spans) * self.settings["epochs"], note)

    def _check(self, epoch: int, thoroughly: bool = False) -> None:
        # Ruined weights can still be finite, but then they predict worse than chance.
        loss, predictions = self._totals[epoch]
        sound = loss <= WORSE_THAN_CHANCE * self.network.chance_loss * predictions
        if sound and (thoroughly or epoch == self.settings["epochs"] - 1):
            sound = all(np.isfinite(weights.sum()) for weights in vars(self.network.parameters()).values())
        if not sound:
            raise PolyvecError(
                f"Training diverged in epoch {epoch + 1}, so there is no model. "
                f"Try a learning rate below {self.rate:g}."
            )

    @property
    def _identity(self) -> dict[str, Any]:
        learned_from = {"corpus": [self.corpus.size, self.corpus.checksum], "start": self.network.checksum}
        own = {name: value for name, value in self.settings.items() if name not in ("threads", "device")}
        return json.loads(as_json(learned_from | own))

    def _save(self, epoch: int) -> None:
        assert self.checkpoint
        self._check(epoch, thoroughly=True)
        state = {
            "kind": "checkpoint",
            "of": self._identity,
            "done": self._done,
            "totals": self._totals.tolist(),
        }
        save_model(self.checkpoint, state, vars(self.network.parameters()))
        self._saved_at = time.monotonic()

    def _resume(self) -> int:
        if self.checkpoint is None or not is_model(self.checkpoint):
            return 0
        state, arrays = open_model(self.checkpoint)
        if state.get("of") != self._identity:
            raise PolyvecError(
                f"{self.checkpoint} is not a checkpoint of this corpus with these settings. "
                "Delete it to start afresh, or run the training that it belongs to."
            )
        self.network.set_parameters(**arrays)
        self._totals[:] = state["totals"]
        notice(f"Carrying on from {state['done'] / len(self._spans):.1f} epochs, saved in {self.checkpoint}.")
        return int(state["done"])
