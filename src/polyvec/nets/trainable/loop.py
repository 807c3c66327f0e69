"""The training loop: mixed precision, batches of like length, a schedule, early stopping and checkpoints."""

import json
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from polyvec.core.errors import PolyvecError
from polyvec.core.model_folder import CHECKPOINT_SAVED, as_json, is_model, open_model, save_model
from polyvec.core.progress import Progress, notice, silent
from polyvec.core.schedule import Schedule
from polyvec.nets.runtime import Runtime

WARMUP = 0.1  # of the schedule
SORTED_BATCHES = 50  # are drawn at once and sorted by length, which keeps the order random enough
MOST_VALIDATIONS = 20
CHECKPOINT_SECONDS = 120
MOST_GRADIENT = 1.0
GENTLE_PACE = 0.1  # of the learning rate


class Habits(NamedTuple):
    """What suits a network, where the user has no wish."""

    learning_rate: float
    batch_size: int
    epochs: int
    least_steps: int  # small data gets more epochs, to make as many
    decay: float = 0.01
    clip: bool = False
    memories: tuple[float, float] = (0.9, 0.999)  # Adam's betas
    gentle: nn.Module | None = None  # a pretrained part, which the full rate would make forget


@dataclass
class State:
    step: int = 0
    seconds: float = 0.0
    is_over: bool = False
    best: list[float] | None = None  # the score, and what breaks its ties
    stale: int = 0
    losses: list[Any] = field(default_factory=list)  # since the last point of the curves
    curves: list[dict[str, float]] = field(default_factory=list)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Leaves the program's own random numbers as they were."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def autocast(runtime: Runtime) -> Any:
    return torch.autocast(runtime.device.type, runtime.dtype, enabled=runtime.dtype != torch.float32)


@contextmanager
def threads_of(runtime: Runtime) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(runtime.threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def held_interrupt() -> Iterator[list[int]]:
    """A first Ctrl-C only goes in the list, since half a step cannot be resumed. A second acts at once."""
    held: list[int] = []
    usual = signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) != usual:
        yield held
        return
    signal.signal(signal.SIGINT, lambda number, frame: usual(number, frame) if held else held.append(number))
    try:
        yield held
    finally:
        signal.signal(signal.SIGINT, usual)


