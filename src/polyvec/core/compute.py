"""Where and how networks run: the settings, which need no PyTorch."""

import os
from dataclasses import dataclass
from typing import Any, Literal

from polyvec.core.settings import Settings, setting


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(eq=False)
class Compute(Settings):
    device: str = setting("auto", "cpu, cuda, cuda:N or mps; auto takes the best one present.")
    threads: int | None = setting(None, "CPU threads; by default, the cores this process may use.", least=1)
    precision: Literal["auto", "float32", "bfloat16", "float16"] = setting(
        "auto", "Number format inside networks; auto takes the fastest that the hardware has."
    )

    @property
    def hardware(self) -> dict[str, Any]:
        return {"device": self.device, "threads": self.threads, "precision": self.precision}
