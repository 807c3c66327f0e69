"""The device, number format and threads that a network runs with."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

from polyvec.core.compute import Compute, usable_cores
from polyvec.core.errors import UsageError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

CPU_BATCH_TOKENS = 640  # activations stay in one core's cache
GPU_BATCH_TOKENS = 32_768
GPU_STREAMS = 2  # one prepares a batch while the other waits for the device


def has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def choose_device(name: str) -> torch.device:
    present = ["cpu"]
    if name != "cpu":
        present += ["mps"] * torch.backends.mps.is_available()
        if torch.cuda.is_available():
            present += [f"cuda:{number}" for number in range(torch.cuda.device_count())] + ["cuda"]
    if name != "auto" and name not in present:
        raise UsageError(f"There is no device {name!r} here. Choose from {', '.join(present)}.")
    return torch.device(present[-1] if name == "auto" else name)


class Runtime:
    def __init__(self, compute: Compute) -> None:
        self.device = choose_device(compute.device)
        self.on_cpu = self.device.type == "cpu"
        self.threads = compute.threads or usable_cores()
        self.dtype: torch.dtype
        if compute.precision != "auto":
            self.dtype = getattr(torch, compute.precision)
        elif self.on_cpu:
            self.dtype = torch.bfloat16 if has_bfloat16() else torch.float32
        else:
            self.dtype = torch.float16
        self.cpu_bfloat16 = self.on_cpu and self.dtype == torch.bfloat16 and has_bfloat16()
        self.batch_tokens = CPU_BATCH_TOKENS if self.on_cpu else GPU_BATCH_TOKENS

    def place(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self.device, self.dtype)

    def map(self, run: Callable[[Batch], Result], batches: Sequence[Batch]) -> list[Result]:
        """Run batches without gradients, one on each core. A lone batch gets all the cores.

        Cores that share a small product spend much of their time waiting for each other.
        """
        run = torch.inference_mode()(run)
        if len(batches) > 1:
            return list(streams(self.threads if self.on_cpu else GPU_STREAMS).map(run, batches))
        before = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            return [run(batch) for batch in batches]
        finally:
            torch.set_num_threads(before)


@cache
def streams(number: int) -> ThreadPoolExecutor:
    """Threads on which PyTorch uses one core each."""
    before = torch.get_num_threads()
    everyone = threading.Barrier(number)

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # the first call in a thread copies the process's setting
        torch.set_num_threads(1)
        everyone.wait()

    pool = ThreadPoolExecutor(number, thread_name_prefix="polyvec")
    list(pool.map(use_one_core, range(number)))
    torch.set_num_threads(before)  # threads started later copy whichever value was set last
    return pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=streams.cache_clear)