class Loop:
    def __init__(
        self,
        model: nn.Module,
        settings: Schedule,
        habits: Habits,
        *,
        identity: Any = None,
        checkpoint: Path | None = None,
        progress: Progress = silent,
    ) -> None:
        """`identity` is anything in JSON that tells this data from other data, for the checkpoint."""
        self.settings, self.habits, self.checkpoint, self.progress = settings, habits, checkpoint, progress
        self.runtime = Runtime(settings)
        self.model = model.to(self.runtime.device)
        self._identity, self._state = json.loads(as_json({"of": identity})), State()
        self._best: dict[str, Tensor] = {}
        self._learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
        gentle = set(habits.gentle.parameters() if habits.gentle else ())
        groups = [
            {
                "params": [own for own in self._learned if (own.ndim > 1, own in gentle) == (decays, slow)],
                "weight_decay": habits.decay * decays,
                "pace": GENTLE_PACE if slow else 1,
            }
            for slow in (False, True)
            for decays in (True, False)
        ]
        self._optimizer = torch.optim.AdamW(groups, betas=habits.memories, fused=True)
        self._scaler = torch.amp.GradScaler(
            self.runtime.device.type, enabled=self.runtime.dtype == torch.float16
        )

    def run(
        self,
        lengths: np.ndarray,
        loss_of: Callable[[np.ndarray], Tensor],
        validate: Callable[[], tuple[float, float | None]] | None,
        *,
        stop_early: bool = True,
        watch: Callable[[float], None] | None = None,
    ) -> list[dict[str, float]]:
        """Train on examples of these lengths, and return the curves. `validate` gives a score and any loss.

        With `stop_early`, the model ends with the weights that validated best.
        `watch` gets the epoch at each point of the curves.
        """
        size = self.settings.batch_size or self.habits.batch_size
        steps = max(1, round(len(lengths) / size))
        epochs = self.settings.epochs or max(self.habits.epochs, math.ceil(self.habits.least_steps / steps))
        total, interval, state = steps * epochs, steps * math.ceil(epochs / MOST_VALIDATIONS), self._resume()
        saved_at, began = time.monotonic(), time.monotonic() - state.seconds
        try:
            with seeded(0), threads_of(self.runtime), held_interrupt() as interrupted:
                for batch in () if state.is_over else self._batches(lengths, steps, state.step):
                    state.losses.append(self._step(batch, loss_of, self._share_done(total)))
                    state.step, state.seconds = state.step + 1, time.monotonic() - began
                    done = self._share_done(total)
                    self.progress(int(1000 * min(done, 1)), 1000, f"epoch {state.step / steps:.1f}")
                    if state.step % interval == 0 or done >= 1:
                        self._record(state.step / steps, validate, stop_early)
                        if watch:
                            watch(state.step / steps)
                        if done >= 1 or (done >= 0.5 and state.stale >= self.settings.patience):
                            state.is_over = True
                            break
                    if interrupted:
                        raise KeyboardInterrupt
                    if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                        saved_at = self._save()
            if interrupted:
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            if self.checkpoint:
                self._save()
                notice(CHECKPOINT_SAVED, self.checkpoint)
            raise
        if self._best:
            self.model.load_state_dict(self._best)
        self.model.eval()
        return state.curves

    def _share_done(self, total: int) -> float:
        budget = 60 * (self.settings.minutes or math.inf)
        return max(self._state.step / total, self._state.seconds / budget)

    def _batches(self, lengths: np.ndarray, steps: int, done: int) -> Iterator[np.ndarray]:
        while True:
            random = np.random.default_rng([self.settings.seed, done // steps])
            parts = np.array_split(random.permutation(len(lengths)), steps)
            batches = []
            for first in range(0, steps, SORTED_BATCHES):
                pool = np.concatenate(own := parts[first : first + SORTED_BATCHES])
                batches += np.array_split(pool[lengths[pool].argsort(kind="stable")], len(own))
            for place in random.permutation(steps)[done % steps :]:
                yield batches[place]
                done += 1

    def _step(self, batch: np.ndarray, loss_of: Callable[[np.ndarray], Tensor], done: float) -> Tensor:
        torch.manual_seed(self.settings.seed << 32 | self._state.step)  # so that resuming changes nothing
        peak = self.settings.learning_rate or self.habits.learning_rate
        for group in self._optimizer.param_groups:
            group["lr"] = group["pace"] * peak * max(0.01, min(done / WARMUP, (1 - done) / (1 - WARMUP)))
        if not self.model.training:
            self.model.train()
        # On a CPU, the fused attention takes three times as long to run backward as plain products do.
        with autocast(self.runtime), sdpa_kernel(SDPBackend.MATH) if self.runtime.on_cpu else nullcontext():
            loss = loss_of(batch)
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        if self.habits.clip:
            self._scaler.unscale_(self._optimizer)
            nn.utils.clip_grad_norm_(self._learned, MOST_GRADIENT, foreach=True)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return loss.detach()

    def _record(self, epoch: float, validate: Any, stop_early: bool) -> None:
        state = self._state
        point = {"epoch": round(epoch, 3), "loss": float(np.mean(list(map(float, state.losses))))}
        state.losses = []
        if not math.isfinite(point["loss"]):
            raise PolyvecError("Training went astray: its loss is not finite. Lower the learning rate.")
        self.model.eval()
        if validate:
            point["score"], loss = validate()
            point |= {} if loss is None else {"validation_loss": loss}
            merit = [point["score"], epoch if loss is None else -loss]
            state.stale += stop_early
            if stop_early and (state.best is None or merit > state.best):
                state.best, state.stale = merit, 0
                self._best = {name: value.clone() for name, value in self.model.state_dict().items()}
        state.curves.append(point)

    def _save(self) -> float:
        if self.checkpoint:
            tensors = {f"now.{name}": value for name, value in self.model.state_dict().items()}
            tensors |= {f"best.{name}": value for name, value in self._best.items()}
            for number, own in self._optimizer.state_dict()["state"].items():
                tensors |= {f"moment.{number}.{name}": value for name, value in own.items()}
            self._state.losses = list(map(float, self._state.losses))
            description = {"kind": "checkpoint", **self._identity, "state": vars(self._state)}
            save_model(
                self.checkpoint, description, {name: own.cpu().numpy() for name, own in tensors.items()}
            )
        return time.monotonic()

    def _resume(self) -> State:
        if not self.checkpoint or not is_model(self.checkpoint):
            return self._state
        description, arrays = open_model(self.checkpoint)
        if description.get("of") != self._identity["of"]:
            raise PolyvecError(
                f"{self.checkpoint} is not a checkpoint of this data with these settings. "
                "Delete it to start afresh, or run the training that it belongs to."
            )
        self.model.load_state_dict(tensors_under("now.", arrays))
        self._best, optimizer = tensors_under("best.", arrays), self._optimizer.state_dict()
        parameters = [own for group in self._optimizer.param_groups for own in group["params"]]
        for name, value in tensors_under("moment.", arrays).items():
            number, moment = name.split(".")
            # The fused Adam walks a parameter and its moments in the order of memory, which for a
            # convolution has the channels last.
            like = torch.empty(()) if moment == "step" else torch.empty_like(parameters[int(number)])
            optimizer["state"].setdefault(int(number), {})[moment] = like.copy_(value.view(like.shape))
        self._optimizer.load_state_dict(optimizer)
        self._state = State(**description["state"])
        notice(f"Carrying on from step {self._state.step:,}, saved in {self.checkpoint}.")
        return self._state


def tensors_under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): torch.tensor(own)
        for name, own in arrays.items()
        if name.startswith(prefix)
    }
